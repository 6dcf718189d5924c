/* What the processes of one node learn of each other through shared memory: each one's card, and
   whether it is still alive. Neither needs the launcher or a transport. */
#include "proc/private.h"
#include "progress/idle.h"
#include "shmem/node.h"

#include <string.h>

enum { SLOT_BYTES = 4096, WAITER_BITS = 64, RANKS_A_SCAN = 32 };

typedef struct slot {
    _Atomic uint64_t waiters;    /* for the card: a bit for each local rank, modulo WAITER_BITS */
    _Atomic uint32_t card_bytes; /* 0 until it is published, and for a card that is too long */
    char card[SLOT_BYTES - 16];
} slot;

static slot *slots; /* by local rank; NULL where we share no memory */

static slot *slot_of(const weft_peer *peer)
{
    int local_rank = weft_proc_local_rank(peer->link.peer);
    return slots && local_rank >= 0 ? &slots[local_rank] : NULL;
}

bool weft_proc_in_family(weft_proc proc, int *local_rank)
{
    if (proc < weft_our_job->size)
        return weft_node_has_joined(*local_rank = weft_proc_local_rank(proc));
    const weft_peer *peer = weft_peer_find(proc);
    if (peer && peer->is_relative)
        *local_rank = peer->local_rank;
    return peer && peer->is_relative;
}

int weft_relative_meet(weft_peer *peer)
{
    if (peer->state != WEFT_PEER_ALIVE)
        return WEFT_SUCCESS;
    int result = weft_family_meet(weft_proc_identify(peer->link.peer), &peer->local_rank);
    if (result != WEFT_SUCCESS)
        return result == WEFT_DECLINED ? WEFT_SUCCESS : result;
    peer->is_relative = true;
    weft_idle_check = weft_peers_look_for_dead;
    return weft_peers_announce_relative(peer);
}

void weft_relative_release(weft_peer *peer)
{
    if (peer->is_relative)
        weft_family_release(peer->local_rank);
    peer->is_relative = false;
}

bool weft_local_peer_is_watched(const weft_peer *peer)
{
    int local_rank;
    return weft_proc_in_family(peer->link.peer, &local_rank) && weft_member_shows_life(local_rank);
}

void weft_local_peer_probe(weft_peer *peer)
{
    int local_rank;
    if (!peer->seems_dead && weft_proc_in_family(peer->link.peer, &local_rank))
        peer->seems_dead = weft_member_has_ended(local_rank);
}

int weft_local_peer_check(weft_proc proc)
{
    const weft_peer *peer = weft_peers.lost_count ? weft_peer_find(proc) : NULL;
    bool has_died = peer && peer->state == WEFT_PEER_LOST && peer->seems_dead;
    return has_died ? weft_peer_check(peer) : WEFT_SUCCESS;
}

/* A wait in shared memory may depend on a rank that has no entry in the peer table. One that has
   died gets an entry here. Each look is a system call, so a large node takes several scans. */
static void add_dead_local_ranks(void)
{
    static int local_rank;
    const weft_job *job = weft_our_job;
    for (int looked = 0; looked < job->local_size && looked < RANKS_A_SCAN; looked++) {
        local_rank = (local_rank + 1) % job->local_size;
        weft_proc proc = weft_proc_of_local_rank(local_rank);
        if (local_rank != job->local_rank && !weft_peer_find(proc) &&
            weft_member_has_ended(local_rank) && weft_member_is_active(local_rank))
            (void)weft_peer_get(proc);
    }
}

/* A death is reported only by the next call, so that a poll delivers the last packets first. */
void weft_peers_look_for_dead(void)
{
    add_dead_local_ranks();
    WEFT_FOR_EACH_PEER (peer) {
        weft_proc proc = peer->link.peer;
        int local_rank;
        if (proc == weft_our_job->rank || peer->state == WEFT_PEER_EXITED ||
            !weft_proc_in_family(proc, &local_rank))
            continue;
        if (!peer->seems_dead || peer->state == WEFT_PEER_LOST) {
            weft_local_peer_probe(peer);
        } else if (weft_member_is_active(local_rank)) {
            weft_set_message("%s has ended without finalizing MPI", weft_proc_label(proc));
            weft_peer_lose(proc);
        } else {
            weft_peer_exit(proc);
        }
    }
    weft_launcher_report_dead();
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
    weft_member_show_life();
    weft_idle_check = weft_peers_look_for_dead;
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
