/* One round of progress: poll every source, then run the deferred tasks. */
#include "progress/progress.h"

#include <stddef.h>

weft_source *weft_sources;

bool weft_polling;
weft_task *weft_first_task;

_Thread_local bool weft_in_background;

static weft_task **end_of_tasks = &weft_first_task;

/* The tasks before this link wait for the program. The progress thread has passed them over. */
static weft_task **first_unseen = &weft_first_task;

void weft_source_add(weft_source *source)
{
    weft_source **place = &weft_sources;
    while (*place && *place != source)
        place = &(*place)->next;
    if (*place)
        return;
    source->next = NULL;
    source->is_unused = false;
    *place = source;
}

/* source->next stays as it is, for a round that is under way. */
void weft_source_remove(weft_source *source)
{
    for (weft_source **place = &weft_sources; *place; place = &(*place)->next)
        if (*place == source) {
            *place = source->next;
            return;
        }
}

static void enqueue(weft_task *task, bool background)
{
    task->next = NULL;
    task->background = background;
    task->is_deferred = true;
    *end_of_tasks = task;
    end_of_tasks = &task->next;
}

void weft_defer(weft_task *task)
{
    enqueue(task, false);
}

void weft_defer_background(weft_task *task)
{
    enqueue(task, true);
}

/* Takes the first task that this thread may run off the list, or gives NULL. */
static weft_task *take_task(void)
{
    weft_task **link = &weft_first_task;
    if (WEFT_UNLIKELY(weft_in_background))
        for (link = first_unseen; *link && !(*link)->background;)
            link = &(*link)->next;
    first_unseen = link;
    weft_task *task = *link;
    if (task && !(*link = task->next))
        end_of_tasks = link;
    return task;
}

/* A task may release the lock, so each leaves the list before it runs. The number is bounded, so
   that tasks which defer each other cannot starve the sources. */
bool weft_run_tasks(void)
{
    enum { MAX_PER_ROUND = 256 };
    int count = 0;
    for (weft_task *task; count < MAX_PER_ROUND && (task = take_task()); count++) {
        task->is_deferred = false;
        task->run(task);
    }
    return count > 0;
}

bool weft_progress(void)
{
    return WEFT_LIKELY(!weft_polling) && weft_poll_sources(true);
}
