/* Threads that work while the program computes. They exist only while there is work. */
#ifndef WEFT_MPI_IO_WORKER_H
#define WEFT_MPI_IO_WORKER_H

#include <weft/wait.h>

typedef struct weft_errand {
    void (*run)(struct weft_errand *errand); /* on another thread, without the lock */
    weft_task finish;                        /* then, as a deferred task */
    bool waits; /* for other ranks, so it must not keep another errand from starting */
    struct weft_errand *next;
} weft_errand;

/* False where no thread can be had; then nothing runs. */
bool weft_errand_start(weft_errand *errand);

#endif
