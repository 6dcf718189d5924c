/* Progress and waiting. Components run under the library's one lock, and never spin or sleep by
   themselves: weft_wait does that for all. */
#ifndef WEFT_WAIT_H
#define WEFT_WAIT_H

#include <stdbool.h>
#include <weft/error.h>

/* What `arm` returns in place of a descriptor. */
enum {
    WEFT_ARM_DOORBELL = -1, /* whoever makes work for this source rings our doorbell */
    WEFT_ARM_POLL_ME = -2,  /* nothing will wake us, so the sleep is at most 1 ms */
    WEFT_ARM_BUSY = -3,     /* there is work now */
};

/* Something that must be polled. Its functions never block or call the user's code, and may run on
   a thread of the library. */
typedef struct weft_source {
    /* Does what can be done now, and tells whether that was anything. */
    bool (*poll)(void);
    /* Before a sleep: gives a descriptor that is readable when there is work, or a WEFT_ARM_
       value. One more poll follows. NULL stands for WEFT_ARM_DOORBELL. */
    int (*arm)(void);
    /* False while something is under way that will wake this process or another by itself, such
       as a timer. Until then no deadlock is declared. If it is NULL, a source that has an `arm` is
       never taken for settled. */
    bool (*settled)(void);
    struct weft_source *next; /* the core's, like the next */
    bool is_unused;           /* a btl that has carried nothing yet, and is polled seldom */
} weft_source;

/* The source stays the caller's. Adding it again does nothing, and it may remove itself while it is
   polled. */
void weft_source_add(weft_source *source);
void weft_source_remove(weft_source *source);

/* Work that runs in a later round of progress, outside every poll. So it may start messages, but
   it must not wait. */
typedef struct weft_task {
    void (*run)(struct weft_task *task);
    struct weft_task *next; /* the core's, like the rest */
    bool background, is_deferred;
} weft_task;

/* The task runs on a thread of the program, inside an MPI call, so it may call the user's code. */
void weft_defer(weft_task *task);

/* The same for a task that never calls the user's code. The progress thread may run it while the
   program computes, ahead of earlier tasks that wait for the program. */
void weft_defer_background(weft_task *task);

/* These go around work that a peer may be waiting for, and count. While any is pending and the
   program stays outside MPI, the progress thread polls the sources and runs background tasks. A
   request that has a background callback is counted already. */
void weft_async_begin(void);
void weft_async_end(void);

/* Whether this is the progress thread, so that the program is computing. */
bool weft_is_progress_thread(void);

/* Polls every source once, then runs the deferred tasks. Does nothing inside a poll. */
bool weft_progress(void);

/* Collects what a waiter waits for, to explain a job that is stuck. */
typedef struct weft_report weft_report;

/* Adds one awaited thing. `process` is the weft_proc that has to act, or -1 for any. */
void weft_report_add(weft_report *report, int process, const char *format, ...) WEFT_PRINTF(3, 4);

typedef struct weft_condition {
    /* May be called from any thread, and is never called again once it has returned true. So it
       may take what it waits for, such as a lock. */
    bool (*holds)(void *subject);
    void (*describe)(void *subject, weft_report *report);
} weft_condition;

/* Makes progress until the condition holds; other threads run meanwhile. Whoever makes it true
   from another process must ring this one's doorbell, or wake one of its sources. */
void weft_wait(const weft_condition *condition, void *subject);

/* The name of every thread that Weft or a network library starts. The deadlock report knows that
   such a thread will not call MPI. */
#define WEFT_THREAD_NAME "weft-internal"

/* These two go around the user's callbacks and whatever can block in the kernel. Nothing of
   Weft's may be touched in between. Never inside a poll. */
void weft_unlock(void);
void weft_lock(void);

#endif
