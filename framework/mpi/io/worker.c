/* The worker threads, and the source through which their results come back. */
#include "mpi/io/worker.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <weft/descriptor.h>

#include "progress/progress.h"

enum { MOST_WORKERS = 4 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the next two lines */
static weft_errand *queued, **end_of_queue = &queued;
static int workers;

static weft_errand *_Atomic finished;
static int alarm_descriptor = -1;
static int outstanding; /* under the library's lock */

static weft_errand *take_or_retire(void)
{
    pthread_mutex_lock(&mutex);
    weft_errand *errand = queued;
    if (!errand)
        workers--;
    else if (!(queued = errand->next))
        end_of_queue = &queued;
    pthread_mutex_unlock(&mutex);
    return errand;
}

static void *work(void *first)
{
    prctl(PR_SET_NAME, WEFT_THREAD_NAME);
    for (weft_errand *errand = first; errand;) {
        bool alone = errand->waits;
        errand->run(errand);
        errand->next = atomic_load(&finished);
        while (!atomic_compare_exchange_weak(&finished, &errand->next, errand)) {
        }
        eventfd_write(alarm_descriptor, 1);
        errand = alone ? NULL : take_or_retire();
    }
    return NULL;
}

static bool collect(void);

/* The poll that follows sees whatever rang before. */
static int arm(void)
{
    eventfd_read(alarm_descriptor, &(eventfd_t){0});
    return alarm_descriptor;
}

static bool is_settled(void)
{
    return outstanding == 0;
}

static weft_source source = {.poll = collect, .arm = arm, .settled = is_settled};

static bool collect(void)
{
    if (!atomic_load(&finished))
        return false;
    for (weft_errand *errand = atomic_exchange(&finished, NULL); errand; errand = errand->next) {
        weft_defer_background(&errand->finish);
        outstanding--;
    }
    if (outstanding == 0)
        weft_source_remove(&source);
    return true;
}

/* The program's signals are for its own threads. */
static bool spawn(weft_errand *errand)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, work, errand) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

static bool hand_to_a_worker(weft_errand *errand)
{
    pthread_mutex_lock(&mutex);
    if (workers < MOST_WORKERS && spawn(errand)) {
        workers++;
    } else if (workers > 0) {
        errand->next = NULL;
        *end_of_queue = errand;
        end_of_queue = &errand->next;
    }
    bool taken = workers > 0;
    pthread_mutex_unlock(&mutex);
    return taken;
}

bool weft_errand_start(weft_errand *errand)
{
    if (alarm_descriptor < 0)
        alarm_descriptor = weft_descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (alarm_descriptor < 0 || !(errand->waits ? spawn(errand) : hand_to_a_worker(errand)))
        return false;
    if (outstanding++ == 0)
        weft_source_add(&source);
    return true;
}
