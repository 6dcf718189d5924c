/* Waiting for a mutex, and the ticket lock. */
#include "sm.h"

#include <weft/peer.h>

enum { SLEEPER_BITS = 64 };

/* Bits are counted from the family's first local rank, on which all its jobs agree. */
void wake_all(sleepers *asleep)
{
    weft_local_ranks family = weft_family_ranks();
    for (uint64_t bits = atomic_exchange(asleep, 0); bits; bits &= bits - 1)
        for (int who = family.first + __builtin_ctzll(bits); who < family.end; who += SLEEPER_BITS)
            weft_doorbell_ring(who);
}

/* Precedes each test of a lock. A waiter that only spins costs the holder nothing. */
static void register_if_sleeping(sleepers *asleep)
{
    int us = weft_our_job->local_rank;
    if (atomic_load_explicit(&weft_doorbells[us].asleep, memory_order_relaxed))
        atomic_fetch_or(asleep, UINT64_C(1) << (us - weft_family_ranks().first) % SLEEPER_BITS);
}

typedef struct lock_request {
    const weft_osc *osc;
    int rank;
    mutex *mutex;
    int us;
    const weft_group *users;
    ticket_lock *ticket_lock;
    uint64_t earlier; /* the tickets that were drawn before ours */
    bool exclusive;
} lock_request;

static bool took_mutex(void *subject)
{
    const lock_request *ours = subject;
    register_if_sleeping(&ours->mutex->asleep);
    int holder = atomic_load(&ours->mutex->holder);
    if (holder &&
        !weft_local_peer_check(ours->users ? weft_group_proc(ours->users, holder - 1) : holder - 1))
        return false;
    return atomic_compare_exchange_strong(&ours->mutex->holder, &holder, ours->us + 1);
}

static void describe_mutex(void *subject, weft_report *report)
{
    const lock_request *ours = subject;
    weft_osc_report(ours->osc, report, -1, "the end of another access to", ours->rank);
}

void mutex_wait(mutex *self, int us, const weft_group *users, const weft_osc *osc, int rank)
{
    static const weft_condition taken = {took_mutex, describe_mutex};
    weft_wait(&taken,
              &(lock_request){.osc = osc, .rank = rank, .mutex = self, .us = us, .users = users});
}

static _Atomic uint8_t *ticket_of(const weft_osc *osc, int origin, int rank)
{
    const window *win = osc->state;
    return &win->tickets[(size_t)origin * win->row_bytes + (size_t)rank];
}

static void set_ticket(const weft_osc *osc, int rank, ticket_state state)
{
    atomic_store_explicit(ticket_of(osc, osc->comm->rank, rank), state, memory_order_release);
}

/* Fails if a rank has died with a ticket, which it will never finish. */
static int check_tickets(const weft_osc *osc, int rank)
{
    for (int origin = 0; weft_peers.lost_count && origin < osc->comm->size; origin++)
        if (atomic_load(ticket_of(osc, origin, rank)) != NO_TICKET)
            WEFT_TRY(weft_local_peer_check(weft_group_proc(osc->comm->group, origin)));
    return WEFT_SUCCESS;
}

static bool is_our_turn(const lock_request *ours)
{
    uint64_t finished = atomic_load(&ours->ticket_lock->finished);
    return ours->exclusive ? finished == ours->earlier
                           : (uint32_t)finished == (uint32_t)ours->earlier;
}

static bool is_decided(void *subject)
{
    const lock_request *ours = subject;
    register_if_sleeping(&ours->ticket_lock->asleep);
    return is_our_turn(ours) || check_tickets(ours->osc, ours->rank) != WEFT_SUCCESS;
}

static void describe_turn(void *subject, weft_report *report)
{
    const lock_request *ours = subject;
    int holder = ours->osc->comm->size - 1;
    while (holder >= 0 && atomic_load(ticket_of(ours->osc, holder, ours->rank)) != HOLDS)
        holder--;
    weft_osc_report(ours->osc, report, holder,
                    ours->exclusive ? "the exclusive lock on" : "a shared lock on", ours->rank);
}

static uint64_t one_ticket(bool exclusive)
{
    return exclusive ? 1 : UINT64_C(1) << 32;
}

int sm_lock(weft_osc *osc, int rank, bool exclusive)
{
    static const weft_condition decided = {is_decided, describe_turn};
    set_ticket(osc, rank, WAITS);
    ticket_lock *lock = &((window *)osc->state)->rank_locks[rank].epochs;
    lock_request ours = {.osc = osc,
                         .rank = rank,
                         .ticket_lock = lock,
                         .earlier = atomic_fetch_add(&lock->drawn, one_ticket(exclusive)),
                         .exclusive = exclusive};
    weft_wait(&decided, &ours);
    /* Our ticket stays unfinished, and those behind it fail for the same dead rank. */
    if (WEFT_UNLIKELY(weft_peers.lost_count) && !is_our_turn(&ours))
        return check_tickets(osc, rank);
    set_ticket(osc, rank, HOLDS);
    return WEFT_SUCCESS;
}

int sm_unlock(weft_osc *osc, int rank, bool exclusive)
{
    ticket_lock *lock = &((window *)osc->state)->rank_locks[rank].epochs;
    atomic_fetch_add(&lock->finished, one_ticket(exclusive));
    set_ticket(osc, rank, NO_TICKET);
    wake(&lock->asleep);
    return WEFT_SUCCESS;
}
