/* What only Fortran has: the predefined callbacks and a few procedures. */
#include "sections.h"
#include "thunk.h"

#define DUP_FUNCTION(name, type)                                                                   \
    void name(int *handle, int *keyval, type *state, type *value, type *copy, int *keep,           \
              int *ierror)                                                                         \
    {                                                                                              \
        (void)handle, (void)keyval, (void)state;                                                   \
        *copy = *value;                                                                            \
        *keep = true;                                                                              \
        *ierror = MPI_SUCCESS;                                                                     \
    }

DUP_FUNCTION(mpi_dup_fn_, int)
DUP_FUNCTION(mpi_comm_dup_fn_, MPI_Aint)
ALIAS(mpi_type_dup_fn_, mpi_comm_dup_fn_);
ALIAS(mpi_win_dup_fn_, mpi_comm_dup_fn_);

void mpi_null_copy_fn_(int *handle, int *keyval, void *state, void *value, void *copy, int *keep,
                       int *ierror)
{
    (void)handle, (void)keyval, (void)state, (void)value, (void)copy;
    *keep = false;
    *ierror = MPI_SUCCESS;
}
ALIAS(mpi_comm_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_type_null_copy_fn_, mpi_null_copy_fn_);
ALIAS(mpi_win_null_copy_fn_, mpi_null_copy_fn_);

void mpi_null_delete_fn_(int *handle, int *keyval, void *value, void *state, int *ierror)
{
    (void)handle, (void)keyval, (void)value, (void)state;
    *ierror = MPI_SUCCESS;
}
ALIAS(mpi_comm_null_delete_fn_, mpi_null_delete_fn_);
ALIAS(mpi_type_null_delete_fn_, mpi_null_delete_fn_);
ALIAS(mpi_win_null_delete_fn_, mpi_null_delete_fn_);

/* These two are sentinels, and are never called. */
void mpi_conversion_fn_null_(void)
{
}
ALIAS(mpi_conversion_fn_null_c_, mpi_conversion_fn_null_);

void weft_sizeof(const CFI_cdesc_t *variable, int *size, int *ierror)
{
    *size = (int)variable->elem_len;
    end_thunk(ierror, MPI_SUCCESS);
}

/* It is enough that the compiler cannot see into it. */
void weft_sync_reg(void *buffer)
{
    (void)buffer;
}
ALIAS(mpi_f_sync_reg_, weft_sync_reg);
ALIAS(pmpi_f_sync_reg_, weft_sync_reg);

static void copy_status(const char *function, MPI_Status *from, MPI_Status *to, int *ierror)
{
    int error = check_status("the status to convert", status_of(from));
    if (!error)
        error = check_status("the status to fill", status_of(to));
    if (!error)
        *to = *from;
    end_thunk(ierror, error ? fail_thunk(error, function, WEFT_KIND_NONE, 0) : MPI_SUCCESS);
}

void pmpi_status_f2f08_(MPI_Status *from, MPI_Status *to, int *ierror)
{
    copy_status("MPI_Status_f2f08", from, to, ierror);
}
ALIAS(mpi_status_f2f08_, pmpi_status_f2f08_);

void pmpi_status_f082f_(MPI_Status *from, MPI_Status *to, int *ierror)
{
    copy_status("MPI_Status_f082f", from, to, ierror);
}
ALIAS(mpi_status_f082f_, pmpi_status_f082f_);
