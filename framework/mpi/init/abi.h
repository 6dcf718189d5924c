/* What MPI tells a program of the ABI's types, and of Fortran's. */
#ifndef WEFT_MPI_INIT_ABI_H
#define WEFT_MPI_INIT_ABI_H

#include "mpi/info/info.h"

int weft_abi_get_info(weft_info **info);
int weft_abi_get_fortran_info(weft_info **info);
int weft_abi_get_fortran_booleans(int size, void *true_value, void *false_value, bool *is_set);

/* Fortran's types are fixed when the library is built, so these two give WEFT_ERR_ABI. */
int weft_abi_set_fortran_info(weft_info *info);
int weft_abi_set_fortran_booleans(int size, void *true_value, void *false_value);

#endif
