/* Gives a job's processes on one node the same anonymous file, with no leader named beforehand. */
#ifndef WEFT_BASE_HANDOVER_H
#define WEFT_BASE_HANDOVER_H

#include <stdbool.h>
#include <stdint.h>

/* The first process to come calls `make`, and hands the file to the others from a thread, so that
   none of them waits for it to call MPI again. */
int weft_handover_obtain(uint64_t job, int processes, int (*make)(int *file), int *file);

/* Whether this process was the first. */
bool weft_handover_is_ours(void);

/* Stops that thread, if some process never came. */
void weft_handover_stop(void);

#endif
