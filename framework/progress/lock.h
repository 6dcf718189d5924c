/* The library's one lock. It is biased: the first thread to call MPI takes it with plain stores,
   until a second thread arrives and turns it into a mutex for good. So every thread level is safe,
   and a program pays for threads only once it uses them. */
#ifndef WEFT_PROGRESS_LOCK_H
#define WEFT_PROGRESS_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <weft/error.h>

typedef struct weft_bias {
    void *_Atomic thread; /* the favoured thread; NULL before the first and after the second */
    atomic_bool inside;   /* written by that thread alone */
    bool mutex_held;      /* how the present holder got in */
} weft_bias;

extern weft_bias weft_lock_bias;

void weft_lock_offer_shared(void);

/* Lets the other threads that want the lock have it first. */
static inline void weft_lock_offer(void)
{
    if (WEFT_UNLIKELY(!atomic_load_explicit(&weft_lock_bias.thread, memory_order_relaxed)))
        weft_lock_offer_shared();
}

/* These go around the sleep of the thread that polls. Another thread may change what it waits
   for, so the first to leave meanwhile writes to the eventfd `wake`. */
void weft_leave_to_sleep(int wake);
void weft_enter_from_sleep(void);

void weft_enter_shared(void);
void weft_leave_shared(void);

static inline void weft_leave_biased(void)
{
    atomic_store_explicit(&weft_lock_bias.inside, false, memory_order_release);
}

/* Takes the lock if that needs no call. */
static inline bool weft_try_enter(void)
{
    weft_bias *bias = &weft_lock_bias;
    void *self = __builtin_thread_pointer();
    if (WEFT_LIKELY(atomic_load_explicit(&bias->thread, memory_order_relaxed) == self)) {
        atomic_store_explicit(&bias->inside, true, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst); /* the second thread supplies the real one */
        if (WEFT_LIKELY(atomic_load_explicit(&bias->thread, memory_order_relaxed) == self))
            return true;
        weft_leave_biased();
    }
    return false;
}

static inline void weft_enter(void)
{
    if (WEFT_UNLIKELY(!weft_try_enter()))
        weft_enter_shared();
}

static inline void weft_leave(void)
{
    if (WEFT_LIKELY(!weft_lock_bias.mutex_held))
        weft_leave_biased();
    else
        weft_leave_shared();
}

#endif
