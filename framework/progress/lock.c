/* The slow half of the library's lock: the mutex, and suspending or ending the bias. */
#include "progress/lock.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "progress/progress.h"
#include "progress/thread.h"
#include "util/clock.h"

enum { TRIES_BEFORE_BLOCKING = 100, YIELDS_FOR_AN_OFFER = 4 };

weft_bias weft_lock_bias;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int contenders;
static void *first_thread; /* of the program */
static bool is_shared;
static int sleeper = -1;

bool weft_lock_is_shared(void)
{
    return is_shared;
}

bool weft_lock_is_wanted(void)
{
    return atomic_load_explicit(&contenders, memory_order_relaxed) > 0;
}

static bool is_inside(void)
{
    return atomic_load_explicit(&weft_lock_bias.place, memory_order_acquire) == WEFT_INSIDE;
}

/* From now on the first thread's calls need the mutex, though it may still be inside one. The
   system call stands in for the fence that it leaves out. */
static void suspend_bias(void)
{
    if (!atomic_exchange(&weft_lock_bias.thread, NULL))
        return;
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0 &&
        (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0 ||
         syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0))
        weft_nap(WEFT_STORES_LAND_NS);
}

static void lock_mutex(void)
{
    if (pthread_mutex_trylock(&mutex) == 0)
        return;
    atomic_fetch_add_explicit(&contenders, 1, memory_order_relaxed);
    int tries = TRIES_BEFORE_BLOCKING;
    while (tries > 0 && pthread_mutex_trylock(&mutex) != 0) {
        weft_relax();
        tries--;
    }
    if (tries == 0)
        pthread_mutex_lock(&mutex);
    atomic_fetch_sub_explicit(&contenders, 1, memory_order_relaxed);
}

bool weft_lock_try_borrow(void)
{
    if (pthread_mutex_trylock(&mutex) != 0)
        return false;
    bool had_bias = atomic_load(&weft_lock_bias.thread) != NULL;
    suspend_bias();
    if (had_bias && is_inside()) {
        atomic_store(&weft_lock_bias.thread, first_thread);
        pthread_mutex_unlock(&mutex);
        return false;
    }
    weft_lock_bias.on_leave |= WEFT_HOLDS_MUTEX;
    return true;
}

/* A thread that waits for the first one to leave holds the mutex, and that one offers the lock. */
void weft_enter_slowly(void)
{
    void *self = __builtin_thread_pointer();
    lock_mutex();
    if (!weft_in_background) {
        first_thread = first_thread ? first_thread : self;
        is_shared |= self != first_thread;
    }
    if (is_shared || weft_in_background) {
        bool had_bias = atomic_load(&weft_lock_bias.thread) != NULL;
        suspend_bias();
        while (had_bias && is_inside())
            weft_nap(10 * WEFT_MICROSECOND);
        weft_lock_bias.on_leave |= WEFT_HOLDS_MUTEX;
    } else {
        atomic_store(&weft_lock_bias.place, WEFT_INSIDE);
        atomic_store(&weft_lock_bias.thread, self);
    }
    if (weft_in_background)
        return;
    if (is_shared)
        atomic_store_explicit(&weft_lock_bias.place, WEFT_OUTSIDE, memory_order_relaxed);
    weft_thread_note_return();
    if (!is_shared)
        pthread_mutex_unlock(&mutex);
}

static void release(void)
{
    if (weft_lock_bias.on_leave & WEFT_HOLDS_MUTEX) {
        weft_lock_bias.on_leave &= ~WEFT_HOLDS_MUTEX;
        pthread_mutex_unlock(&mutex);
    } else {
        weft_leave_biased();
    }
}

void weft_leave_slowly(void)
{
    if (weft_lock_bias.on_leave & WEFT_WAKES_THREAD)
        weft_thread_wake_if_needed();
    int wake = sleeper;
    sleeper = -1;
    release();
    if (wake >= 0)
        eventfd_write(wake, 1);
}

void weft_lock_offer_shared(void)
{
    if (weft_lock_bias.on_leave & WEFT_HOLDS_MUTEX && !weft_lock_is_wanted())
        return;
    weft_leave();
    /* A mutex is not fair: without this pause we would have it back before anyone woke. */
    for (int turn = 0; turn < YIELDS_FOR_AN_OFFER && weft_lock_is_wanted(); turn++)
        sched_yield();
    weft_enter();
}

void weft_leave_to_sleep(int wake)
{
    sleeper = wake;
    release();
}

void weft_enter_from_sleep(void)
{
    weft_enter();
    sleeper = -1;
}

void weft_unlock(void)
{
    weft_leave();
}

void weft_lock(void)
{
    weft_enter();
}
