/* The coll framework's part in the life of a communicator. */
#ifndef WEFT_COLL_SELECT_H
#define WEFT_COLL_SELECT_H

#include <weft/comm.h>

/* Opens the components. Once, after weft_pml_start. */
int weft_coll_start(void);

/* Gives a new communicator its state for collectives. It is local, and needs no members yet. */
int weft_coll_attach(weft_comm *comm);

/* Across nodes, a communicator's first collective allocates memory before it can communicate.
   weft_coll_prepare does that in advance, locally. weft_coll_is_prepared says whether it is done
   or unnecessary, and gives the same answer on all ranks of the local group. */
int weft_coll_prepare(weft_comm *comm);
bool weft_coll_is_prepared(const weft_comm *comm);

/* The tag of the next collective, for a caller that sends that collective's messages itself. */
int weft_coll_reserve_tag(weft_comm *comm);

#endif
