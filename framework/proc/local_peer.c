/* What the processes of one node learn of each other through shared memory: each one's card, and
   whether it is still alive. Neither needs the launcher or a transport. */
#include "proc/private.h"
#include "progress/idle.h"
#include "shmem/node_file.h"

#include <fcntl.h>
#include <string.h>

enum { SLOT_BYTES = 4096, WAITER_BITS = 64 };

typedef struct slot {
    _Atomic uint64_t waiters;    /* for the card: a bit for each local rank, modulo WAITER_BITS */
    _Atomic uint32_t card_bytes; /* 0 until it is published, and for a card that is too long */
    atomic_bool holds_lock, is_active;
    char card[SLOT_BYTES - 16];
} slot;

static slot *slots; /* by local rank; NULL where we share no memory */

/* Each process locks one byte of the node's file. The kernel releases the lock when the process
   exits or calls exec, and a forked child does not inherit it. */
static struct flock lock_of(int local_rank)
{
    return (struct flock){.l_type = F_WRLCK, .l_start = local_rank, .l_len = 1};
}

static slot *slot_of(const weft_peer *peer)
{
    int local_rank = weft_proc_local_rank(peer->link.peer);
    return slots && local_rank >= 0 ? &slots[local_rank] : NULL;
}

bool weft_local_peer_is_watched(const weft_peer *peer)
{
    const slot *theirs = slot_of(peer);
    return theirs && atomic_load(&theirs->holds_lock);
}

static bool is_dead(const slot *theirs)
{
    struct flock lock = lock_of((int)(theirs - slots));
    return atomic_load(&theirs->holds_lock) && fcntl(weft_node.file, F_GETLK, &lock) == 0 &&
           lock.l_type == F_UNLCK;
}

/* A death is reported only by the next call, so that a poll delivers the last packets first. */
static void look_for_dead_peers(void)
{
    WEFT_FOR_EACH_PEER (peer) {
        const slot *theirs = slot_of(peer);
        weft_proc proc = peer->link.peer;
        if (!theirs || proc == weft_our_job->rank || peer->state != WEFT_PEER_ALIVE)
            continue;
        if (!peer->seems_dead) {
            peer->seems_dead = is_dead(theirs);
        } else if (atomic_load(&theirs->is_active)) {
            weft_set_message("%s has ended without finalizing MPI", weft_proc_label(proc));
            weft_peer_lose(proc);
        } else {
            weft_peer_exit(proc);
        }
    }
}

static void wake_waiters(uint64_t waiters)
{
    for (int local_rank = 0; local_rank < weft_our_job->local_size; local_rank++)
        if (waiters >> local_rank % WAITER_BITS & 1)
            weft_doorbell_ring(local_rank);
}

void weft_local_card_publish(const void *card, size_t bytes)
{
    const weft_job *job = weft_our_job;
    void *memory;
    if (job->local_size == 1 ||
        weft_node_area("peers", (size_t)job->local_size * sizeof(slot), &memory) != WEFT_SUCCESS)
        return;
    slots = memory;
    slot *ours = &slots[job->local_rank];
    struct flock lock = lock_of(job->local_rank);
    atomic_store(&ours->is_active, true);
    atomic_store(&ours->holds_lock, fcntl(weft_node.file, F_SETLK, &lock) == 0);
    weft_idle_check = look_for_dead_peers;
    if (bytes > sizeof ours->card)
        return;
    memcpy(ours->card, card, bytes);
    atomic_store(&ours->card_bytes, (uint32_t)bytes);
    wake_waiters(atomic_load(&ours->waiters));
}

int weft_local_card_find(const weft_peer *peer, const void **card, size_t *bytes)
{
    slot *theirs = slot_of(peer);
    if (!theirs)
        return WEFT_DECLINED;
    uint64_t our_bit = UINT64_C(1) << weft_our_job->local_rank % WAITER_BITS;
    if (!atomic_load(&theirs->card_bytes) && !(atomic_load(&theirs->waiters) & our_bit))
        atomic_fetch_or(&theirs->waiters, our_bit);
    *card = theirs->card;
    *bytes = atomic_load(&theirs->card_bytes);
    return *bytes ? WEFT_SUCCESS : WEFT_AGAIN;
}

void weft_local_set_active(bool active)
{
    if (slots)
        atomic_store(&slots[weft_our_job->local_rank].is_active, active);
}
