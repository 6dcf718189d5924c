/* Channels to the processes of other jobs in our family: parents, children and their like. Each
   pair has an area of its own, and every process has a second wake set for these senders. Nothing
   here is allocated or polled until we meet such a process. */
#include <stdlib.h>
#include <sys/mman.h>
#include <weft/peer.h>

#include "sm.h"

static weft_local_ranks family;
static int member_count;
static char *wake_sets;
static wake_set *our_wake_set;
static endpoint **relatives; /* by local rank, counted from family.first */
static bool must_retry;

static wake_set *family_wake_set(int local_rank)
{
    size_t index = (size_t)(local_rank - family.first);
    return (wake_set *)(wake_sets + index * wake_set_bytes_for(member_count));
}

/* The two jobs may have rings of different sizes, and the pair takes the smaller. */
static int map_channels(endpoint *other)
{
    const uint32_t *theirs = weft_card_address(other->proc, "sm", NULL);
    if (other->out.shared || !theirs)
        return theirs ? WEFT_SUCCESS : WEFT_DECLINED;
    uint32_t ring_bytes = (uint32_t)weft_min(job_ring_bytes, *theirs);
    size_t bytes = channel_bytes_for(ring_bytes);
    void *memory;
    WEFT_TRY(weft_family_pair_area(other->local_rank, 2 * bytes, &memory));
    char *channels[] = {memory, (char *)memory + bytes};
    bool is_lower = weft_our_job->local_rank < other->local_rank;
    endpoint_set_channels(other, channels[is_lower], channels[!is_lower], ring_bytes);
    return WEFT_SUCCESS;
}

int relative_connect(int local_rank, endpoint **connected)
{
    *connected = relatives[local_rank - family.first];
    return map_channels(*connected);
}

/* A bit may be left from a process that has ended. If the channels cannot be mapped now, the bit is
   set again. */
static bool add_sender(int index)
{
    int result = relatives[index] ? map_channels(relatives[index]) : WEFT_DECLINED;
    if (result == WEFT_SUCCESS) {
        poll_start(relatives[index]);
    } else if (result != WEFT_DECLINED) {
        atomic_fetch_or(&our_wake_set->senders[index / 64], UINT64_C(1) << index % 64);
        atomic_store(&our_wake_set->any, true);
        must_retry = true;
    }
    return result == WEFT_SUCCESS;
}

static __attribute__((noinline)) bool add_new_senders(void)
{
    bool added = must_retry = false;
    atomic_store(&our_wake_set->any, false);
    for (int word = 0; word * 64 < member_count; word++)
        for (uint64_t bits = atomic_exchange(&our_wake_set->senders[word], 0); bits;
             bits &= bits - 1)
            added |= add_sender(word * 64 + __builtin_ctzll(bits));
    return added;
}

static bool poll_relatives(void)
{
    bool added = WEFT_UNLIKELY(atomic_load_explicit(&our_wake_set->any, memory_order_relaxed)) &&
                 add_new_senders();
    /* The core polls the channels, unless we are our job's only rank on this node. */
    return (weft_our_job->local_size == 1 && sm_poll()) || added;
}

static int arm(void)
{
    if (must_retry)
        return WEFT_ARM_POLL_ME;
    return weft_our_job->local_size == 1 ? sm_arm() : WEFT_ARM_DOORBELL;
}

static bool is_settled(void)
{
    return true; /* the core counts the packets */
}

static int start(void)
{
    static weft_source source = {.poll = poll_relatives, .arm = arm, .settled = is_settled};
    family = weft_family_ranks();
    member_count = family.nobody - family.first;
    void *memory = wake_sets;
    if (!memory)
        WEFT_TRY(weft_family_area(
            "btl_sm relatives", (size_t)member_count * wake_set_bytes_for(member_count), &memory));
    wake_sets = memory;
    our_wake_set = family_wake_set(weft_our_job->local_rank);
    WEFT_TRY(poll_reserve(member_count));
    if (!(relatives = calloc((size_t)member_count, sizeof(endpoint *))))
        return weft_out_of_memory();
    weft_source_add(&source);
    return WEFT_SUCCESS;
}

static int on_met(weft_peer *peer, int local_rank, void *context)
{
    (void)context;
    if (!relatives)
        WEFT_TRY(start());
    endpoint **place = &relatives[local_rank - family.first];
    if (!*place && !(*place = malloc(sizeof **place)))
        return weft_out_of_memory();
    **place = (endpoint){.local_rank = local_rank,
                         .proc = peer->link.peer,
                         .wake_set = family_wake_set(local_rank),
                         .our_bit = weft_our_job->local_rank - family.first};
    return WEFT_SUCCESS;
}

/* Another process may get the peer's local rank and memory. The layer above can still use the link,
   so that now leads to nobody, through a channel without slots. */
static void on_ended(weft_peer *peer, void *context)
{
    static channel closed;
    (void)context;
    int local_rank;
    if (!relatives || peer->link.peer < weft_our_job->size ||
        !weft_proc_in_family(peer->link.peer, &local_rank))
        return;
    endpoint *other = relatives[local_rank - family.first];
    relatives[local_rank - family.first] = NULL;
    if (other && other->out.shared) {
        poll_stop(other);
        munmap(other->out.shared < other->in.shared ? other->out.shared : other->in.shared,
               2 * channel_bytes_for(other->out.ring_bytes));
        other->local_rank = family.nobody;
        endpoint_set_channels(other, &closed, &closed, other->out.ring_bytes);
        other->packet_limit = other->out.slot_count = 0;
    }
    if (other != peer->link.state)
        free(other);
}

void relatives_open(void)
{
    static weft_peer_listener listener = {.relative_met = on_met, .ended = on_ended};
    weft_peers_listen(&listener);
}
