/* What only Fortran has: the predefined callbacks and a few procedures. */
#include "sections.h"
#include "thunk.h"

#define NAME(symbol, target) ALIAS(symbol, target);
#define CALLBACK(name, target) FOR_EACH_NAME(NAME, mpi_##name, target)

#define DUP_FUNCTION(name, type)                                                                   \
    static void name(int *handle, int *keyval, type *state, type *value, type *copy, int *keep,    \
                     int *ierror)                                                                  \
    {                                                                                              \
        (void)handle, (void)keyval, (void)state;                                                   \
        *copy = *value;                                                                            \
        *keep = true;                                                                              \
        *ierror = MPI_SUCCESS;                                                                     \
    }

DUP_FUNCTION(copy_integer, int)
DUP_FUNCTION(copy_address, MPI_Aint)
CALLBACK(dup_fn, copy_integer)
CALLBACK(comm_dup_fn, copy_address)
CALLBACK(type_dup_fn, copy_address)
CALLBACK(win_dup_fn, copy_address)

static void copy_nothing(int *handle, int *keyval, void *state, void *value, void *copy, int *keep,
                         int *ierror)
{
    (void)handle, (void)keyval, (void)state, (void)value, (void)copy;
    *keep = false;
    *ierror = MPI_SUCCESS;
}
CALLBACK(null_copy_fn, copy_nothing)
CALLBACK(comm_null_copy_fn, copy_nothing)
CALLBACK(type_null_copy_fn, copy_nothing)
CALLBACK(win_null_copy_fn, copy_nothing)

static void delete_nothing(int *handle, int *keyval, void *value, void *state, int *ierror)
{
    (void)handle, (void)keyval, (void)value, (void)state;
    *ierror = MPI_SUCCESS;
}
CALLBACK(null_delete_fn, delete_nothing)
CALLBACK(comm_null_delete_fn, delete_nothing)
CALLBACK(type_null_delete_fn, delete_nothing)
CALLBACK(win_null_delete_fn, delete_nothing)

/* This one is a sentinel, and is never called. */
static void convert_nothing(void)
{
}
CALLBACK(conversion_fn_null, convert_nothing)
CALLBACK(conversion_fn_null_c, convert_nothing)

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
