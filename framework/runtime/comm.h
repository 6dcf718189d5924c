/* Bare groups and communicators: members and context ids, with nothing of MPI's on top. */
#ifndef WEFT_RUNTIME_COMM_H
#define WEFT_RUNTIME_COMM_H

#include <weft/comm.h>

/* Ids that are the same in every process. */
enum {
    WEFT_CONTEXT_MEETING, /* for processes that have no communicator in common yet */
    WEFT_CONTEXT_WORLD,
    WEFT_CONTEXT_SELF,
    WEFT_FIRST_CONTEXT,
};

/* A group with no members is MPI_GROUP_EMPTY, with one more reference. */
int weft_group_new_strided(weft_proc first, int stride, int size, weft_group **group);

/* Copies the list, or keeps only a stride where that says the same. */
int weft_group_new(const weft_proc *procs, int size, weft_group **group);

/* The rank of a process, or WEFT_UNDEFINED. */
int weft_group_find(const weft_group *group, weft_proc proc);

/* Makes a communicator with a context id that is free here, and no members yet: a constructor
   sends that id along with what else the ranks must exchange. Ids are given in a cycle through all
   that the pml allows, so a late message for a freed communicator meets no new one. */
int weft_comm_new(weft_comm **comm);

/* Gives it its groups, which it retains, and each peer's id, which it copies unless all are ours.
   `contexts` may be NULL if they are known to be. */
int weft_comm_set_members(weft_comm *comm, weft_group *group, weft_group *peers,
                          const uint32_t *contexts);

/* Gives it those ids later, if they were not known when it got its groups. */
int weft_comm_set_contexts(weft_comm *comm, const uint32_t *contexts);

/* The communicator with the next higher id, or with NULL the first. MPI_COMM_WORLD and
   MPI_COMM_SELF are not among them. */
weft_comm *weft_comm_after(const weft_comm *comm);

/* What the frameworks above need to know of communicators. */
void weft_comm_set_limits(uint32_t contexts, int ranks);

/* Hooks run, the latest first, while the communicator is whole. It may never have had members. */
void weft_comm_on_destroy(void (*hook)(weft_comm *comm));

/* The hook, which may be NULL, runs before an id is given out again. */
void weft_comm_on_reuse(void (*hook)(uint32_t context));

#endif
