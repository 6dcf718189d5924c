/* The worker threads, and the source through which their results come back. */
#include "mpi/io/worker.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <weft/descriptor.h>

#include "progress/progress.h"
#include "util/start_thread.h"

enum { MAX_WORKERS = 4 };

STAILQ_HEAD(work_list, weft_work);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the next three lines */
static struct work_list queued = STAILQ_HEAD_INITIALIZER(queued);
static struct work_list finished = STAILQ_HEAD_INITIALIZER(finished);
static int workers;

static atomic_bool has_finished; /* so that a poll need not take the mutex */
static int wake_descriptor = -1;
static int outstanding; /* under the library's lock */

/* Hands a work item back, and gives this thread's next one, or NULL if the thread is to end. */
static weft_work *finish_and_take(weft_work *done)
{
    pthread_mutex_lock(&mutex);
    weft_work *next = STAILQ_FIRST(&queued);
    if (next)
        STAILQ_REMOVE_HEAD(&queued, link);
    else
        workers--;
    STAILQ_INSERT_TAIL(&finished, done, link);
    atomic_store(&has_finished, true);
    pthread_mutex_unlock(&mutex);
    eventfd_write(wake_descriptor, 1);
    return next;
}

static void *run_worker(void *first)
{
    prctl(PR_SET_NAME, WEFT_THREAD_NAME);
    for (weft_work *work = first; work; work = finish_and_take(work))
        work->run(work);
    return NULL;
}

static bool collect(void);

/* Resets the eventfd. The poll that follows collects whatever finished before this. */
static int arm(void)
{
    eventfd_read(wake_descriptor, &(eventfd_t){0});
    return wake_descriptor;
}

static bool is_settled(void)
{
    return outstanding == 0;
}

static weft_source source = {.poll = collect, .arm = arm, .settled = is_settled};

static bool collect(void)
{
    if (!atomic_load(&has_finished))
        return false;
    pthread_mutex_lock(&mutex);
    for (weft_work *work; (work = STAILQ_FIRST(&finished)); outstanding--) {
        STAILQ_REMOVE_HEAD(&finished, link);
        weft_defer_background(&work->finish);
        weft_async_end();
    }
    atomic_store(&has_finished, false);
    pthread_mutex_unlock(&mutex);
    if (outstanding == 0)
        weft_source_remove(&source);
    return true;
}

/* The thread blocks all signals, so that the program's own threads get them. */
static bool spawn(weft_work *work)
{
    pthread_t thread;
    bool started = weft_start_thread(&thread, run_worker, work);
    if (started)
        pthread_detach(thread);
    return started;
}

static bool hand_to_a_worker(weft_work *work)
{
    pthread_mutex_lock(&mutex);
    if (workers < MAX_WORKERS && spawn(work)) {
        workers++;
    } else if (workers > 0) {
        STAILQ_INSERT_TAIL(&queued, work, link);
    }
    bool taken = workers > 0;
    pthread_mutex_unlock(&mutex);
    return taken;
}

bool weft_work_submit(weft_work *work)
{
    if (wake_descriptor < 0)
        wake_descriptor = weft_descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (wake_descriptor < 0 || !hand_to_a_worker(work))
        return false;
    outstanding++;
    weft_async_begin();
    weft_source_add(&source);
    return true;
}
