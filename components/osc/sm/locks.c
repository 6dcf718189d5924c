/* Waiting for a latch, and the fair lock. */
#include "sm.h"

enum { SLEEPER_BITS = 64 };

void wake_all(sleepers *asleep)
{
    for (uint64_t bits = atomic_exchange(asleep, 0); bits; bits &= bits - 1)
        for (int who = __builtin_ctzll(bits); who < weft_our_job->local_size; who += SLEEPER_BITS)
            weft_doorbell_ring(who);
}

/* Comes before each look at a lock. A waiter that only spins costs the holder nothing. */
static void enlist_if_sleepy(sleepers *asleep)
{
    int us = weft_our_job->local_rank;
    if (atomic_load_explicit(&weft_doorbells[us].asleep, memory_order_relaxed))
        atomic_fetch_or(asleep, UINT64_C(1) << us % SLEEPER_BITS);
}

typedef struct claim {
    const weft_osc *osc;
    int rank;
    latch *latch;
    turnstile *turnstile;
    uint64_t earlier; /* the turns that were asked for before ours */
    bool exclusive;
} claim;

static bool took_latch(void *subject)
{
    latch *wanted = ((claim *)subject)->latch;
    enlist_if_sleepy(&wanted->asleep);
    return !atomic_load(&wanted->held) && latch_try(wanted);
}

static void describe_latch(void *subject, weft_report *report)
{
    const claim *ours = subject;
    weft_osc_report(ours->osc, report, -1, "the end of another access to", ours->rank);
}

void latch_await(latch *self, const weft_osc *osc, int rank)
{
    static const weft_condition taken = {took_latch, describe_latch};
    weft_wait(&taken, &(claim){.osc = osc, .rank = rank, .latch = self});
}

static atomic_bool *holding(const weft_osc *osc, int holder, int rank)
{
    const window *win = osc->state;
    return &win->holding[(size_t)holder * win->row_bytes + (size_t)rank];
}

static bool is_our_turn(void *subject)
{
    const claim *ours = subject;
    enlist_if_sleepy(&ours->turnstile->asleep);
    uint64_t finished = atomic_load(&ours->turnstile->finished);
    return ours->exclusive ? finished == ours->earlier
                           : (uint32_t)finished == (uint32_t)ours->earlier;
}

static void describe_turn(void *subject, weft_report *report)
{
    const claim *ours = subject;
    int holder = ours->osc->comm->size - 1;
    while (holder >= 0 && !atomic_load(holding(ours->osc, holder, ours->rank)))
        holder--;
    weft_osc_report(ours->osc, report, holder,
                    ours->exclusive ? "the exclusive lock on" : "a shared lock on", ours->rank);
}

static uint64_t one_turn(bool exclusive)
{
    return exclusive ? 1 : UINT64_C(1) << 32;
}

int sm_lock(weft_osc *osc, int rank, bool exclusive)
{
    static const weft_condition granted = {is_our_turn, describe_turn};
    turnstile *lock = &((window *)osc->state)->guards[rank].epochs;
    claim ours = {.osc = osc,
                  .rank = rank,
                  .turnstile = lock,
                  .earlier = atomic_fetch_add(&lock->asked, one_turn(exclusive)),
                  .exclusive = exclusive};
    weft_wait(&granted, &ours);
    atomic_store_explicit(holding(osc, osc->comm->rank, rank), true, memory_order_relaxed);
    return WEFT_SUCCESS;
}

int sm_unlock(weft_osc *osc, int rank, bool exclusive)
{
    turnstile *lock = &((window *)osc->state)->guards[rank].epochs;
    atomic_store_explicit(holding(osc, osc->comm->rank, rank), false, memory_order_relaxed);
    atomic_fetch_add(&lock->finished, one_turn(exclusive));
    wake(&lock->asleep);
    return WEFT_SUCCESS;
}
