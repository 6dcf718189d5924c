/* The slow half of the library's lock: the mutex, and moving the bias.

   The first thread to call MPI is the owner. When another thread of the program calls, there is no
   owner, and all use the mutex until one of them calls MPI at a high rate and becomes the next.
   Threads that all call at a high rate take turns as the owner, for a time slice each: passing the
   lock on at every call would move the library's data between their caches every time. */
#include "progress/lock.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <weft/util.h>

#include "progress/progress.h"
#include "progress/thread.h"
#include "util/clock.h"

enum { TRIES_BEFORE_BLOCKING = 100, YIELDS_FOR_AN_OFFER = 4 };

/* A revocation costs about as much as this many calls save by the bias. */
enum { CALLS_TO_EARN_BIAS = 256 };

static const int64_t HIGH_RATE_NS = WEFT_MICROSECOND; /* from call to call */
static const int64_t SLICE_NS = 100 * WEFT_MICROSECOND;
static const int64_t LOOK_PERIOD_NS = 10 * WEFT_MICROSECOND; /* each costs the owner cache misses */
static const int64_t NEXT_CALL_NS = 700; /* within which a busy owner is seen to call again */

_Thread_local weft_locker weft_this_thread;
atomic_int weft_lock_contenders;

static _Atomic int64_t slice_end;

/* The mutex guards these. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static weft_locker *owner, *first_thread;
static weft_locker others; /* its place stands for the threads that use the mutex */

/* The lock guards these. */
static bool is_shared;
static int sleeper = -1;

bool weft_lock_is_shared(void)
{
    return is_shared;
}

static void count_contender(int change)
{
    atomic_fetch_add_explicit(&weft_lock_contenders, change, memory_order_relaxed);
}

static void lock_mutex(void)
{
    if (pthread_mutex_trylock(&mutex) == 0)
        return;
    count_contender(1);
    int tries = TRIES_BEFORE_BLOCKING;
    while (tries > 0 && pthread_mutex_trylock(&mutex) != 0) {
        weft_relax();
        tries--;
    }
    if (tries == 0)
        pthread_mutex_lock(&mutex);
    count_contender(-1);
}

static bool change(_Atomic uint8_t *state, uint8_t from, uint8_t to)
{
    return atomic_compare_exchange_strong(state, &from, to);
}

static bool owner_has_bias(void)
{
    return owner && atomic_load(&owner->bias) == WEFT_BIAS_HELD;
}

static bool owner_is_inside(void)
{
    return atomic_load(&owner->bias) != WEFT_BIAS_NONE && atomic_load(&owner->place) == WEFT_INSIDE;
}

/* Spins for at most NEXT_CALL_NS, and tells whether the state kept its value all that time. */
static bool stays(_Atomic uint8_t *state, uint8_t value)
{
    for (int64_t end = weft_now() + NEXT_CALL_NS; atomic_load(state) == value; weft_relax())
        if (weft_now() > end)
            return true;
    return false;
}

/* From now on the owner's calls need the mutex, though it may still be inside one. Unless it
   acknowledges that, the system call stands in for the fence that it leaves out. */
static void revoke_bias(void)
{
    if (!change(&owner->bias, WEFT_BIAS_HELD, WEFT_BIAS_REVOKED) ||
        !stays(&owner->bias, WEFT_BIAS_REVOKED))
        return;
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0 &&
        (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0 ||
         syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0))
        weft_nap(WEFT_STORES_LAND_NS);
}

static bool owner_is_busy(void)
{
    return !change(&owner->place, WEFT_OUTSIDE, WEFT_SEEN_OUTSIDE) ||
           !stays(&owner->place, WEFT_SEEN_OUTSIDE);
}

/* Waits while the owner makes call after call, until its slice ends. Tells whether it did. */
static bool await_slice_end(void)
{
    bool has_waited = false;
    for (int64_t next_look = 0, now; (now = weft_now()) < atomic_load(&slice_end); weft_relax()) {
        if (now < next_look)
            continue;
        if (!owner_is_busy())
            return false;
        has_waited = true;
        next_look = now + LOOK_PERIOD_NS;
    }
    return has_waited;
}

/* With the mutex: gets the owner out of MPI. Tells whether the next slice is ours. */
static bool take_from_owner(void)
{
    count_contender(1);
    bool is_our_turn = await_slice_end();
    revoke_bias();
    while (owner_is_inside())
        weft_nap(10 * WEFT_MICROSECOND);
    count_contender(-1);
    return is_our_turn;
}

static _Thread_local struct {
    int calls;
    int64_t since;
} rate __attribute__((tls_model("initial-exec")));

static bool calls_at_high_rate(void)
{
    if (rate.calls++ == 0)
        rate.since = weft_now();
    if (rate.calls < CALLS_TO_EARN_BIAS)
        return false;
    rate.calls = 0;
    return weft_now() - rate.since < CALLS_TO_EARN_BIAS * HIGH_RATE_NS;
}

static void forget_thread(void *exiting)
{
    atomic_store(&weft_this_thread.bias, WEFT_BIAS_NONE);
    lock_mutex();
    if (owner == exiting)
        owner = NULL;
    pthread_mutex_unlock(&mutex);
}

/* Other threads read the owner's thread-local storage, so they must learn of its exit. */
static void become_owner(void)
{
    static pthread_key_t at_exit;
    static bool has_key;
    has_key = has_key || pthread_key_create(&at_exit, forget_thread) == 0;
    if (!has_key || pthread_setspecific(at_exit, &weft_this_thread) != 0)
        return;
    owner = &weft_this_thread;
    atomic_store(&slice_end, is_shared ? weft_now() + SLICE_NS : 0);
}

/* An owner's calls leave without a look at `sleeper`, so none is chosen while a thread sleeps. */
static void choose_owner(bool is_our_turn)
{
    first_thread = first_thread ? first_thread : &weft_this_thread;
    is_shared |= first_thread != &weft_this_thread;
    owner = NULL;
    if (!is_shared || ((is_our_turn || calls_at_high_rate()) && sleeper < 0))
        become_owner();
}

void weft_enter_slowly(void)
{
    weft_locker *self = &weft_this_thread;
    weft_leave_biased();
    atomic_store_explicit(&self->bias, WEFT_BIAS_NONE, memory_order_release);
    lock_mutex();
    bool is_our_turn = owner_has_bias() && owner != self && take_from_owner();
    if (!weft_in_background) {
        if (owner != self)
            choose_owner(is_our_turn);
        atomic_store_explicit(&others.place, WEFT_OUTSIDE, memory_order_relaxed);
        weft_thread_note_return();
    }
    if (owner != self) {
        self->on_leave |= WEFT_HOLDS_MUTEX;
        return;
    }
    atomic_store(&self->place, WEFT_INSIDE);
    atomic_store(&self->bias, WEFT_BIAS_HELD);
    pthread_mutex_unlock(&mutex);
}

uint8_t weft_lock_look_at_program(void)
{
    if (pthread_mutex_trylock(&mutex) != 0)
        return WEFT_INSIDE;
    uint8_t place = WEFT_OUTSIDE;
    atomic_compare_exchange_strong(&(owner ? owner : &others)->place, &place, WEFT_SEEN_OUTSIDE);
    pthread_mutex_unlock(&mutex);
    return place;
}

bool weft_lock_try_borrow(void)
{
    if (pthread_mutex_trylock(&mutex) != 0)
        return false;
    if (owner_has_bias()) {
        revoke_bias();
        if (owner_is_inside() && change(&owner->bias, WEFT_BIAS_REVOKED, WEFT_BIAS_HELD)) {
            pthread_mutex_unlock(&mutex);
            return false;
        }
    }
    weft_this_thread.on_leave |= WEFT_HOLDS_MUTEX;
    return true;
}

static void release(void)
{
    if (weft_this_thread.on_leave & WEFT_HOLDS_MUTEX) {
        weft_this_thread.on_leave &= ~WEFT_HOLDS_MUTEX;
        pthread_mutex_unlock(&mutex);
    } else {
        weft_leave_biased();
    }
}

void weft_leave_slowly(void)
{
    if (weft_this_thread.on_leave & WEFT_WAKES_THREAD)
        weft_thread_wake_if_needed();
    int wake = sleeper;
    sleeper = -1;
    release();
    if (wake >= 0)
        eventfd_write(wake, 1);
}

static void give_up_bias(void)
{
    atomic_store_explicit(&weft_this_thread.bias, WEFT_BIAS_NONE, memory_order_release);
    atomic_store_explicit(&slice_end, 0, memory_order_relaxed);
}

void weft_leave_to_wait(void)
{
    bool has_company = is_shared || weft_lock_is_wanted();
    weft_leave();
    if (has_company)
        give_up_bias();
}

void weft_lock_give_way(void)
{
    weft_leave_to_wait();
    /* A mutex is not fair: without this pause we would have it back before anyone woke. */
    for (int turn = 0; turn < YIELDS_FOR_AN_OFFER && weft_lock_is_wanted(); turn++)
        sched_yield();
    weft_enter();
}

void weft_leave_to_sleep(int wake)
{
    bool has_company = is_shared;
    sleeper = wake;
    release();
    if (has_company)
        give_up_bias();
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
