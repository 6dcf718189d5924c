/* The steps that the constructors of communicators share. Each rank drafts a communicator, which
   picks a context id; the ranks exchange their ids; and each seats the members in its own. */
#ifndef WEFT_OBJECTS_CONSTRUCT_H
#define WEFT_OBJECTS_CONSTRUCT_H

#include "objects/comm.h"

/* A rank that could not draft still takes part, with this id, so that all fail and none hangs. */
enum { WEFT_NO_CONTEXT = 0 };

/* A communicator with no members, and for an intercommunicator its local one. NULL on failure. */
weft_comm *weft_comm_draft(bool inter);

static inline uint32_t weft_draft_context(const weft_comm *draft)
{
    return draft ? draft->context : WEFT_NO_CONTEXT;
}

static inline uint32_t weft_draft_local_context(const weft_comm *draft)
{
    return weft_draft_context(draft ? draft->local : NULL);
}

/* An error if some rank could not draft. */
int weft_check_contexts(const uint32_t *contexts, int count);

/* Readies a draft, which may be NULL, for messages and collectives. With NULL for `contexts`,
   weft_comm_set_contexts must follow. */
int weft_comm_seat(weft_comm *draft, weft_group *group, weft_group *peers,
                   const uint32_t *contexts);

/* As weft_comm_seat, with a new group of `count` peers. Those of an intracommunicator are its
   group too; an intercommunicator has that of its local one, which is seated first. */
int weft_comm_seat_procs(weft_comm *draft, const weft_proc *procs, const uint32_t *contexts,
                         int count, weft_session *session);

/* Gives a new communicator the session and error handler of the one that it comes from. */
int weft_comm_inherit(weft_comm *comm, const weft_comm *parent);

/* Returns `result`. Unless that is success, releases the communicator, if any, and stores NULL. */
int weft_comm_keep_if(int result, weft_comm **comm);

/* Blocking, on an intracommunicator. Makes a private communicator with the same ranks, which the
   caller releases. */
int weft_comm_clone(weft_comm *comm, weft_comm **clone);

/* As MPI_Comm_split, with wider colours. A negative one stands for MPI_UNDEFINED. */
int weft_comm_divide(weft_comm *comm, int64_t color, int key, weft_comm **made);

int weft_comm_keep_hint(weft_comm *comm, const char *key, const char *value);

/* All of MPI_Comm_free but giving up the handle. */
int weft_comm_retire(weft_comm *comm);

int weft_require_intra(const weft_comm *comm);
int weft_require_inter(const weft_comm *comm);

/* An error unless every member of the group is in the communicator's local group. */
int weft_require_subgroup(const weft_group *group, const weft_comm *comm);

#endif
