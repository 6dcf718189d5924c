/* Ways to divide data into a piece for each member of a team. */
#ifndef COLL_P2P_PIECES_H
#define COLL_P2P_PIECES_H

#include <stdlib.h>
#include <weft/coll.h>
#include <weft/util.h>

typedef struct pieces {
    enum { BLOCKS, WHOLE, SHARES, SEPARATE } cut;
    weft_blocks data;
    int members;
    void *const *buffers; /* of SEPARATE pieces */
} pieces;

/* The call's own blocks. */
static inline pieces blocks_of(const weft_blocks *blocks)
{
    return (pieces){.cut = BLOCKS, .data = *blocks};
}

/* The same data for everyone. */
static inline pieces whole_of(weft_span data)
{
    return (pieces){.cut = WHOLE, .data.span = data};
}

/* Parts that differ by one item at most. */
static inline pieces shares_of(weft_span data, int members)
{
    return (pieces){.cut = SHARES, .data.span = data, .members = members};
}

static inline int64_t share_start(int64_t count, int members, int member)
{
    return count / members * member + weft_min(member, count % members);
}

static inline weft_span run_of_shares(weft_span data, int members, int first, int count)
{
    int64_t start = share_start(data.count, members, first);
    return weft_span_slice(data, start, share_start(data.count, members, first + count) - start);
}

static inline weft_span piece(const pieces *all, int member)
{
    weft_span data = all->data.span;
    if (all->cut == BLOCKS)
        return weft_block(&all->data, member);
    if (all->cut == SEPARATE)
        return (weft_span){all->buffers[member], data.count, data.type};
    return all->cut == WHOLE ? data : run_of_shares(data, all->members, member, 1);
}

/* `count` uniform blocks, as one span. */
static inline weft_span run_of(weft_span block, int first, int count)
{
    return weft_span_slice(block, first * block.count, count * block.count);
}

/* The items in the blocks of `count` members, which have one datatype. */
static inline int64_t items_in(const weft_blocks *blocks, int first, int count)
{
    if (!blocks->table)
        return count * blocks->span.count;
    int64_t items = 0;
    for (int member = first; member < first + count; member++)
        items += weft_block(blocks, member).count;
    return items;
}

static inline int64_t bytes_in(const weft_blocks *blocks, int first, int count)
{
    return items_in(blocks, first, count) * blocks->span.type->size;
}

static inline weft_span no_data(void)
{
    return (weft_span){NULL, 0, WEFT_TYPE(BYTE)};
}

/* Ranks may differ in their datatypes, so data is divided and forwarded as packed bytes. */
static inline weft_span packed_buffer(weft_plan *plan, int64_t bytes)
{
    return weft_plan_scratch(plan, bytes, WEFT_TYPE(BYTE));
}

static inline weft_span buffer_like(weft_plan *plan, weft_span data)
{
    return weft_plan_scratch(plan, data.count, data.type);
}

/* A temporary buffer like `data` for each member. Items that interleave, as the columns of a matrix
   do, would overlap in an array that is longer than the user's. */
static inline pieces buffers_like(weft_plan *plan, weft_span data, int members)
{
    void **buffers = NULL;
    if (llabs(data.type->extent) < data.type->true_extent)
        buffers = packed_buffer(plan, members * (int64_t)sizeof(void *)).buffer;
    if (!buffers) {
        data.buffer = weft_plan_scratch(plan, members * data.count, data.type).buffer;
        return blocks_of(&(weft_blocks){data, NULL});
    }
    for (int member = 0; member < members; member++)
        buffers[member] = buffer_like(plan, data).buffer;
    return (pieces){.cut = SEPARATE, .data.span = data, .buffers = buffers};
}

/* (member + distance) modulo size, for a distance from -size to size. */
static inline int wrap_add(int member, int distance, int size)
{
    int64_t place = (int64_t)member + distance;
    return (int)(place < 0 ? place + size : place >= size ? place - size : place);
}

#endif
