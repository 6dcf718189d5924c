/* The names under which programs ask for an MPI library. mpiexec and redirect.so both read them. */
#ifndef WEFT_COMPAT_LIBRARIES_H
#define WEFT_COMPAT_LIBRARIES_H

#include <stdbool.h>

typedef struct mpi_abi {
    const char *name;    /* for --abi */
    const char *title;   /* for messages */
    const char *library; /* ours, from the folder of redirect.so */
} mpi_abi;

enum { STANDARD_ABI, MPICH_ABI, OPEN_MPI_ABI, ABI_COUNT };
extern const mpi_abi mpi_abis[ABI_COUNT];

/* Tells redirect.so the name of the ABI that plain libmpi.so stands for. */
#define ABI_VARIABLE "WEFT_MPIEXEC_ABI"

/* Tells it that the program is linked to add-ons of its MPI, and uses nothing of them. Intel MPI's
   mpicc links the Fortran library to every C program. */
#define UNUSED_ADD_ONS_VARIABLE "WEFT_MPIEXEC_UNUSED_ADD_ONS"

/* Both take a file's name or path. The first gives NULL unless we offer that library's ABI. The
   second gives NULL unless it is a part of another MPI that we cannot replace, and else says what
   it is. */
const mpi_abi *abi_of_library(const char *path);
const char *irreplaceable_library(const char *path);

/* Whether it is an irreplaceable library that only adds to another MPI's C library. */
bool is_add_on(const char *path);

bool library_is_called(const char *path, const char *name);

#endif
