/* Copies to and from another rank's private memory. Single copy needs no help from the target, but
   costs a system call, and more for each run. So a target that is polling is asked to copy the
   short runs, and half of each long one. Where the kernel refuses single copy, it copies all. */
#include "copy.h"

#include <weft/peer.h>
#include <weft/util.h>

enum {
    SHORT_RUN = 2048,
    LONG_RUN = 65536,
    MAX_SHARED_RUN = 8 << 20, /* bounds the time that the target spends in one poll */
    MAX_POLLS = 120,          /* until we take a work item back */
    UNLIMITED = -1,
    MAX_SKIPPED = 64,
};

typedef struct work_wait {
    target_rank *peer;
    int polls_left;
} work_wait;

static int check_target(const target_rank *peer)
{
    return weft_local_peer_check(weft_group_proc(peer->osc->comm->group, peer->rank));
}

static bool work_has_ended(void *subject)
{
    work_wait *self = subject;
    if (WEFT_UNLIKELY(weft_peers.lost_count) && check_target(self->peer) != WEFT_SUCCESS)
        return true;
    _Atomic uint8_t *shared = &self->peer->mailbox->state;
    uint8_t state = atomic_load_explicit(shared, memory_order_acquire);
    if (state != WORK_POSTED)
        return state != WORK_TAKEN;
    /* We did not ring the owner's doorbell, so we must not sleep while we wait for it. */
    bool sleeping = atomic_load_explicit(&weft_doorbells[weft_our_job->local_rank].asleep,
                                         memory_order_relaxed);
    if (self->polls_left > 0)
        self->polls_left = sleeping ? 0 : self->polls_left - 1;
    return self->polls_left == 0 && atomic_compare_exchange_strong(shared, &state, WORK_NONE);
}

static void describe(void *subject, weft_report *report)
{
    const target_rank *peer = ((work_wait *)subject)->peer;
    weft_osc_report(peer->osc, report, peer->rank, "a copy by", peer->rank);
}

static void post_work(target_rank *peer, bool is_write, bool by_single_copy)
{
    peer->mailbox->is_write = is_write;
    peer->mailbox->by_single_copy = by_single_copy;
    peer->mailbox->origin = weft_our_job->local_rank;
    atomic_store_explicit(&peer->mailbox->state, WORK_POSTED, memory_order_release);
}

/* Tells whether the work item was done; otherwise it has been taken back, or its target has died.
 */
static bool await_work(target_rank *peer, int polls_left)
{
    static const weft_condition over = {work_has_ended, describe};
    weft_wait(&over, &(work_wait){peer, polls_left});
    bool done = atomic_load_explicit(&peer->mailbox->state, memory_order_relaxed) == WORK_DONE;
    if (done)
        peer->last_skipped = 0;
    else if (peer->last_skipped < MAX_SKIPPED)
        peer->last_skipped = 2 * peer->last_skipped + 1;
    peer->tries_to_skip = peer->last_skipped;
    return done;
}

/* Locks the mailbox, if it is free and its owner is likely to be polling. */
static bool try_mailbox(target_rank *peer)
{
    if (peer->tries_to_skip) {
        peer->tries_to_skip--;
        return false;
    }
    return !weft_node_is_crowded() && mutex_trylock(&peer->mailbox->lock, weft_our_job->rank);
}

/* Also takes back work that a dead holder has left. */
static void lock_mailbox(target_rank *peer)
{
    mutex_wait(&peer->mailbox->lock, weft_our_job->rank, NULL, peer->osc, peer->rank);
    await_work(peer, 0);
}

/* A write that a dead origin has posted must not land after our access. */
static __attribute__((cold)) int prepare_after_loss(target_rank *peer)
{
    WEFT_TRY(check_target(peer));
    lock_mailbox(peer);
    mutex_unlock(&peer->mailbox->lock);
    return WEFT_SUCCESS;
}

/* The next runs of the target's data. */
typedef struct run_list {
    struct iovec runs[MAILBOX_RUNS];
    size_t count;
    int64_t bytes;
} run_list;

static inline void list_runs(run_list *list, weft_cursor data, int64_t max_bytes)
{
    if (WEFT_LIKELY(!data.type)) {
        list->count = 1;
        list->bytes = weft_min(weft_cursor_left(&data), max_bytes);
        list->runs[0] = (struct iovec){weft_cursor_address(&data), (size_t)list->bytes};
        return;
    }
    int64_t start = data.position;
    list->count = weft_cursor_segments(&data, list->runs, MAILBOX_RUNS, max_bytes);
    list->bytes = data.position - start;
}

/* The caller has locked the mailbox, and this unlocks it. */
static bool copy_by_mailbox(target_rank *peer, bool is_write, weft_cursor ours,
                            const run_list *theirs, int polls_left)
{
    mailbox *box = peer->mailbox;
    box->run_count = (uint16_t)theirs->count;
    weft_copy(box->runs, theirs->runs, (int64_t)(theirs->count * sizeof *theirs->runs));
    if (is_write)
        weft_cursor_pack(&ours, mailbox_data(box), theirs->bytes);
    post_work(peer, is_write, false);
    if (polls_left == UNLIMITED)
        weft_doorbell_ring(peer->local_rank);
    bool done = await_work(peer, polls_left);
    if (done && !is_write)
        weft_cursor_unpack(&ours, mailbox_data(box), theirs->bytes);
    mutex_unlock(&box->lock);
    return done;
}

static int copy_lists(const target_rank *peer, bool is_write, const struct iovec *ours,
                      size_t our_count, const struct iovec *theirs, size_t their_count)
{
    return (is_write ? weft_node_write : weft_node_read)(peer->local_rank, ours, our_count, theirs,
                                                         their_count);
}

/* As copy_by_mailbox, for one long run on each side. */
static int copy_in_halves(target_rank *peer, bool is_write, char *ours, char *theirs, size_t bytes)
{
    size_t half = bytes / 2;
    struct iovec first[] = {{theirs, half}, {ours, half}};
    struct iovec second[] = {{theirs + half, bytes - half}, {ours + half, bytes - half}};
    memcpy(peer->mailbox->runs, second, sizeof second);
    post_work(peer, is_write, true);
    int result = copy_lists(peer, is_write, &first[1], 1, &first[0], 1);
    bool helped = await_work(peer, 0);
    mutex_unlock(&peer->mailbox->lock);
    WEFT_TRY(result);
    return helped ? WEFT_SUCCESS : copy_lists(peer, is_write, &second[1], 1, &second[0], 1);
}

/* Not inlined, so that its list is off the stack while we wait at a mailbox. */
__attribute__((noinline)) static int copy_directly(target_rank *peer, bool is_write,
                                                   weft_cursor ours, weft_cursor theirs,
                                                   run_list *list)
{
    run_list local;
    list_runs(&local, ours, list->bytes);
    if (local.bytes < list->bytes)
        list_runs(list, theirs, local.bytes);
    return copy_lists(peer, is_write, local.runs, local.count, list->runs, list->count);
}

/* Copies some of the data, and leaves the number of bytes in list->bytes. */
static int copy_some(target_rank *peer, bool is_write, weft_cursor ours, weft_cursor theirs,
                     run_list *list)
{
    list_runs(list, theirs, MAILBOX_BYTES);
    if (!weft_node_can_copy(peer->local_rank)) {
        lock_mailbox(peer);
        return copy_by_mailbox(peer, is_write, ours, list, UNLIMITED) ? WEFT_SUCCESS
                                                                      : check_target(peer);
    }
    if (list->bytes <= (int64_t)list->count * SHORT_RUN && try_mailbox(peer) &&
        copy_by_mailbox(peer, is_write, ours, list, MAX_POLLS))
        return WEFT_SUCCESS;

    list_runs(list, theirs, MAX_SHARED_RUN);
    if (list->count == 1 && list->bytes >= LONG_RUN) {
        struct iovec run;
        weft_cursor rest = ours;
        weft_cursor_segments(&rest, &run, 1, list->bytes);
        if ((int64_t)run.iov_len == list->bytes && try_mailbox(peer))
            return copy_in_halves(peer, is_write, run.iov_base, list->runs->iov_base, run.iov_len);
    }
    return copy_directly(peer, is_write, ours, theirs, list);
}

int copy_remote(target_rank *peer, bool is_write, weft_cursor *ours, weft_cursor theirs)
{
    if (WEFT_UNLIKELY(weft_peers.lost_count))
        WEFT_TRY(prepare_after_loss(peer));
    while (weft_cursor_left(&theirs)) {
        run_list list;
        WEFT_TRY(copy_some(peer, is_write, *ours, theirs, &list));
        ours->position += list.bytes;
        theirs.position += list.bytes;
    }
    return WEFT_SUCCESS;
}
