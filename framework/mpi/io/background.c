/* MPI-IO's progress thread, which serves all files. */
#include "mpi/io/background.h"

#include <stdlib.h>
#include <weft/object.h>

#include "mpi/io/worker.h"
#include "progress/progress.h"

static int users;
static bool is_active;

/* A thread that has ended is collected by the next poll, and another may start before that. */
static int uncollected;

static bool has_no_users(void *unused)
{
    (void)unused;
    return users == 0;
}

static void make_progress(weft_work *work)
{
    (void)work;
    static const weft_condition unneeded = {.holds = has_no_users};
    weft_lock();
    while (users > 0) /* more may be queued before we have the lock again */
        weft_wait_in_background(&unneeded, NULL);
    is_active = false;
    weft_unlock();
}

static void collect(weft_task *task)
{
    uncollected--;
    free(WEFT_CONTAINER(task, weft_work, finish));
}

/* If no thread can be started, the accesses advance in the program's MPI calls. */
void weft_io_thread_retain(void)
{
    users++;
    weft_work *work = is_active ? NULL : malloc(sizeof *work);
    if (!work)
        return;
    *work = (weft_work){.run = make_progress, .finish.run = collect, .needs_own_thread = true};
    is_active = weft_work_submit(work);
    if (is_active)
        uncollected++;
    else
        free(work);
}

void weft_io_thread_release(void)
{
    users--;
}

bool weft_io_thread_is_ending(void)
{
    return users == 0 && uncollected > 0;
}
