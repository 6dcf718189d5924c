/* Long waits, as a watcher sees them. */
#ifndef WEFT_PROGRESS_IDLE_H
#define WEFT_PROGRESS_IDLE_H

#include "progress/call.h"

#include <weft/wait.h>

enum { WEFT_IDLE_PERIOD_MS = 500 };

/* NULL, or called about once a period while progress finds nothing to do. */
extern void (*weft_idle_check)(void);

/* NULL, or called once a period while the waiting threads have nothing to do. Nothing has happened
   from `since` up to a poll that began after `until`. Both are times of weft_now. */
extern void (*weft_idle_watcher)(int64_t since, int64_t until);

/* For the watcher: visits each thread that waits. */
typedef void weft_waiter_visitor(const weft_call_site *call, const weft_condition *condition,
                                 void *subject, void *context);
void weft_waiters_visit(weft_waiter_visitor *visit, void *context);

#endif
