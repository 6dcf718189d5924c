/* The library's one lock. It is biased: the first thread to call MPI takes it with plain stores,
   until a second thread of the program arrives and turns it into a mutex for good. So every thread
   level is safe, and a program pays for threads only once it uses them.

   The progress thread only borrows the lock. The program's next call takes the bias back. */
#ifndef WEFT_PROGRESS_LOCK_H
#define WEFT_PROGRESS_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <weft/error.h>

/* Where the program is. Every call overwrites WEFT_SEEN_OUTSIDE, which the progress thread sets. */
enum { WEFT_OUTSIDE, WEFT_INSIDE, WEFT_SEEN_OUTSIDE };

/* Why leaving takes more than a store. */
enum { WEFT_HOLDS_MUTEX = 1, WEFT_WAKES_THREAD = 2 };

typedef struct weft_bias {
    void *_Atomic thread; /* that has the bias; NULL once the lock is a mutex */
    _Atomic uint8_t place;
    uint8_t on_leave;
} weft_bias;

extern weft_bias weft_lock_bias;

/* Whether two threads of the program have called MPI. */
bool weft_lock_is_shared(void);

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

/* For the progress thread: takes the lock unless the program is inside MPI. */
bool weft_lock_try_borrow(void);

/* Whether a thread of the program is waiting for the lock. */
bool weft_lock_is_wanted(void);

void weft_enter_slowly(void);
void weft_leave_slowly(void);

static inline void weft_leave_biased(void)
{
    atomic_store_explicit(&weft_lock_bias.place, WEFT_OUTSIDE, memory_order_release);
}

/* Takes the lock if that needs no call. */
static inline bool weft_try_enter(void)
{
    weft_bias *bias = &weft_lock_bias;
    void *self = __builtin_thread_pointer();
    if (WEFT_LIKELY(atomic_load_explicit(&bias->thread, memory_order_relaxed) == self)) {
        atomic_store_explicit(&bias->place, WEFT_INSIDE, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst); /* the other thread supplies the real one */
        if (WEFT_LIKELY(atomic_load_explicit(&bias->thread, memory_order_relaxed) == self))
            return true;
        weft_leave_biased();
    }
    return false;
}

static inline void weft_enter(void)
{
    if (WEFT_UNLIKELY(!weft_try_enter()))
        weft_enter_slowly();
}

static inline void weft_leave(void)
{
    if (WEFT_LIKELY(!weft_lock_bias.on_leave))
        weft_leave_biased();
    else
        weft_leave_slowly();
}

#endif
