/* libmpi_cxx. Up to version 4, Open MPI's mpi.h gives every C++ file the inline classes of the
   removed C++ bindings, whose virtual methods refer to these symbols. Only a program that uses the
   bindings calls them. Most such programs also need MPI::COMM_WORLD, and so are refused earlier. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static void refuse(void)
{
    fprintf(stderr,
            "weft: %s uses the C++ bindings of libmpi_cxx, which MPI-3.0 removed; change it to "
            "call MPI's C functions\n",
            program_invocation_name);
    exit(EXIT_FAILURE);
}

#define REFUSED(symbol) void symbol(void) __attribute__((alias("refuse")))

REFUSED(_ZN3MPI4CommC2Ev);        /* MPI::Comm::Comm() */
REFUSED(_ZN3MPI3Win4FreeEv);      /* MPI::Win::Free() */
REFUSED(_ZN3MPI8Datatype4FreeEv); /* MPI::Datatype::Free() */
REFUSED(ompi_mpi_cxx_op_intercept);
REFUSED(ompi_op_set_cxx_callback);
