/* Gives a job's processes on one node the same anonymous file, without a designated leader. */
#ifndef WEFT_SHMEM_HANDOVER_H
#define WEFT_SHMEM_HANDOVER_H

#include <stdbool.h>
#include <stdint.h>

#include "util/abstract.h"

enum { WEFT_MAX_DESCRIPTORS = 3 };

/* Returns false, and sends nothing, if the other end is another user's. */
bool weft_descriptors_send(int connection, const int *descriptors, int count);

/* Connects, and gives -1 for each descriptor but the first that did not come. WEFT_AGAIN means that
   the server is not listening yet, or has just gone. */
int weft_descriptors_receive(int connection, const weft_abstract_address *address,
                             int descriptors[WEFT_MAX_DESCRIPTORS]);

typedef struct weft_node_descriptors {
    int own;
    int family; /* -1 unless it is another job's file */
} weft_node_descriptors;

/* The first process to come calls `make`, and the others receive its files. One that comes when no
   server is left makes another file. `node` tells this job's node from all others on the host. */
int weft_handover_obtain(uint64_t node, int processes, int (*make)(weft_node_descriptors *files),
                         weft_node_descriptors *files);

/* Follows every weft_handover_obtain. Until the last process has joined, the file's creator and
   the volunteers serve it from a thread, so that nobody waits for them to call MPI again. */
void weft_handover_serve(bool all_have_joined);

/* Makes this process a server too, if it has yet to obtain the file. A job of sessions needs that,
   since the creator may exit before others have started. MPI_Finalize waits for them. */
void weft_handover_volunteer(void);

#endif
