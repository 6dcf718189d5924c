/* The constants of MPICH's ABI that are symbols of its library. */
#include "abi.h"
#include "mpi/errors/errhandler.h"

int *const MPI_UNWEIGHTED = WEFT_UNWEIGHTED, *const MPI_WEIGHTS_EMPTY = WEFT_WEIGHTS_EMPTY;
struct MPI_T_pvar_handle_object *const MPI_T_PVAR_ALL_HANDLES = (MPI_T_pvar_handle)1;

__attribute__((constructor)) static void route_errors_as_mpich(void)
{
    weft_errors_follow_mpich = true;
}

int MPIR_Dup_fn(MPI_Comm comm, int keyval, void *state, void *value, void *copy, int *keep)
{
    (void)comm, (void)keyval, (void)state;
    *(void **)copy = value;
    *keep = true;
    return MPI_SUCCESS;
}
