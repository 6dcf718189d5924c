/* The coll framework's part in the life of a communicator. */
#ifndef WEFT_COLL_SELECT_H
#define WEFT_COLL_SELECT_H

#include <weft/comm.h>

/* Opens the components. Once, after weft_pml_start. */
int weft_coll_start(void);

/* Readies a communicator that has its members for collectives. It is local, and never waits. */
int weft_coll_attach(weft_comm *comm);

#endif
