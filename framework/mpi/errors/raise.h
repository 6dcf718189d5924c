/* Where the bindings hand errors to MPI's handlers. */
#ifndef WEFT_MPI_ERRORS_RAISE_H
#define WEFT_MPI_ERRORS_RAISE_H

#include <stdbool.h>
#include <weft/object.h>

/* Whether the world model or any session is active. */
extern bool weft_mpi_is_active;

/* Says on whose handler the error that this thread is about to return must be raised, where the
   arguments do not tell: a failed request's communicator, say. It retains the object until then. */
void weft_blame(weft_object *object);

/* Gives an error, with this thread's message, to the handler of the blamed object or else of
   `object`. With neither, `kind` picks the fallback: MPI_FILE_NULL's handler for WEFT_KIND_FILE,
   else MPI_COMM_SELF's or the initial one. Returns the code for the program. The lock is held. */
int weft_raise(int error, const char *function, weft_object *object, weft_kind kind)
    __attribute__((cold));

#endif
