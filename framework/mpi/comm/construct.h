/* The steps that the constructors of communicators share. Each rank first does all that can fail
   locally, on a draft of the communicator. It then takes part in the collective step whatever its
   result was, so that the call fails on all ranks or on none. */
#ifndef WEFT_MPI_COMM_CONSTRUCT_H
#define WEFT_MPI_COMM_CONSTRUCT_H

#include "mpi/comm/comm.h"

/* Makes a communicator with a context id and no members, and for an intercommunicator also its
   local one. Stores NULL on failure. */
int weft_comm_draft(bool inter, weft_comm **draft);

/* The same, with the session and the error handler of `parent`. */
int weft_comm_draft_from(const weft_comm *parent, bool inter, weft_comm **draft);

/* Gives a draft its members. `remote` is NULL but for an intercommunicator. */
int weft_draft_set_groups(weft_comm *draft, weft_group *group, weft_group *remote);

/* These two are collective over `comm`, and finish a draft or release it. `result` is this rank's
   outcome so far. The first gives it the members of `comm`. The second is as MPI_Comm_split, and a
   rank with a negative colour has no draft. */
int weft_comm_finish_copy(weft_comm *comm, int result, weft_comm **draft);
int weft_comm_finish_split(weft_comm *comm, int result, int64_t color, int key, weft_comm **draft);

/* Collective. Agrees on `result`. After success, the first collective on `comm` cannot fail on one
   rank alone for lack of memory. */
int weft_comm_prepare_collectives(weft_comm *comm, int result);

/* Gives a new communicator the session and error handler of the one that it comes from. */
int weft_comm_inherit(weft_comm *comm, const weft_comm *parent);

/* Returns `result`. Unless that is success, releases the communicator, if any, and stores NULL. */
int weft_comm_keep_if(int result, weft_comm **comm);

/* Blocking. Makes a private communicator with the same ranks, which the caller releases. */
int weft_comm_clone(weft_comm *comm, weft_comm **clone);

/* The same for a window or a file. It first agrees on `result`, and succeeds on all ranks or on
   none. Reports call the copy by `name`. */
int weft_comm_clone_private(int result, weft_comm *comm, const char *name, weft_comm **clone);

/* As MPI_Comm_split, with wider colours. A negative one stands for MPI_UNDEFINED. */
int weft_comm_divide(weft_comm *comm, int64_t color, int key, weft_comm **made);

int weft_comm_keep_hint(weft_comm *comm, const char *key, const char *value);

/* Does what MPI_Comm_free does, except to release the handle. */
int weft_comm_retire(weft_comm *comm);

int weft_require_intra(const weft_comm *comm);
int weft_require_inter(const weft_comm *comm);

/* An error unless every member of the group is in the communicator's local group. */
int weft_require_subgroup(const weft_group *group, const weft_comm *comm);

#endif
