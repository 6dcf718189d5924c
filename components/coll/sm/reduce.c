/* Reductions straight out of the members' slots, grouped as weft_coll_left_size says. The operator
   is predefined, and the items follow one another with no gaps. */
#include "sm.h"

enum { STRIP = 4096 }; /* partial results stay in the nearest cache */
enum { MOST_LEVELS = 16 };
_Static_assert(CHUNK <= 1 << MOST_LEVELS, "a node has at most CHUNK members");

/* Two for each level of the reduction's tree, which is too much for the stack. Nothing releases
   the lock while they are in use. */
static _Alignas(64) char partial_results[2 * MOST_LEVELS][STRIP];

/* The part of the data that a step holds. */
typedef struct chunk {
    board *shared;
    const weft_collective *call;
    int64_t start, bytes;
    const char *ours; /* our operand */
} chunk;

static const char *operand(const chunk *part, int member, int64_t offset)
{
    if (member == part->shared->rank)
        return part->ours + offset;
    return data_in(slot_of(part->shared, member), part->bytes) + offset;
}

static void apply(const chunk *part, const char *left, const char *right, char *result,
                  int64_t count)
{
    /* Only a user's operator can fail. */
    (void)weft_op_apply(part->call->op, left, right, result, count, part->call->send.span.type);
}

/* `result` is written last, so it may be our operand. */
static const char *reduce_run(const chunk *part, int first, int members, int64_t offset,
                              int64_t count, char *result, char (*rooms)[STRIP])
{
    if (members == 1)
        return operand(part, first, offset);
    int on_left = weft_coll_left_size(members);
    const char *left = reduce_run(part, first, on_left, offset, count, rooms[0], rooms + 2);
    const char *right =
        reduce_run(part, first + on_left, members - on_left, offset, count, rooms[1], rooms + 2);
    apply(part, left, right, result, count);
    return result;
}

/* Reduces `count` items from `offset` in the chunk. */
static void reduce_items(const chunk *part, int64_t offset, int64_t count, char *result)
{
    if (part->shared->size == 2) {
        apply(part, operand(part, 0, offset), operand(part, 1, offset), result, count);
        return;
    }
    int64_t item = part->call->send.span.type->size, most = STRIP / item;
    for (int64_t done = 0; done < count; done += most)
        reduce_run(part, 0, part->shared->size, offset + done * item, smaller(most, count - done),
                   result + done * item, partial_results);
}

static chunk chunk_from(board *shared, const weft_collective *call, int64_t start)
{
    weft_span data = call->send.span;
    int64_t bytes = weft_span_bytes(data) - start;
    if (bytes > CHUNK)
        bytes = CHUNK / data.type->size * data.type->size;
    return (chunk){shared, call, start, bytes, (const char *)data.buffer + start};
}

static char *result_of(const chunk *part)
{
    return (char *)part->call->receive.span.buffer + part->start;
}

/* Copies our operand from `start` to `end` into a slot's data. */
static inline void offer(const chunk *part, char *out, int64_t start, int64_t end)
{
    weft_cursor ours = weft_cursor_of_bytes(part->ours + start, end - start);
    weft_cursor_pack_shared(&ours, out + start, end - start, &part->shared->trials);
}

static int readers_of(const weft_collective *call)
{
    return call->kind == WEFT_COLL_REDUCE ? call->root : EVERYONE;
}

static int reduce_chunk(const chunk *part)
{
    weft_span data = part->call->send.span;
    int64_t bytes = weft_span_bytes(data);
    WEFT_TRY(check_other_slots(part->shared, part->call, bytes));
    if (bytes > 0)
        reduce_items(part, 0, part->bytes == bytes ? data.count : part->bytes / data.type->size,
                     result_of(part));
    return WEFT_SUCCESS;
}

int reduce_posted(board *shared, const weft_collective *call)
{
    chunk part = chunk_from(shared, call, 0);
    return reduce_chunk(&part);
}

int reduce_whole(board *shared, const weft_collective *call)
{
    int64_t bytes = weft_span_bytes(call->send.span), done = 0;
    int readers = readers_of(call), result = WEFT_SUCCESS;
    do {
        chunk part = chunk_from(shared, call, done);
        if (readers != shared->rank) {
            offer(&part, data_in(claim(shared, call, shared->step), part.bytes), 0, part.bytes);
            post(shared, call, bytes, readers);
        }
        if (readers == EVERYONE || readers == shared->rank) {
            wait_for_posts(shared, call, EVERYONE);
            result = reduce_chunk(&part);
        }
        finish_step(shared, EVERYONE);
        done += part.bytes;
    } while (done < bytes && result == WEFT_SUCCESS);
    return result;
}

/* Where a member's share of a chunk starts: at a whole number of cache lines, if items allow. */
static int64_t share_start(const chunk *part, int member)
{
    int64_t item = part->call->send.span.type->size, members = part->shared->size;
    int64_t grain = LARGEST_ITEM / item * item, grains = (part->bytes + grain - 1) / grain;
    return smaller(grains * member / members * grain, part->bytes);
}

/* Posts the others' shares of our operand, and reduces our share into our next slot. */
static int reduce_our_share(const chunk *part)
{
    board *shared = part->shared;
    const weft_collective *call = part->call;
    int64_t bytes = weft_span_bytes(call->send.span);
    int64_t start = share_start(part, shared->rank), end = share_start(part, shared->rank + 1);
    char *out = data_in(claim(shared, call, shared->step), part->bytes);
    offer(part, out, 0, start);
    offer(part, out, end, part->bytes);
    post(shared, call, bytes, EVERYONE);

    out = data_in(claim(shared, call, shared->step + 1), part->bytes);
    wait_for_posts(shared, call, EVERYONE);
    int result = check_other_slots(shared, call, bytes);
    if (result == WEFT_SUCCESS)
        reduce_items(part, start, (end - start) / call->send.span.type->size, out + start);
    finish_step(shared, EVERYONE);
    return result;
}

static void copy_share(const chunk *part, int member)
{
    int64_t start = share_start(part, member), end = share_start(part, member + 1);
    weft_copy(result_of(part) + start, data_in(slot_of(part->shared, member), part->bytes) + start,
              end - start);
}

static void collect_shares(const chunk *part)
{
    board *shared = part->shared;
    int readers = readers_of(part->call);
    post(shared, part->call, 0, readers);
    if (readers == EVERYONE || readers == shared->rank) {
        copy_share(part, shared->rank);
        wait_for_posts(shared, part->call, EVERYONE);
        for (int member = 0; member < shared->size; member++)
            if (member != shared->rank)
                copy_share(part, member);
    }
    finish_step(shared, EVERYONE);
}

int reduce_in_shares(board *shared, const weft_collective *call)
{
    for (int64_t done = 0; done < weft_span_bytes(call->send.span);) {
        chunk part = chunk_from(shared, call, done);
        WEFT_TRY(reduce_our_share(&part));
        collect_shares(&part);
        done += part.bytes;
    }
    return WEFT_SUCCESS;
}
