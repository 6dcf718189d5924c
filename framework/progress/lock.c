/* The slow half of the library's lock: ending the bias, and the mutex that follows. */
#include "progress/lock.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <weft/wait.h>

#include "util/clock.h"

enum { TRIES_BEFORE_BLOCKING = 100, YIELDS_FOR_AN_OFFER = 4 };

weft_bias weft_lock_bias;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int contenders;
static bool bias_ended;
static int sleeper = -1;

/* Stands in for the fence that the favoured thread leaves out. */
static void fence_all_threads(void)
{
    if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) != 0 ||
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0) != 0)
        weft_nap(WEFT_STORES_LAND_NS);
}

static void end_bias(void)
{
    bias_ended = true;
    atomic_store(&weft_lock_bias.thread, NULL);
    fence_all_threads();
    while (atomic_load_explicit(&weft_lock_bias.inside, memory_order_acquire))
        weft_nap(10 * WEFT_MICROSECOND);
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

void weft_enter_shared(void)
{
    lock_mutex();
    if (!bias_ended && !atomic_load(&weft_lock_bias.thread)) {
        atomic_store(&weft_lock_bias.thread, __builtin_thread_pointer());
        atomic_store(&weft_lock_bias.inside, true);
        pthread_mutex_unlock(&mutex);
        return;
    }
    if (!bias_ended)
        end_bias();
    weft_lock_bias.mutex_held = true;
}

void weft_leave_shared(void)
{
    int wake = sleeper;
    sleeper = -1;
    pthread_mutex_unlock(&mutex);
    if (wake >= 0)
        eventfd_write(wake, 1);
}

void weft_lock_offer_shared(void)
{
    if (weft_lock_bias.mutex_held && !atomic_load_explicit(&contenders, memory_order_relaxed))
        return;
    weft_leave();
    /* A mutex is not fair: without this pause we would have it back before anyone woke. */
    for (int turn = 0; turn < YIELDS_FOR_AN_OFFER && atomic_load(&contenders) > 0; turn++)
        sched_yield();
    weft_enter();
}

void weft_leave_to_sleep(int wake)
{
    sleeper = wake;
    if (weft_lock_bias.mutex_held)
        pthread_mutex_unlock(&mutex);
    else
        weft_leave();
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
