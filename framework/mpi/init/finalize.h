/* What makes MPI_Finalize and MPI_Session_finalize collective. */
#ifndef WEFT_MPI_INIT_FINALIZE_H
#define WEFT_MPI_INIT_FINALIZE_H

#include "mpi/init/session.h"

/* Finishes this process's own messages, and then serves the processes that are connected through
   the session until they finalize too. NULL is the world model. */
int weft_finalize_collectively(weft_session *session);

#endif
