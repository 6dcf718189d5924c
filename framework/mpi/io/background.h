/* One thread that makes progress for nonblocking collective accesses while the program computes. */
#ifndef WEFT_MPI_IO_BACKGROUND_H
#define WEFT_MPI_IO_BACKGROUND_H

#include <stdbool.h>

/* The thread runs while there have been more retains than releases. */
void weft_io_thread_retain(void);
void weft_io_thread_release(void);

/* Whether the thread has no work left, but has not been collected yet. */
bool weft_io_thread_is_ending(void);

#endif
