/* Locks in shared memory, whose waiters may sleep. Zeroed memory is a free lock. */
#ifndef OSC_SM_LOCKS_H
#define OSC_SM_LOCKS_H

#include <weft/osc.h>

/* Who to wake: a bit for each local rank, modulo 64. */
typedef _Atomic uint64_t sleepers;

void wake_all(sleepers *asleep);

static inline void wake(sleepers *asleep)
{
    atomic_signal_fence(memory_order_seq_cst); /* as for a doorbell, no real fence is needed */
    if (WEFT_UNLIKELY(atomic_load_explicit(asleep, memory_order_relaxed)))
        wake_all(asleep);
}

/* Held within one call. It keeps no queue: on a crowded node, every turn would then have to wait
   for the scheduler. */
typedef struct latch {
    _Alignas(WEFT_CACHE_LINE) atomic_bool held;
    sleepers asleep;
} latch;

static inline bool latch_try(latch *self)
{
    return !atomic_exchange_explicit(&self->held, true, memory_order_acquire);
}

/* `rank` is the one whose memory the latch guards. */
void latch_await(latch *self, const weft_osc *osc, int rank);

static inline void latch_take(latch *self, const weft_osc *osc, int rank)
{
    if (WEFT_UNLIKELY(!latch_try(self)))
        latch_await(self, osc, rank);
}

static inline void latch_drop(latch *self)
{
    atomic_store_explicit(&self->held, false, memory_order_release);
    wake(&self->asleep);
}

/* The lock of MPI_Win_lock, granted in the order of asking. Each counter has the exclusive turns in
   its low half, and the shared ones in its high half. */
typedef struct turnstile {
    _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t asked;
    _Atomic uint64_t finished;
    sleepers asleep;
} turnstile;

int sm_lock(weft_osc *osc, int rank, bool exclusive);
int sm_unlock(weft_osc *osc, int rank, bool exclusive);

#endif
