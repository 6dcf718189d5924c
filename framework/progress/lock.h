/* The library's one lock. It is biased: one thread, the owner, takes it with plain stores, and any
   other thread takes a mutex and then revokes the bias. So every thread level is safe, and a
   program pays for threads only while it uses them. lock.c says who becomes the owner. */
#ifndef WEFT_PROGRESS_LOCK_H
#define WEFT_PROGRESS_LOCK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <weft/error.h>

/* Where a thread is. Every call overwrites WEFT_SEEN_OUTSIDE, which another thread has set. */
enum { WEFT_OUTSIDE, WEFT_INSIDE, WEFT_SEEN_OUTSIDE };

/* A thread acknowledges WEFT_BIAS_REVOKED by storing WEFT_BIAS_NONE, once it is outside. */
enum { WEFT_BIAS_NONE, WEFT_BIAS_HELD, WEFT_BIAS_REVOKED };

/* Why leaving takes more than a store. */
enum { WEFT_HOLDS_MUTEX = 1, WEFT_WAKES_THREAD = 2 };

typedef struct weft_locker {
    _Atomic uint8_t place, bias;
    uint8_t on_leave;
} weft_locker;

extern _Thread_local weft_locker weft_this_thread __attribute__((tls_model("initial-exec")));

extern atomic_int weft_lock_contenders;

/* Whether two threads of the program have called MPI. */
bool weft_lock_is_shared(void);

static inline bool weft_lock_is_wanted(void)
{
    return atomic_load_explicit(&weft_lock_contenders, memory_order_relaxed) > 0;
}

void weft_lock_give_way(void);

/* Lets the other threads that want the lock have it first. */
static inline void weft_lock_offer(void)
{
    if (WEFT_UNLIKELY(weft_lock_is_wanted()))
        weft_lock_give_way();
}

/* As weft_leave, for a thread that is about to block: another can enter without a system call. */
void weft_leave_to_wait(void);

/* These go around the sleep of the thread that polls. Another thread may change what it waits
   for, so the first to leave meanwhile writes to the eventfd `wake`. */
void weft_leave_to_sleep(int wake);
void weft_enter_from_sleep(void);

/* For the progress thread: gives the program's place, and turns WEFT_OUTSIDE into
   WEFT_SEEN_OUTSIDE. */
uint8_t weft_lock_look_at_program(void);

/* For the progress thread: takes the lock unless the program is inside MPI. The owner's next call
   takes the bias back. */
bool weft_lock_try_borrow(void);

void weft_enter_slowly(void);
void weft_leave_slowly(void);

static inline void weft_leave_biased(void)
{
    atomic_store_explicit(&weft_this_thread.place, WEFT_OUTSIDE, memory_order_release);
}

/* Takes the lock if that needs no call. After a failure, the caller calls weft_leave_biased. */
static inline bool weft_try_enter(void)
{
    atomic_store_explicit(&weft_this_thread.place, WEFT_INSIDE, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst); /* the revoking thread supplies the real one */
    return WEFT_LIKELY(atomic_load_explicit(&weft_this_thread.bias, memory_order_acquire) ==
                       WEFT_BIAS_HELD);
}

static inline void weft_enter(void)
{
    if (WEFT_UNLIKELY(!weft_try_enter()))
        weft_enter_slowly();
}

static inline void weft_leave(void)
{
    if (WEFT_LIKELY(!weft_this_thread.on_leave))
        weft_leave_biased();
    else
        weft_leave_slowly();
}

#endif
