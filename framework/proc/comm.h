/* Bare groups and communicators: members and context ids, with nothing of MPI's on top. */
#ifndef WEFT_PROC_COMM_H
#define WEFT_PROC_COMM_H

#include <weft/comm.h>

/* Ids that are the same in every process. */
enum {
    WEFT_CONTEXT_BOOTSTRAP, /* for processes that have no communicator in common yet */
    WEFT_CONTEXT_WORLD,
    WEFT_CONTEXT_SELF,
    WEFT_FIRST_CONTEXT,
};

/* A group with no members is MPI_GROUP_EMPTY, with one more reference. */
int weft_group_new_strided(weft_proc first, int stride, int size, weft_group **group);

/* Copies the list, or keeps only a stride where that says the same. */
int weft_group_new(const weft_proc *procs, int size, weft_group **group);

/* Makes a group in two steps, of which only the first can fail. In between, the caller writes at
   least one and at most `capacity` members to its `procs`. */
int weft_group_reserve(int capacity, weft_group **group);
void weft_group_finish(weft_group *group, int size);

/* The rank of a process, or WEFT_UNDEFINED. Takes at most logarithmic time. */
int weft_group_find(const weft_group *group, weft_proc proc);

/* Makes a communicator with a context id that is free here, and no members yet. Ids are given in a
   cycle through all that the pml allows, so a late message for a freed communicator matches no
   receive on a new one. */
int weft_comm_new(weft_comm **comm);

/* The id that the next new communicator gets, if that is free. */
uint32_t weft_comm_next_context(void);

/* Gives a communicator that is not in use yet this id if that is available, and else a new one. */
void weft_comm_move_context(weft_comm *comm, uint32_t context);

/* Gives it its groups, which it retains. */
int weft_comm_set_members(weft_comm *comm, weft_group *group, weft_group *peers);

/* Orders the two groups of an intercommunicator, alike in both. True for an intracommunicator. */
bool weft_comm_local_group_is_first(const weft_comm *comm);

/* The communicator with the next higher id, or with NULL the first. MPI_COMM_WORLD and
   MPI_COMM_SELF are not among them. */
weft_comm *weft_comm_after(const weft_comm *comm);

/* Whether a process of another job is among its members. */
bool weft_comm_has_other_jobs(const weft_comm *comm);

/* What the frameworks above need to know of communicators. */
void weft_comm_set_limits(uint32_t contexts, int ranks);

/* Hooks run, the latest first, while the communicator is whole. It may never have had members. */
void weft_comm_on_destroy(void (*hook)(weft_comm *comm));

/* The hook, which may be NULL, runs before an id is given out again. */
void weft_comm_on_reuse(void (*hook)(uint32_t context));

#endif
