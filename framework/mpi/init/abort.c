/* MPI_Abort. Signal handlers call it, so it takes no lock and allocates nothing. */
#include "mpi/init/session.h"
#include "proc/comm.h"
#include "proc/runtime.h"

#include <stdio.h>

/* Any communicator ends the whole job. `comm` is NULL unless it is a predefined one. */
int weft_abort(weft_comm *comm, int code)
{
    const char *place = "";
    if (comm)
        place =
            comm->object.index == WEFT_ID_COMM_WORLD ? " on MPI_COMM_WORLD" : " on MPI_COMM_SELF";
    char message[80];
    snprintf(message, sizeof message, "MPI_Abort was called%s with code %d", place, code);
    weft_runtime_abort(code, message);
}
