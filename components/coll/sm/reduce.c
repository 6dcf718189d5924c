/* Reductions straight out of the members' slots, grouped as coll/p2p groups them. */
#include "sm.h"

enum { STRIP = 4096 }; /* partial results stay in the L1 cache */
enum { MAX_DEPTH = 12 };
_Static_assert(MAX_MEMBERS <= 1 << MAX_DEPTH, "the depth of the reduction tree");

operand operands[MAX_MEMBERS];

/* Two for each level of the reduction tree, which is too much for the stack. */
static _Alignas(64) char partial_results[2 * MAX_DEPTH][STRIP];

typedef struct strip {
    const weft_collective *call;
    const operand *next;
    int64_t offset, count;
} strip;

/* A scan by recursive doubling has a power of two of operands on the right. */
static int left_size(const weft_collective *call, int members)
{
    if (call->kind == WEFT_COLL_SCAN || call->kind == WEFT_COLL_EXSCAN)
        return members - (1 << (31 - __builtin_clz((unsigned)members - 1)));
    return weft_coll_left_size(members);
}

static void reduce_strip(strip *part, int members, char *result, char (*buffers)[STRIP]);

static inline const char *reduce_side(strip *part, int members, char *result,
                                      char (*buffers)[STRIP])
{
    if (part->next->count == members)
        return part->next++->data + part->offset;
    reduce_strip(part, members, result, buffers);
    return result;
}

/* `result` is written last, so it may be an operand. */
static void reduce_strip(strip *part, int members, char *result, char (*buffers)[STRIP])
{
    int on_left = left_size(part->call, members);
    const char *left = reduce_side(part, on_left, buffers[0], buffers + 2);
    const char *right = reduce_side(part, members - on_left, buffers[1], buffers + 2);
    /* Only a user's operator can fail. */
    (void)weft_op_apply(part->call->op, left, right, result, part->count,
                        part->call->send.span.type);
}

const operand *reduce_operands(const weft_collective *call, const operand *first, int members,
                               int64_t bytes, char *result)
{
    if (first->count == members) {
        if (result != first->data)
            weft_copy(result, first->data, bytes);
        return first + 1;
    }
    int64_t item = call->send.span.type->size;
    int64_t capacity = bytes <= STRIP || members == 2 ? bytes : whole_items(call, STRIP);
    strip part = {.call = call};
    do {
        part.next = first;
        part.count = weft_min(capacity, bytes - part.offset) / item;
        reduce_strip(&part, members, result + part.offset, partial_results);
        part.offset += capacity;
    } while (part.offset < bytes);
    return part.next;
}

/* The part of the data that a pair of steps reduces. */
typedef struct chunk {
    segment *shared;
    const weft_collective *call;
    int readers; /* of our share of the result */
    int64_t start, bytes;
} chunk;

/* Where a member's share of a chunk starts: at a whole number of cache lines, if items allow. */
static int64_t share_start(const chunk *part, int member)
{
    int64_t grain = whole_items(part->call, MAX_ITEM), grains = (part->bytes + grain - 1) / grain;
    return weft_min(grains * member / part->shared->size * grain, part->bytes);
}

/* Posts the others' shares of our operand, and reduces our share into our next slot. */
static int reduce_our_share(const chunk *part)
{
    segment *shared = part->shared;
    const weft_collective *call = part->call;
    weft_span data = call->send.span;
    int64_t start = share_start(part, shared->rank), end = share_start(part, shared->rank + 1);
    char *out = claim(shared, call, shared->step, part->bytes, EVERYONE);
    pack(shared, out, data, part->start, start);
    pack(shared, out + end, data, part->start + end, part->bytes - end);
    post(shared, call, weft_span_bytes(data), EVERYONE);

    out = claim(shared, call, shared->step + 1, part->bytes, part->readers);
    WEFT_TRY(wait_for_posts(shared, call, EVERYONE, 0));
    WEFT_TRY(check_slots(shared, call, EVERYONE, weft_span_bytes(data)));
    for (int member = 0; member < shared->size; member++)
        operands[member] = (operand){data_of(shared, member, part->bytes) + start, 1};
    operands[shared->rank].data = address_in(data, part->start + start);
    reduce_operands(call, operands, shared->size, end - start, out + start);
    finish_step(shared, EVERYONE);
    return WEFT_SUCCESS;
}

static void copy_share(const chunk *part, int member)
{
    int64_t start = share_start(part, member), end = share_start(part, member + 1);
    unpack(part->call->receive.span, part->start + start,
           data_of(part->shared, member, part->bytes) + start, end - start);
}

static int gather_shares(const chunk *part)
{
    segment *shared = part->shared;
    int writers = part->readers < 0 ? EVERYONE : NOBODY;
    post(shared, part->call, 0, part->readers);
    if (writers == EVERYONE) {
        copy_share(part, shared->rank);
        WEFT_TRY(wait_for_posts(shared, part->call, EVERYONE, 0));
        for (int i = 0; i < shared->size - 1; i++)
            copy_share(part, set_member(shared, EVERYONE, i));
    }
    finish_step(shared, writers);
    return WEFT_SUCCESS;
}

int reduce_in_shares(segment *shared, const weft_collective *call)
{
    int64_t bytes = weft_span_bytes(call->send.span), capacity = whole_items(call, CHUNK);
    chunk part = {shared, call, .readers = EVERYONE};
    if (call->kind == WEFT_COLL_REDUCE)
        part.readers = call->root == shared->rank ? NOBODY : call->root;
    uint64_t end_step = shared->step + 2 * (uint64_t)step_count(bytes, capacity);
    if (WEFT_UNLIKELY(call->failed)) {
        post_failure(shared, call, EVERYONE, (int64_t)(end_step - shared->step));
        return WEFT_SUCCESS;
    }
    for (; part.start < bytes; part.start += part.bytes) {
        part.bytes = weft_min(capacity, bytes - part.start);
        int result = reduce_our_share(&part);
        if (WEFT_UNLIKELY(result != WEFT_SUCCESS || (result = gather_shares(&part)))) {
            finish_steps(shared, (int64_t)(end_step - shared->step));
            return result;
        }
    }
    return WEFT_SUCCESS;
}
