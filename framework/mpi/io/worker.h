/* Threads that work while the program computes. They exist only while there is work. */
#ifndef WEFT_MPI_IO_WORKER_H
#define WEFT_MPI_IO_WORKER_H

#include <sys/queue.h>
#include <weft/wait.h>

typedef struct weft_work {
    void (*run)(struct weft_work *work); /* on another thread, without the lock */
    weft_task finish;                    /* then, as a deferred task */
    STAILQ_ENTRY(weft_work) link;
} weft_work;

/* Returns false, and runs nothing, if no thread can be started. */
bool weft_work_submit(weft_work *work);

#endif
