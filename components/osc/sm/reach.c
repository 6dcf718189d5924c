/* A single copy needs nothing of the target, but it costs a system call and more for each run. So
   a target that is polling is asked to do the short runs, and half of each long one; and where
   the kernel refuses single copy, to do everything. */
#include "reach.h"

enum {
    SHORT_RUN = 2048,
    LONG_RUN = 65536,
    LONGEST_SHARED_RUN = 8 << 20, /* bounds the time that the target spends in one poll */
    PATIENCE = 120,               /* polls */
    FOR_EVER = -1,
    MOST_SKIPPED = 64,
};

typedef struct visit {
    neighbour *peer;
    int patience;
} visit;

static bool is_over(void *subject)
{
    visit *self = subject;
    _Atomic uint8_t *place = &self->peer->desk->state;
    uint8_t state = atomic_load_explicit(place, memory_order_acquire);
    if (state != ERRAND_LEFT)
        return state != ERRAND_TAKEN;
    /* The owner was not rung, so nothing would end a sleep of ours. */
    bool sleepy = atomic_load_explicit(&weft_doorbells[weft_our_job->local_rank].asleep,
                                       memory_order_relaxed);
    if (self->patience > 0)
        self->patience = sleepy ? 0 : self->patience - 1;
    return self->patience == 0 && atomic_compare_exchange_strong(place, &state, ERRAND_NONE);
}

static void describe(void *subject, weft_report *report)
{
    const neighbour *peer = ((visit *)subject)->peer;
    weft_osc_report(peer->osc, report, peer->rank, "a copy by", peer->rank);
}

static void leave_errand(neighbour *peer, bool inward, bool by_single_copy)
{
    peer->desk->inward = inward;
    peer->desk->by_single_copy = by_single_copy;
    peer->desk->visitor = weft_our_job->local_rank;
    atomic_store_explicit(&peer->desk->state, ERRAND_LEFT, memory_order_release);
}

/* Tells whether the errand was done; otherwise it has been taken back. */
static bool await_errand(neighbour *peer, int patience)
{
    static const weft_condition over = {is_over, describe};
    weft_wait(&over, &(visit){peer, patience});
    bool done = atomic_load_explicit(&peer->desk->state, memory_order_relaxed) == ERRAND_DONE;
    if (done)
        peer->last_skipped = 0;
    else if (peer->last_skipped < MOST_SKIPPED)
        peer->last_skipped = 2 * peer->last_skipped + 1;
    peer->tries_to_skip = peer->last_skipped;
    return done;
}

/* Takes the desk, if it is free and its owner may well be polling. */
static bool drop_in(neighbour *peer)
{
    if (peer->tries_to_skip) {
        peer->tries_to_skip--;
        return false;
    }
    return !weft_node_is_crowded() && latch_try(&peer->desk->visit);
}

/* The next runs of the target's data. */
typedef struct stretch {
    struct iovec runs[DESK_RUNS];
    size_t count;
    int64_t bytes;
} stretch;

static void list_runs(stretch *list, weft_cursor data, int64_t most)
{
    int64_t start = data.position;
    list->count = weft_cursor_segments(&data, list->runs, DESK_RUNS, most);
    list->bytes = data.position - start;
}

/* The desk is ours on entry, and free on return. */
static bool copy_at_desk(neighbour *peer, bool inward, weft_cursor ours, const stretch *theirs,
                         int patience)
{
    desk *place = peer->desk;
    place->run_count = (uint16_t)theirs->count;
    weft_copy(place->runs, theirs->runs, (int64_t)(theirs->count * sizeof *theirs->runs));
    if (inward)
        weft_cursor_pack(&ours, desk_data(place), theirs->bytes);
    leave_errand(peer, inward, false);
    if (patience == FOR_EVER)
        weft_doorbell_ring(peer->local_rank);
    bool done = await_errand(peer, patience);
    if (done && !inward)
        weft_cursor_unpack(&ours, desk_data(place), theirs->bytes);
    latch_drop(&place->visit);
    return done;
}

static int copy_lists(const neighbour *peer, bool inward, const struct iovec *ours,
                      size_t our_count, const struct iovec *theirs, size_t their_count)
{
    return (inward ? weft_node_write : weft_node_read)(peer->local_rank, ours, our_count, theirs,
                                                       their_count);
}

/* As copy_at_desk, for one long run on each side. */
static int copy_in_halves(neighbour *peer, bool inward, char *ours, char *theirs, size_t bytes)
{
    size_t half = bytes / 2;
    struct iovec first[] = {{theirs, half}, {ours, half}};
    struct iovec second[] = {{theirs + half, bytes - half}, {ours + half, bytes - half}};
    memcpy(peer->desk->runs, second, sizeof second);
    leave_errand(peer, inward, true);
    int result = copy_lists(peer, inward, &first[1], 1, &first[0], 1);
    bool helped = await_errand(peer, 0);
    latch_drop(&peer->desk->visit);
    WEFT_TRY(result);
    return helped ? WEFT_SUCCESS : copy_lists(peer, inward, &second[1], 1, &second[0], 1);
}

/* Not inlined, so that its list is off the stack while we wait at a desk. */
__attribute__((noinline)) static int copy_directly(neighbour *peer, bool inward, weft_cursor ours,
                                                   weft_cursor theirs, stretch *list)
{
    stretch local;
    list_runs(&local, ours, list->bytes);
    if (local.bytes < list->bytes)
        list_runs(list, theirs, local.bytes);
    return copy_lists(peer, inward, local.runs, local.count, list->runs, list->count);
}

/* Copies some of the data, and leaves the number of bytes in list->bytes. */
static int copy_some(neighbour *peer, bool inward, weft_cursor ours, weft_cursor theirs,
                     stretch *list)
{
    list_runs(list, theirs, DESK_BYTES);
    if (!weft_node_can_copy(peer->local_rank)) {
        latch_take(&peer->desk->visit, peer->osc, peer->rank);
        copy_at_desk(peer, inward, ours, list, FOR_EVER);
        return WEFT_SUCCESS;
    }
    if (list->bytes <= (int64_t)list->count * SHORT_RUN && drop_in(peer) &&
        copy_at_desk(peer, inward, ours, list, PATIENCE))
        return WEFT_SUCCESS;

    list_runs(list, theirs, LONGEST_SHARED_RUN);
    if (list->count == 1 && list->bytes >= LONG_RUN) {
        struct iovec run;
        weft_cursor rest = ours;
        weft_cursor_segments(&rest, &run, 1, list->bytes);
        if ((int64_t)run.iov_len == list->bytes && drop_in(peer))
            return copy_in_halves(peer, inward, run.iov_base, list->runs->iov_base, run.iov_len);
    }
    return copy_directly(peer, inward, ours, theirs, list);
}

int reach(neighbour *peer, bool inward, weft_cursor *ours, weft_cursor theirs)
{
    while (weft_cursor_left(&theirs)) {
        stretch list;
        WEFT_TRY(copy_some(peer, inward, *ours, theirs, &list));
        ours->position += list.bytes;
        theirs.position += list.bytes;
    }
    return WEFT_SUCCESS;
}
