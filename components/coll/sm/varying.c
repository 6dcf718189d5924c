/* Gatherv, scatterv, alltoallv and alltoallw, in which only the two ends know a block's length.
   They take one step. A writer posts a cell for each reader, with the block's length and, if the
   block is short, its data. The long blocks then go as messages. */
#include "sm.h"

/* A slot's length is the distance between its cells. */
typedef struct cell {
    int64_t bytes;
    char data[];
} cell;

typedef struct exchange {
    segment *shared;
    const weft_collective *call;
    int writers, readers;
    int64_t max_block;
    bool needs_plan, plans_own_block;
} exchange;

WEFT_ALWAYS_INLINE weft_span sent_to(const exchange *how, int reader)
{
    return how->readers == EVERYONE ? weft_block(&how->call->send, reader) : how->call->send.span;
}

WEFT_ALWAYS_INLINE weft_span received_from(const exchange *how, int writer)
{
    return how->writers == EVERYONE ? weft_block(&how->call->receive, writer)
                                    : how->call->receive.span;
}

WEFT_ALWAYS_INLINE void write_cells(exchange *how)
{
    segment *shared = how->shared;
    int cells = set_size(shared, how->readers);
    int64_t longest = 0;
    for (int i = 0; i < cells; i++) {
        int64_t bytes = weft_span_bytes(sent_to(how, set_member(shared, how->readers, i)));
        if (bytes <= how->max_block)
            longest = weft_max(longest, bytes);
        else
            how->needs_plan = true;
    }
    int64_t stride = (int64_t)sizeof(cell) + (longest + 7) / 8 * 8;
    char *out = claim(shared, how->call, shared->step, cells * stride, how->readers);
    for (int i = 0; i < cells; i++, out += stride) {
        weft_span block = sent_to(how, set_member(shared, how->readers, i));
        cell *ours = (cell *)(void *)out;
        int64_t bytes = ours->bytes = weft_span_bytes(block);
        if (bytes <= how->max_block)
            pack(shared, ours->data, block, 0, bytes);
    }
    post(shared, how->call, stride, how->readers);
}

WEFT_ALWAYS_INLINE const cell *cell_from(const exchange *how, int writer)
{
    const segment *shared = how->shared;
    int64_t stride = slot_of(shared, writer)->bytes;
    if (how->call->kind == WEFT_COLL_GATHER)
        return (const void *)data_of(shared, writer, stride);
    return (const void *)(data_of(shared, writer, (shared->size - 1) * stride) +
                          index_among_others(shared->rank, writer) * stride);
}

WEFT_ALWAYS_INLINE int read_cell(exchange *how, int writer)
{
    const cell *theirs = cell_from(how, writer);
    /* The copy depends on the cell's length, so its loads would start one transfer late. */
    int64_t prefetched = weft_min(slot_of(how->shared, writer)->bytes, MAX_PREFETCHED);
    for (int64_t offset = LINE; offset < prefetched; offset += LINE)
        __builtin_prefetch((const char *)theirs + offset);
    if (theirs->bytes > how->max_block) {
        how->needs_plan = true;
        return WEFT_SUCCESS;
    }
    weft_span block = received_from(how, writer);
    unpack(block, 0, theirs->data, weft_min(theirs->bytes, weft_span_bytes(block)));
    if (WEFT_LIKELY(theirs->bytes <= weft_span_bytes(block))) /* as a message may be shorter */
        return WEFT_SUCCESS;
    return weft_coll_length_error(how->call->kind, weft_team_rank_of(how->call->team, writer),
                                  theirs->bytes, weft_span_bytes(block));
}

WEFT_ALWAYS_INLINE bool has_own_block(const exchange *how)
{
    return (how->writers == EVERYONE || how->readers == EVERYONE) && !how->call->in_place;
}

/* It is copied before we wait for the cells. The plan copies one that is longer than `max_block`,
   and reports one that is longer than its receive buffer. */
WEFT_ALWAYS_INLINE void copy_own_block(exchange *how)
{
    weft_span from = sent_to(how, how->shared->rank), to = received_from(how, how->shared->rank);
    if (weft_span_bytes(from) <= weft_min(weft_span_bytes(to), how->max_block))
        copy_part(to, from, 0, weft_span_bytes(from));
    else
        how->needs_plan = how->plans_own_block = true;
}

static int plan_messages(void *context, const weft_collective *call, weft_plan *plan)
{
    const exchange *how = context;
    const segment *shared = how->shared;
    int readers = set_size(shared, how->readers);
    for (int i = 0; i < readers; i++) { /* the ranks start with different readers */
        int reader = set_member(shared, how->readers, (shared->rank + i) % readers);
        if (weft_span_bytes(sent_to(how, reader)) > how->max_block)
            weft_plan_send(plan, call->team, reader, sent_to(how, reader));
    }
    for (int i = 0; i < set_size(shared, how->writers); i++) {
        int writer = set_member(shared, how->writers, i);
        if (has_posted(shared, writer) && cell_from(how, writer)->bytes > how->max_block)
            weft_plan_receive(plan, call->team, writer, received_from(how, writer));
    }
    if (how->plans_own_block)
        weft_plan_copy(plan, received_from(how, shared->rank), sent_to(how, shared->rank));
    return WEFT_SUCCESS;
}

WEFT_ALWAYS_INLINE int check_writers(const exchange *how)
{
    for (int i = 0, count = set_size(how->shared, how->writers); i < count; i++) {
        int writer = set_member(how->shared, how->writers, i);
        WEFT_TRY(check_slot(how->shared, how->call, writer, slot_of(how->shared, writer)->bytes));
    }
    return WEFT_SUCCESS;
}

/* After a wrong length it goes on, so that no other rank is left waiting for a message. */
WEFT_ALWAYS_INLINE int read_cells(exchange *how)
{
    int result = WEFT_SUCCESS, last;
    for (int i = 0, count = set_size(how->shared, how->writers); i < count; i++)
        if ((last = read_cell(how, set_member(how->shared, how->writers, i))) != WEFT_SUCCESS)
            result = last;
    if (WEFT_LIKELY(!how->needs_plan))
        return result;
    exchange copy = *how; /* which lets the original stay in registers */
    last = weft_coll_execute(how->call, plan_messages, &copy);
    return last == WEFT_SUCCESS ? result : last;
}

/* A writer has died. The long blocks of the others must still move, or they would wait for us. */
static __attribute__((cold)) int serve_survivors(exchange how)
{
    segment *shared = how.shared;
    bool agree = true;
    for (int i = 0; i < set_size(shared, how.writers); i++) {
        int writer = set_member(shared, how.writers, i);
        if (has_posted(shared, writer))
            agree &= !check_slot(shared, how.call, writer, slot_of(shared, writer)->bytes);
    }
    if (agree)
        (void)weft_coll_execute(how.call, plan_messages, &how);
    return check_writers_live(shared, how.writers);
}

/* What a writer posts if all its blocks are as long as the first one that we receive. */
WEFT_ALWAYS_INLINE int64_t expected_bytes(const exchange *how)
{
    weft_span block = received_from(how, set_member(how->shared, how->writers, 0));
    int cells = how->call->kind == WEFT_COLL_GATHER ? 1 : how->shared->size - 1;
    return cells * ((int64_t)sizeof(cell) + weft_span_bytes(block));
}

WEFT_ALWAYS_INLINE int take_step(segment *shared, const weft_collective *call, int writers,
                                 int readers, int64_t max_block)
{
    exchange how = {shared, call, writers, readers, max_block, false, false};
    if (readers != NOBODY)
        write_cells(&how);
    if (has_own_block(&how))
        copy_own_block(&how);
    int result;
    if (!have_posted(shared, writers) &&
        WEFT_UNLIKELY(wait_for_posts(shared, call, writers, expected_bytes(&how))))
        result = serve_survivors(how);
    else if (WEFT_LIKELY((result = check_writers(&how)) == WEFT_SUCCESS))
        result = read_cells(&how);
    finish_step(shared, writers);
    return result;
}

int varying_run(segment *shared, const weft_collective *call, int64_t max_block)
{
    bool gathers = call->kind == WEFT_COLL_GATHER, is_root = call->root == shared->rank;
    unsigned cells = gathers ? 1 : (unsigned)shared->size - 1;
    max_block = weft_min(max_block, CHUNK_STRIDE / cells / 8 * 8 - (int64_t)sizeof(cell));
    if (call->kind == WEFT_COLL_ALLTOALL)
        return take_step(shared, call, EVERYONE, EVERYONE, max_block);
    if (gathers)
        return is_root ? take_step(shared, call, EVERYONE, NOBODY, max_block)
                       : take_step(shared, call, NOBODY, root_of(call), max_block);
    return is_root ? take_step(shared, call, NOBODY, EVERYONE, max_block)
                   : take_step(shared, call, root_of(call), NOBODY, max_block);
}
