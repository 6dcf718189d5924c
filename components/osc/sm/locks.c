/* Waiting for a mutex, and the ticket lock. */
#include "sm.h"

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
    ticket_lock *ticket_lock;
    uint64_t earlier; /* the tickets that were drawn before ours */
    bool exclusive;
} lock_request;

static bool took_mutex(void *subject)
{
    mutex *wanted = ((lock_request *)subject)->mutex;
    register_if_sleeping(&wanted->asleep);
    return !atomic_load(&wanted->held) && mutex_trylock(wanted);
}

static void describe_mutex(void *subject, weft_report *report)
{
    const lock_request *ours = subject;
    weft_osc_report(ours->osc, report, -1, "the end of another access to", ours->rank);
}

void mutex_wait(mutex *self, const weft_osc *osc, int rank)
{
    static const weft_condition taken = {took_mutex, describe_mutex};
    weft_wait(&taken, &(lock_request){.osc = osc, .rank = rank, .mutex = self});
}

static atomic_bool *holding(const weft_osc *osc, int holder, int rank)
{
    const window *win = osc->state;
    return &win->holding[(size_t)holder * win->row_bytes + (size_t)rank];
}

static bool is_our_turn(void *subject)
{
    const lock_request *ours = subject;
    register_if_sleeping(&ours->ticket_lock->asleep);
    uint64_t finished = atomic_load(&ours->ticket_lock->finished);
    return ours->exclusive ? finished == ours->earlier
                           : (uint32_t)finished == (uint32_t)ours->earlier;
}

static void describe_turn(void *subject, weft_report *report)
{
    const lock_request *ours = subject;
    int holder = ours->osc->comm->size - 1;
    while (holder >= 0 && !atomic_load(holding(ours->osc, holder, ours->rank)))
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
    static const weft_condition granted = {is_our_turn, describe_turn};
    ticket_lock *lock = &((window *)osc->state)->rank_locks[rank].epochs;
    lock_request ours = {.osc = osc,
                         .rank = rank,
                         .ticket_lock = lock,
                         .earlier = atomic_fetch_add(&lock->drawn, one_ticket(exclusive)),
                         .exclusive = exclusive};
    weft_wait(&granted, &ours);
    atomic_store_explicit(holding(osc, osc->comm->rank, rank), true, memory_order_relaxed);
    return WEFT_SUCCESS;
}

int sm_unlock(weft_osc *osc, int rank, bool exclusive)
{
    ticket_lock *lock = &((window *)osc->state)->rank_locks[rank].epochs;
    atomic_store_explicit(holding(osc, osc->comm->rank, rank), false, memory_order_relaxed);
    atomic_fetch_add(&lock->finished, one_ticket(exclusive));
    wake(&lock->asleep);
    return WEFT_SUCCESS;
}
