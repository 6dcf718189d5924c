/* Joining the memory that a job's processes on one node share. */
#ifndef WEFT_SHMEM_NODE_H
#define WEFT_SHMEM_NODE_H

#include <weft/node.h>

/* Waits for no process that has not started. After an error the process shares no memory:
   weft_node_token is 0, and weft_node_area and the segments give that error. `node` is equal in
   those that are to share memory, and unlike that of any other job or node on the host. */
int weft_node_join(uint64_t node, int local_rank, int local_size);

#endif
