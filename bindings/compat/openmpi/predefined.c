/* The predefined objects and callbacks of Open MPI's ABI, which are symbols of its library. */
#include "abi.h"

enum { FORTRAN_VALUES = 96 };

#define SYMBOL(kind, id, symbol, fortran)                                                          \
    struct predefined_object symbol = {{.index = id}, fortran};
#define BY_ID(kind, id, symbol, fortran) [id] = &(symbol),
#define BY_FORTRAN_VALUE(kind, id, symbol, fortran) [WEFT_KIND_##kind][fortran] = (id),

PREDEFINED(SYMBOL)
struct predefined_object *const symbols_by_id[WEFT_PREDEFINED_COUNT] = {PREDEFINED(BY_ID)};
static const short ids[WEFT_KIND_WIN + 1][FORTRAN_VALUES] = {PREDEFINED(BY_FORTRAN_VALUE)};

int abi_to_int(weft_kind kind, abi_handle handle)
{
    (void)kind;
    if (handle < WEFT_FIRST_INDEX)
        return -1;
    const weft_object *object = (weft_object *)handle;
    return object->kind ? object->index : ((struct predefined_object *)handle)->in_fortran;
}

abi_handle abi_from_int(weft_kind kind, int index)
{
    if (index >= 0 && index < FORTRAN_VALUES)
        return (abi_handle)symbols_by_id[ids[kind][index]];
    weft_enter();
    weft_object *object = weft_pooled_object_at(kind, index);
    weft_leave();
    return (abi_handle)object;
}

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
