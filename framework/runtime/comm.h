/* Bare groups and communicators: members and context ids, with nothing of MPI's on top. */
#ifndef WEFT_RUNTIME_COMM_H
#define WEFT_RUNTIME_COMM_H

#include <weft/comm.h>

int weft_group_new_strided(weft_proc first, int stride, int size, weft_group **group);

/* Copies the list, or keeps only a stride where that says the same. */
int weft_group_new(const weft_proc *procs, int size, weft_group **group);

/* The rank of a process, or WEFT_UNDEFINED. */
int weft_group_find(const weft_group *group, weft_proc proc);

/* Makes a communicator with the lowest context id that is free here, and no members yet: a
   constructor sends that id along with what else the ranks must exchange. */
int weft_comm_new(weft_comm **comm);

/* Gives it its groups, which it retains, and each peer's id, which it copies unless all are ours.
   `contexts` may be NULL if they are known to be. */
int weft_comm_set_members(weft_comm *comm, weft_group *group, weft_group *peers,
                          const uint32_t *contexts);

/* What the frameworks above need to know of communicators. */
void weft_comm_set_limits(uint32_t contexts, int ranks);
void weft_comm_on_destroy(void (*hook)(weft_comm *comm));

#endif
