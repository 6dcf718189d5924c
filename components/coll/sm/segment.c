/* The slow paths of a shared segment: waiting, reuse of slots and chunks, and errors. */
#include "segment.h"

static int check_member(const segment *shared, int member)
{
    const weft_team *team = shared->team;
    return weft_local_peer_check(
        weft_group_proc(team->comm->group, weft_team_rank_of(team, member)));
}

static uint64_t finished_step(const segment *shared, int member, bool is_batch)
{
    if (WEFT_UNLIKELY(weft_peers.lost_count) && check_member(shared, member) != WEFT_SUCCESS)
        return UINT64_MAX;
    region *theirs = &shared->regions[member];
    return atomic_load_explicit(is_batch ? &theirs->finished_batch : &theirs->finished,
                                memory_order_acquire);
}

int check_writers_live(const segment *shared, int writers)
{
    int missing = NOBODY;
    for (int i = 0; weft_peers.lost_count && i < set_size(shared, writers); i++) {
        int writer = set_member(shared, writers, i);
        uint64_t finished = finished_step(shared, writer, false);
        if (has_posted(shared, writer))
            continue;
        if (finished < shared->step)
            return WEFT_SUCCESS;
        if (missing == NOBODY || finished == UINT64_MAX)
            missing = writer;
    }
    if (missing == NOBODY)
        return WEFT_SUCCESS;
    WEFT_TRY(check_member(shared, missing));
    return weft_error(WEFT_ERR_PROC_ABORTED, "rank %d has left this collective after another died",
                      weft_team_rank_of(shared->team, missing));
}

bool is_released(segment *shared, const usage *old, bool is_batch)
{
    if (old->step <= shared->finished_by_all ||
        (old->readers == shared->last_seen.readers && old->step <= shared->last_seen.step))
        return true;
    uint64_t min = shared->step;
    for (int i = 0, count = set_size(shared, old->readers); i < count; i++) {
        uint64_t step = finished_step(shared, set_member(shared, old->readers, i), is_batch);
        if (step < old->step)
            return false;
        min = step < min ? step : min;
    }
    if (old->readers == EVERYONE)
        shared->finished_by_all = min;
    else
        shared->last_seen = (usage){min, old->readers};
    return true;
}

void finish_steps(segment *shared, int64_t count)
{
    shared->step += (uint64_t)count;
    shared->arrived = 0;
    atomic_store_explicit(&shared->ours->finished, shared->step - 1, memory_order_release);
    atomic_store_explicit(&shared->ours->finished_batch, shared->step - 1, memory_order_release);
    ring_doorbells(shared, EVERYONE);
}

void post_failure(segment *shared, const weft_collective *call, int readers, int64_t steps)
{
    if (readers != NOBODY) {
        claim(shared, call, shared->step, 0, readers);
        post(shared, call, FAILED, readers);
    }
    finish_steps(shared, steps);
}

static void describe_member(const weft_collective *call, int member, weft_report *report)
{
    weft_coll_describe(report, call->team->comm, weft_team_rank_of(call->team, member));
}

void describe_writers(const segment *shared, const weft_collective *call, int writers,
                      weft_report *report)
{
    for (int i = 0; i < set_size(shared, writers); i++)
        if (!has_posted(shared, set_member(shared, writers, i)))
            describe_member(call, set_member(shared, writers, i), report);
}

void describe_readers(const segment *shared, const weft_collective *call, uint64_t step,
                      weft_report *report)
{
    const usage *batch = &shared->batches[step % SLOTS / BATCH];
    bool is_batch = batch->step < step;
    const usage *old = is_batch ? batch : &shared->chunks[step % CHUNKS];
    for (int i = 0; i < set_size(shared, old->readers); i++)
        if (finished_step(shared, set_member(shared, old->readers, i), is_batch) < old->step)
            describe_member(call, set_member(shared, old->readers, i), report);
}

typedef struct waiter {
    segment *shared;
    const weft_collective *call;
    int set;
    uint64_t step;
    int64_t bytes;
    bool has_failed;
} waiter;

static bool can_claim(void *subject)
{
    const waiter *wait = subject;
    return try_claim(wait->shared, wait->step, wait->bytes, wait->set);
}

static void describe_claim(void *subject, weft_report *report)
{
    const waiter *wait = subject;
    describe_readers(wait->shared, wait->call, wait->step, report);
}

void wait_to_claim(segment *shared, const weft_collective *call, uint64_t step, int64_t bytes,
                   int readers)
{
    static const weft_condition condition = {can_claim, describe_claim};
    weft_wait(&condition, &(waiter){shared, call, readers, step, bytes, false});
}

/* Polls the slot's second cache line too, so that it arrives with the flag and not a transfer
 * later. */
static bool posts_have_arrived(void *subject)
{
    waiter *wait = subject;
    segment *shared = wait->shared;
    if (have_posted(shared, wait->set))
        return true;
    if (WEFT_UNLIKELY(weft_peers.lost_count) && check_writers_live(shared, wait->set))
        return wait->has_failed = true;
    if (needs_second_line(wait->bytes))
        __builtin_prefetch((char *)slot_of(shared, set_member(shared, wait->set, shared->arrived)) +
                           LINE);
    return false;
}

static void describe_posts(void *subject, weft_report *report)
{
    const waiter *wait = subject;
    describe_writers(wait->shared, wait->call, wait->set, report);
}

int wait_for_posts(segment *shared, const weft_collective *call, int writers, int64_t bytes)
{
    static const weft_condition condition = {posts_have_arrived, describe_posts};
    waiter wait = {.shared = shared, .call = call, .set = writers, .bytes = bytes};
    weft_wait(&condition, &wait);
    /* Another thread may have run the condition, and the message is each thread's own. */
    return WEFT_UNLIKELY(wait.has_failed) ? check_writers_live(shared, writers) : WEFT_SUCCESS;
}

int mismatch_error(const slot *theirs, const weft_collective *call, int member, int64_t bytes)
{
    int rank = weft_team_rank_of(call->team, member);
    const char *name = weft_coll_name(call->kind);
    if (theirs->kind != (int)call->kind)
        return weft_error(WEFT_ERR_NOT_SAME, "this rank's %s met rank %d's %s", name, rank,
                          weft_coll_name((weft_coll_kind)theirs->kind));
    if (theirs->tag != call->tag)
        return weft_error(WEFT_ERR_NOT_SAME,
                          "rank %d is in another %s: the ranks disagree on the counts or on the "
                          "order of their collectives",
                          rank, name);
    if (theirs->bytes == FAILED)
        return weft_error(WEFT_ERR_NOT_SAME, "the %s has failed on rank %d", name, rank);
    return weft_coll_length_error(call->kind, rank, theirs->bytes, bytes);
}

void pack_general(segment *shared, char *to, const weft_span *block, int64_t offset, int64_t bytes)
{
    weft_cursor cursor = weft_span_cursor(*block);
    cursor.position = offset;
    if (bytes > 0)
        weft_cursor_pack_shared(&cursor, to, bytes, &shared->trials);
}

void unpack_general(const weft_span *block, int64_t offset, const char *from, int64_t bytes)
{
    weft_cursor cursor = weft_span_cursor(*block);
    cursor.position = offset;
    if (bytes > 0)
        weft_cursor_unpack(&cursor, from, bytes);
}
