/* Joining the memory that processes on one node share, and watching its other members. */
#ifndef WEFT_SHMEM_NODE_H
#define WEFT_SHMEM_NODE_H

#include <weft/node.h>
#include <weft/process.h>

/* Waits for no process that has not started. After an error the process shares no memory:
   weft_node_token is 0, and weft_node_area and the segments give that error. `node` is equal in
   those that are to share memory, and unlike that of any other job or node on the host.
   `invitation` is the key of a spawned job's invitation, or 0. */
int weft_node_join(const weft_job *job, uint64_t node, uint64_t invitation);

/* Whether a rank of our job has joined our shared memory; false for -1. */
bool weft_node_has_joined(int local_rank);

/* At an orderly exit: detaches the segments that the program has left in another job's file. */
void weft_node_leave(void);

/* From now on, other members can see this process end. */
void weft_member_show_life(void);

/* Tells the other members whether our exit would be a failure to finalize. */
void weft_member_set_active(bool active);

bool weft_member_shows_life(int local_rank);
bool weft_member_is_active(int local_rank);
bool weft_member_has_ended(int local_rank);

/* Gives the local rank of another job's process, or declines if that is not in our family. No
   other process gets that local rank until we release it. */
int weft_family_meet(weft_proc_id id, int *local_rank);
void weft_family_release(int local_rank);

#endif
