/* One round of progress: poll every source, then run the deferred tasks. */
#include "base/progress.h"

#include <stddef.h>

weft_source *weft_sources;

bool weft_polling;
weft_task *weft_first_task;

static weft_task **end_of_tasks = &weft_first_task;

void weft_source_add(weft_source *source)
{
    weft_source **place = &weft_sources;
    while (*place)
        place = &(*place)->next;
    source->next = NULL;
    source->resting = false;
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

void weft_defer(weft_task *task)
{
    task->next = NULL;
    *end_of_tasks = task;
    end_of_tasks = &task->next;
}

/* A task may release the lock, so each leaves the list before it runs. The number is bounded, so
   that tasks which defer each other cannot starve the sources. */
void weft_run_tasks(void)
{
    enum { MOST_A_ROUND = 256 };
    for (int count = 0; weft_first_task && count < MOST_A_ROUND; count++) {
        weft_task *task = weft_first_task;
        weft_first_task = task->next;
        if (!weft_first_task)
            end_of_tasks = &weft_first_task;
        task->run(task);
    }
}

bool weft_progress(void)
{
    return WEFT_LIKELY(!weft_polling) && weft_poll_sources(true);
}

bool weft_is_deferred(const weft_task *task)
{
    for (const weft_task *each = weft_first_task; each; each = each->next)
        if (each == task)
            return true;
    return false;
}
