/* The collectives in which every reader reads its writers' slots directly. They differ only in who
   writes, who reads, whether each reader has a block of its own, and whether it reduces or copies.
   So they are one function, which the compiler specialises for each kind. */
#include "pair.h"
#include "sm.h"

typedef struct pattern {
    segment *shared;
    const weft_collective *call;
    weft_coll_kind kind;
    int writers, readers; /* the sets that we read, and that read us */
    int cells;            /* blocks in a writer's slot */
    int64_t longest;      /* of the blocks */
    int64_t done, length; /* the part of each block that this step moves */
    const char *paired;   /* the other member's data, if it came in the shared line of pair.h */
} pattern;

WEFT_ALWAYS_INLINE bool is_personalised(weft_coll_kind kind)
{
    return kind == WEFT_COLL_SCATTER || kind == WEFT_COLL_ALLTOALL ||
           kind == WEFT_COLL_REDUCE_SCATTER;
}

WEFT_ALWAYS_INLINE bool is_scan(weft_coll_kind kind)
{
    return kind == WEFT_COLL_SCAN || kind == WEFT_COLL_EXSCAN;
}

WEFT_ALWAYS_INLINE bool may_vary(weft_coll_kind kind)
{
    return kind == WEFT_COLL_ALLGATHER || kind == WEFT_COLL_REDUCE_SCATTER;
}

WEFT_ALWAYS_INLINE weft_span block_of(const pattern *how, const weft_blocks *blocks, int member)
{
    weft_span span = blocks->span;
    return may_vary(how->kind) ? weft_block(blocks, member)
                               : weft_span_slice(span, member * span.count, span.count);
}

WEFT_ALWAYS_INLINE weft_span sent_to(const pattern *how, int reader)
{
    return is_personalised(how->kind) ? block_of(how, &how->call->send, reader)
                                      : how->call->send.span;
}

WEFT_ALWAYS_INLINE weft_span received_from(const pattern *how, int writer)
{
    bool has_blocks = how->kind == WEFT_COLL_GATHER || how->kind == WEFT_COLL_ALLGATHER ||
                      how->kind == WEFT_COLL_ALLTOALL;
    return has_blocks ? block_of(how, &how->call->receive, writer) : how->call->receive.span;
}

/* How much of a block this step moves. It is not positive once a shorter block has ended. */
WEFT_ALWAYS_INLINE int64_t part_of(const pattern *how, weft_span block)
{
    return may_vary(how->kind) ? weft_min(how->length, weft_span_bytes(block) - how->done)
                               : how->length;
}

WEFT_ALWAYS_INLINE bool is_pair_exchange(const pattern *how)
{
    return how->writers == EVERYONE && how->readers == EVERYONE && how->shared->size == 2;
}

WEFT_ALWAYS_INLINE bool shares_line(const pattern *how)
{
    return is_pair_exchange(how) && how->length <= PAIR_DATA &&
           !(may_vary(how->kind) && how->call->varying);
}

WEFT_ALWAYS_INLINE bool swaps_chunks(const pattern *how)
{
    return is_pair_exchange(how) && how->length > SLOT_DATA;
}

WEFT_ALWAYS_INLINE const char *cell_from(const pattern *how, int writer)
{
    if (how->paired)
        return how->paired;
    int pair_region = swaps_chunks(how) ? slot_of(how->shared, writer)->pair_region : NOBODY;
    if (pair_region != NOBODY)
        return how->shared->regions[pair_region].pair_chunk;
    const char *data = data_of(how->shared, writer, how->cells * how->length);
    if (!is_personalised(how->kind))
        return data;
    return data + index_among_others(how->shared->rank, writer) * how->length;
}

WEFT_ALWAYS_INLINE void write_part(const pattern *how)
{
    segment *shared = how->shared;
    int pair_region = swaps_chunks(how) ? shared->pair_region : NOBODY;
    char *cell = data_at(shared->ours, shared->step, how->cells * how->length);
    if (pair_region != NOBODY) {
        cell = shared->regions[pair_region].pair_chunk;
        shared->pair_region = NOBODY;
    }
    for (int i = 0; i < how->cells && how->kind != WEFT_COLL_BARRIER; i++, cell += how->length) {
        weft_span block = sent_to(how, set_member(shared, EVERYONE, i));
        pack(shared, cell, block, how->done, part_of(how, block));
    }
    bool is_allgather = how->kind == WEFT_COLL_ALLGATHER;
    post_slot(shared, how->call,
              is_allgather ? weft_span_bytes(how->call->send.span) : how->longest, how->readers,
              pair_region);
}

WEFT_ALWAYS_INLINE int copy_parts(const pattern *how)
{
    for (int i = 0, count = set_size(how->shared, how->writers); i < count; i++) {
        int writer = set_member(how->shared, how->writers, i);
        weft_span block = received_from(how, writer);
        if (!how->paired)
            WEFT_TRY(check_slot(how->shared, how->call, writer, weft_span_bytes(block)));
        unpack(block, how->done, cell_from(how, writer), part_of(how, block));
    }
    return WEFT_SUCCESS;
}

WEFT_ALWAYS_INLINE void reduce_parts(const pattern *how)
{
    const weft_collective *call = how->call;
    int rank = how->shared->rank;
    int members = is_scan(how->kind) ? rank + (how->kind == WEFT_COLL_SCAN) : how->shared->size;
    weft_span own = sent_to(how, rank);
    int64_t bytes = part_of(how, own);
    if (bytes <= 0 || members == 0)
        return;
    char *result = (char *)call->receive.span.buffer + how->done;
    const char *ours = (const char *)own.buffer + how->done;
    if (how->kind == WEFT_COLL_REDUCE_SCATTER && call->in_place) /* they may overlap in part */
        ours = memmove(result, ours, (size_t)bytes);
    if (members == 2 && bytes == weft_span_bytes(own)) {
        /* Only a user's operator can fail. */
        (void)weft_op_apply(call->op, rank == 0 ? ours : cell_from(how, 0),
                            rank == 1 ? ours : cell_from(how, 1), result, own.count, own.type);
        return;
    }
    for (int member = 0; member < members; member++)
        operands[member] = (operand){member == rank ? ours : cell_from(how, member), 1};
    reduce_operands(call, operands, members, bytes, result);
}

WEFT_ALWAYS_INLINE int read_parts(const pattern *how)
{
    if (how->kind != WEFT_COLL_BARRIER && how->kind < WEFT_COLL_REDUCE)
        return copy_parts(how);
    if (!how->paired)
        WEFT_TRY(check_slots(how->shared, how->call, how->writers, how->longest));
    if (how->kind != WEFT_COLL_BARRIER && how->writers != NOBODY)
        reduce_parts(how);
    return WEFT_SUCCESS;
}

/* Whether this rank copies a block from its send buffer to its receive buffer. */
WEFT_ALWAYS_INLINE bool has_own_block(const pattern *how)
{
    if (how->kind < WEFT_COLL_GATHER || how->kind > WEFT_COLL_ALLTOALL || how->call->in_place)
        return false;
    return how->kind == WEFT_COLL_SCATTER ? how->readers == EVERYONE : how->writers == EVERYONE;
}

WEFT_ALWAYS_INLINE int check_own_block(const pattern *how)
{
    if (!has_own_block(how))
        return WEFT_SUCCESS;
    int rank = how->shared->rank;
    int64_t sent = weft_span_bytes(sent_to(how, rank));
    int64_t expected = weft_span_bytes(received_from(how, rank));
    if (WEFT_LIKELY(sent == expected))
        return WEFT_SUCCESS;
    return weft_coll_length_error(how->kind, how->call->team->comm->rank, sent, expected);
}

WEFT_ALWAYS_INLINE void copy_own_part(const pattern *how)
{
    weft_span from = sent_to(how, how->shared->rank);
    copy_part(received_from(how, how->shared->rank), from, how->done, part_of(how, from));
}

/* Without a `state`, it blocks. */
WEFT_ALWAYS_INLINE bool claim_slot(const pattern *how, int64_t bytes, const flat_state *state)
{
    if (how->readers == NOBODY)
        return true;
    if (state)
        return try_claim(how->shared, how->shared->step, bytes, how->readers);
    claim(how->shared, how->call, how->shared->step, bytes, how->readers);
    return true;
}

WEFT_ALWAYS_INLINE int take_step(const pattern *how, flat_state *state)
{
    segment *shared = how->shared;
    if (!state || !state->has_posted) {
        bool has_pair_chunk = swaps_chunks(how) && shared->pair_region != NOBODY;
        if (!claim_slot(how, has_pair_chunk ? 0 : how->cells * how->length, state))
            return WEFT_AGAIN;
        if (how->readers != NOBODY)
            write_part(how);
        if (has_own_block(how))
            copy_own_part(how);
    }
    if (!have_posted(shared, how->writers)) {
        if (state) {
            *state = (flat_state){how->done, how->writers, true};
            WEFT_TRY(check_writers_live(shared, how->writers));
            return WEFT_AGAIN;
        }
        WEFT_TRY(wait_for_posts(shared, how->call, how->writers, how->cells * how->length));
    }
    if (swaps_chunks(how))
        shared->pair_region = slot_of(shared, 1 - shared->rank)->pair_region;
    return read_parts(how);
}

WEFT_ALWAYS_INLINE int take_step_as_pair(pattern how)
{
    segment *shared = how.shared;
    claim_slot(&how, 0, NULL);
    char *ours = pair_claim(shared);
    if (how.kind != WEFT_COLL_BARRIER)
        pack(shared, ours, sent_to(&how, 1 - shared->rank), 0, how.length);
    uint64_t signature = pair_post(shared, how.call, how.length);
    write_part(&how);
    if (has_own_block(&how))
        copy_own_part(&how);
    if (WEFT_UNLIKELY(!(how.paired = pair_wait(shared, how.call, signature))))
        WEFT_TRY(check_writers_live(shared, EVERYONE));
    return read_parts(&how);
}

WEFT_ALWAYS_INLINE pattern pattern_of(segment *shared, const weft_collective *call,
                                      weft_coll_kind kind, int writers, int readers)
{
    weft_span block = kind == WEFT_COLL_SCATTER ? call->receive.span : call->send.span;
    pattern how = {shared,  call,    kind,
                   writers, readers, .cells = is_personalised(kind) ? shared->size - 1 : 1};
    if (kind != WEFT_COLL_BARRIER)
        how.longest =
            may_vary(kind) && call->varying ? longest_block(call) : weft_span_bytes(block);
    how.length = how.longest;
    return how;
}

/* Only a writer that has used a chunk can be waiting for the end of this very step. */
WEFT_ALWAYS_INLINE void finish(const pattern *how)
{
    if (how->cells * how->length <= SLOT_DATA)
        finish_step(how->shared, NOBODY);
    else
        finish_step(how->shared, is_scan(how->kind) ? EVERYONE : how->writers);
}

/* A call of several steps, or one that fails. One copy of this serves all kinds. */
static __attribute__((noinline)) int take_many_steps(segment *shared, const weft_collective *call,
                                                     int writers, int readers, flat_state *state)
{
    pattern how = pattern_of(shared, call, call->kind, writers, readers);
    int64_t capacity = whole_items(call, CHUNK / how.cells);
    int result = check_own_block(&how);
    if (result != WEFT_SUCCESS || call->failed) {
        if (!claim_slot(&how, 0, state))
            return WEFT_AGAIN;
        post_failure(shared, call, readers, step_count(how.longest, capacity));
        return result;
    }
    for (how.done = state ? state->done : 0; how.done < how.longest; how.done += how.length) {
        how.length = weft_min(capacity, how.longest - how.done);
        result = take_step(&how, state);
        if (result != WEFT_SUCCESS) {
            if (result != WEFT_AGAIN)
                finish_steps(shared, step_count(how.longest - how.done, capacity));
            return result;
        }
        finish(&how);
        if (state)
            *state = (flat_state){.done = how.done + how.length};
    }
    return WEFT_SUCCESS;
}

WEFT_ALWAYS_INLINE int take_steps(segment *shared, const weft_collective *call, weft_coll_kind kind,
                                  int writers, int readers, flat_state *state)
{
    const pattern how = pattern_of(shared, call, kind, writers, readers);
    if (WEFT_UNLIKELY(how.cells * how.longest > CHUNK || call->failed ||
                      check_own_block(&how) != WEFT_SUCCESS))
        return take_many_steps(shared, call, writers, readers, state);
    int result = !state && shares_line(&how) ? take_step_as_pair(how) : take_step(&how, state);
    if (WEFT_LIKELY(result == WEFT_SUCCESS))
        finish(&how);
    else if (result != WEFT_AGAIN)
        finish_steps(shared, 1);
    return result;
}

WEFT_ALWAYS_INLINE int from_root(segment *shared, const weft_collective *call, weft_coll_kind kind,
                                 flat_state *state)
{
    if (shared->rank == call->root)
        return take_steps(shared, call, kind, NOBODY, EVERYONE, state);
    return take_steps(shared, call, kind, root_of(call), NOBODY, state);
}

WEFT_ALWAYS_INLINE int to_root(segment *shared, const weft_collective *call, weft_coll_kind kind,
                               flat_state *state)
{
    if (shared->rank == call->root)
        return take_steps(shared, call, kind, EVERYONE, NOBODY, state);
    return take_steps(shared, call, kind, NOBODY, root_of(call), state);
}

WEFT_ALWAYS_INLINE int among_all(segment *shared, const weft_collective *call, weft_coll_kind kind,
                                 flat_state *state)
{
    return take_steps(shared, call, kind, EVERYONE, EVERYONE, state);
}

WEFT_ALWAYS_INLINE int to_successors(segment *shared, const weft_collective *call,
                                     weft_coll_kind kind, flat_state *state)
{
    int readers = shared->rank < shared->size - 1 ? EVERYONE : NOBODY;
    return take_steps(shared, call, kind, PREDECESSORS, readers, state);
}

#define EACH_KIND(X)                                                                               \
    X(BARRIER, among_all)                                                                          \
    X(BCAST, from_root)                                                                            \
    X(GATHER, to_root)                                                                             \
    X(SCATTER, from_root)                                                                          \
    X(ALLGATHER, among_all)                                                                        \
    X(ALLTOALL, among_all)                                                                         \
    X(REDUCE, to_root)                                                                             \
    X(ALLREDUCE, among_all)                                                                        \
    X(REDUCE_SCATTER, among_all)                                                                   \
    X(SCAN, to_successors)                                                                         \
    X(EXSCAN, to_successors)

#define DEFINE(KIND, direction)                                                                    \
    static int run_##KIND(segment *shared, const weft_collective *call)                            \
    {                                                                                              \
        return direction(shared, call, WEFT_COLL_##KIND, NULL);                                    \
    }                                                                                              \
    __attribute__((nonnull)) static int advance_##KIND(                                            \
        segment *shared, const weft_collective *call, flat_state *state)                           \
    {                                                                                              \
        return direction(shared, call, WEFT_COLL_##KIND, state);                                   \
    }
EACH_KIND(DEFINE)

#define LIST(KIND, direction) [WEFT_COLL_##KIND] = {run_##KIND, advance_##KIND},
const flat_algorithm flat[WEFT_COLL_KINDS] = {EACH_KIND(LIST)};
