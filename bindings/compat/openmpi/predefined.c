/* The predefined objects and callbacks of Open MPI's ABI, which are symbols of its library. */
#include "abi.h"

#define SYMBOL(kind, id, symbol, fortran)                                                          \
    struct predefined_object symbol = {{.index = id}, fortran};
PREDEFINED(SYMBOL)

#define CALLBACKS(prefix, type)                                                                    \
    int prefix##DUP_FN(type handle, int keyval, void *state, void *value, void *copy, int *keep)   \
    {                                                                                              \
        (void)handle, (void)keyval, (void)state;                                                   \
        *(void **)copy = value;                                                                    \
        *keep = true;                                                                              \
        return MPI_SUCCESS;                                                                        \
    }                                                                                              \
    int prefix##NULL_COPY_FN(type handle, int keyval, void *state, void *value, void *copy,        \
                             int *keep)                                                            \
    {                                                                                              \
        (void)handle, (void)keyval, (void)state, (void)value, (void)copy;                          \
        *keep = false;                                                                             \
        return MPI_SUCCESS;                                                                        \
    }                                                                                              \
    int prefix##NULL_DELETE_FN(type handle, int keyval, void *value, void *state)                  \
    {                                                                                              \
        (void)handle, (void)keyval, (void)value, (void)state;                                      \
        return MPI_SUCCESS;                                                                        \
    }

CALLBACKS(OMPI_C_MPI_, MPI_Comm)
CALLBACKS(OMPI_C_MPI_COMM_, MPI_Comm)
CALLBACKS(OMPI_C_MPI_TYPE_, MPI_Datatype)
CALLBACKS(OMPI_C_MPI_WIN_, MPI_Win)
