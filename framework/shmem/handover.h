/* Gives a job's processes on one node the same anonymous file, without a designated leader. */
#ifndef WEFT_SHMEM_HANDOVER_H
#define WEFT_SHMEM_HANDOVER_H

#include <stdbool.h>
#include <stdint.h>

/* The first process to come calls `make`, and the others receive its file. One that comes when no
   server is left makes another file. `node` tells this job's node from all others on the host. */
int weft_handover_obtain(uint64_t node, int processes, int (*make)(int *file), int *file);

/* Follows every weft_handover_obtain. Until the last process has joined, the file's creator and
   the volunteers serve it from a thread, so that nobody waits for them to call MPI again. */
void weft_handover_serve(bool all_have_joined);

/* Makes this process a server too, if it has yet to obtain the file. A job of sessions needs that,
   since the creator may exit before others have started. MPI_Finalize waits for them. */
void weft_handover_volunteer(void);

#endif
