/* What the fortran.h of MPICH and of Open MPI share. c/standard/fortran.h explains each name. */
#ifndef WEFT_BINDINGS_FOREIGN_FORTRAN_H
#define WEFT_BINDINGS_FOREIGN_FORTRAN_H

#include "abi.h"

#define direct_handle abi_from_int

/* Before version 8, gfortran passed only 32 bits, and both MPIs read no more. */
typedef unsigned text_length;

/* In mpi_f08, the predefined callbacks are procedures of a module. */
#define FOR_EACH_NAME(DO, name, target)                                                            \
    DO(name##_, target) DO(__mpi_f08_callbacks_MOD_##name, target)

/* The C library defines the sentinels, for its MPI_F_STATUS_IGNORE. */
#define DECLARE_SENTINEL(type, name) extern type name;

#endif
