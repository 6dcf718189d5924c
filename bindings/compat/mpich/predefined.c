/* The predefined handles of MPICH's ABI, and the constants that are symbols of its library. */
#include "abi.h"

/* The null handles have no object, and would share places with those that do. */
#define ID_BY_PLACE(kind, id, handle)                                                              \
    [(handle) >> 30 ? WEFT_KIND_##kind                                                             \
                    : WEFT_KIND_NONE][(handle) >> 30 ? PLACE_OF(handle) : WEFT_KIND_##kind] =      \
        (id),
#define HANDLE_BY_ID(kind, id, handle) [id] = (handle),

const short ids_by_place[WEFT_KIND_WIN + 1][PLACES] = {PREDEFINED(ID_BY_PLACE)};
const unsigned handles_by_id[WEFT_PREDEFINED_COUNT] = {PREDEFINED(HANDLE_BY_ID)};

int *const MPI_UNWEIGHTED = WEFT_UNWEIGHTED, *const MPI_WEIGHTS_EMPTY = WEFT_WEIGHTS_EMPTY;
struct MPI_T_pvar_handle_object *const MPI_T_PVAR_ALL_HANDLES = (MPI_T_pvar_handle)1;

int MPIR_Dup_fn(MPI_Comm comm, int keyval, void *state, void *value, void *copy, int *keep)
{
    (void)comm, (void)keyval, (void)state;
    *(void **)copy = value;
    *keep = true;
    return MPI_SUCCESS;
}
