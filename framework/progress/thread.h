/* The progress thread, as the rest of the core sees it. <weft/wait.h> says how work is declared. */
#ifndef WEFT_PROGRESS_THREAD_H
#define WEFT_PROGRESS_THREAD_H

#include <stdbool.h>
#include <stdint.h>

/* What the thread has done, for the profile. */
typedef struct weft_thread_counts {
    int64_t takeovers; /* times that it found the program outside MPI, and something to do */
    int64_t busy_ns;   /* in rounds of progress that did something */
} weft_thread_counts;

extern weft_thread_counts weft_thread_counted;

/* The thread may run only between these two. Stopping waits for it to end, without the lock. */
void weft_thread_allow(void);
void weft_thread_stop(void);

/* For an exit without finalize: asks the thread to touch nothing more. It needs no lock. */
void weft_thread_halt(void);

/* For the lock: a thread of the program has taken the mutex, or is about to leave MPI. */
void weft_thread_note_return(void);
void weft_thread_wake_if_needed(void);

#endif
