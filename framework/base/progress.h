/* The sources and tasks, as the waiting loop sees them. */
#ifndef WEFT_BASE_PROGRESS_H
#define WEFT_BASE_PROGRESS_H

#include <weft/wait.h>

extern weft_source *weft_sources;

/* Whether a source is being polled right now, so that the lock must not be released. */
bool weft_is_polling(void);

/* Whether the task waits for its turn. It searches them all. */
bool weft_is_deferred(const weft_task *task);

#endif
