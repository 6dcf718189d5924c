/* The sources and tasks, as the waiting loop sees them. */
#ifndef WEFT_PROGRESS_PROGRESS_H
#define WEFT_PROGRESS_PROGRESS_H

#include <stddef.h>
#include <weft/wait.h>

#pragma GCC visibility push(hidden)
extern weft_source *weft_sources;
extern weft_task *weft_first_task;
extern bool weft_polling;

/* True on the progress thread, which must never call the user's code. */
extern _Thread_local bool weft_in_background __attribute__((tls_model("initial-exec")));

/* Tells whether any task ran. */
bool weft_run_tasks(void);
#pragma GCC visibility pop

/* Whether a source is being polled right now, so that the lock must not be released. */
static inline bool weft_is_polling(void)
{
    return weft_polling;
}

/* One round of progress, outside every poll. Unless it is thorough, unused sources are left out.
 */
static inline bool weft_poll_sources(bool thorough)
{
    bool worked = false;
    weft_polling = true;
    for (weft_source *source = weft_sources; source; source = source->next) {
        if ((thorough || !source->is_unused) && source->poll()) {
            source->is_unused = false;
            worked = true;
        }
    }
    weft_polling = false;
    if (WEFT_LIKELY(!weft_first_task))
        return worked;
    return weft_run_tasks() || worked;
}

/* Whether a thread of the program is in weft_wait. */
bool weft_has_waiter(void);

/* As weft_progress, for calls that programs repeat until they succeed, such as MPI_Test: with
   nothing to do on a crowded node, it gives the processor away. */
void weft_progress_or_yield(void);

#endif
