/* Runs a binary that was made for another MPI on our library with that MPI's ABI. */
#ifndef WEFT_MPIEXEC_ABI_H
#define WEFT_MPIEXEC_ABI_H

#include "options.h"

/* Adds what it takes to the environment of a program that has been found. Returns 0, or an exit
   status with an error that the caller frees. */
int abi_supply(program *supplied, char **error);

#endif
