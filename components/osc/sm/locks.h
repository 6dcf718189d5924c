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

/* Held within one call. It is not fair: on an oversubscribed node, each hand-over would otherwise
   wait until the scheduler runs the next waiter. A waiter takes it over from a holder that has
   died. */
typedef struct mutex {
    _Alignas(WEFT_CACHE_LINE) atomic_int holder; /* its rank plus 1, or 0 */
    sleepers asleep;
} mutex;

/* `us` is our rank among the mutex's users. */
static inline bool mutex_trylock(mutex *self, int us)
{
    return atomic_compare_exchange_strong_explicit(&self->holder, &(int){0}, us + 1,
                                                   memory_order_acquire, memory_order_relaxed);
}

/* `users` is NULL for the ranks of our job. `rank` is the one whose memory the mutex protects. */
void mutex_wait(mutex *self, int us, const weft_group *users, const weft_osc *osc, int rank);

static inline void mutex_unlock(mutex *self)
{
    atomic_store_explicit(&self->holder, 0, memory_order_release);
    wake(&self->asleep);
}

/* The lock of MPI_Win_lock, granted in the order of asking. Each counter has the exclusive tickets
   in its low half, and the shared ones in its high half. */
typedef struct ticket_lock {
    _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t drawn;
    _Atomic uint64_t finished;
    sleepers asleep;
} ticket_lock;

/* What a rank has to do with one target's ticket lock. */
typedef enum ticket_state { NO_TICKET, WAITS, HOLDS } ticket_state;

int sm_lock(weft_osc *osc, int rank, bool exclusive);
int sm_unlock(weft_osc *osc, int rank, bool exclusive);

#endif
