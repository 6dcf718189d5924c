/* The subroutines that MPI-3.0 removed, for the other ABIs. Their addresses and extents are default
   integers, so only the difference of two addresses from MPI_Address has a meaning. */
#include "thunk.h"

void pmpi_comm_create_errhandler_(void *function, int *errhandler, int *ierror);
void pmpi_comm_get_errhandler_(int *comm, int *errhandler, int *ierror);
void pmpi_comm_set_errhandler_(int *comm, int *errhandler, int *ierror);
void pmpi_get_address_(void *location, MPI_Aint *address, int *ierror);
void pmpi_type_get_extent_(int *type, MPI_Aint *lb, MPI_Aint *extent, int *ierror);
void pmpi_type_create_hvector_(int *count, int *length, MPI_Aint *stride, int *old, int *type,
                               int *ierror);

typedef void block_constructor(int *count, int *lengths, MPI_Aint *displacements, int *old,
                               int *type, int *ierror);
block_constructor pmpi_type_create_hindexed_, pmpi_type_create_struct_;

#define DEFINE(name, ...)                                                                          \
    void mpi_##name##_(__VA_ARGS__) __attribute__((weak, alias("pmpi_" #name "_")));               \
    void pmpi_##name##_(__VA_ARGS__)

DEFINE(errhandler_create, void *function, int *errhandler, int *ierror)
{
    pmpi_comm_create_errhandler_(function, errhandler, ierror);
}

DEFINE(errhandler_get, int *comm, int *errhandler, int *ierror)
{
    pmpi_comm_get_errhandler_(comm, errhandler, ierror);
}

DEFINE(errhandler_set, int *comm, int *errhandler, int *ierror)
{
    pmpi_comm_set_errhandler_(comm, errhandler, ierror);
}

DEFINE(address, void *location, int *address, int *ierror)
{
    MPI_Aint wide = 0;
    pmpi_get_address_(location, &wide, ierror);
    *address = (int)wide;
}

#define BOUND(name, value)                                                                         \
    DEFINE(name, int *type, int *result, int *ierror)                                              \
    {                                                                                              \
        MPI_Aint lb = 0, extent = 0;                                                               \
        pmpi_type_get_extent_(type, &lb, &extent, ierror);                                         \
        *result = (int)(value);                                                                    \
    }

BOUND(type_extent, extent)
BOUND(type_lb, lb)
BOUND(type_ub, lb + extent)

DEFINE(type_hvector, int *count, int *length, int *stride, int *old, int *type, int *ierror)
{
    pmpi_type_create_hvector_(count, length, &(MPI_Aint){*stride}, old, type, ierror);
}

static void construct(const char *function, block_constructor *constructor, int *count,
                      int *lengths, const int *displacements, int *old, int *type, int *ierror)
{
    START_SCRATCH(scratch);
    MPI_Aint *wide = scratch_take(&scratch, *count, sizeof *wide);
    for (int place = 0; wide && place < *count; place++)
        wide[place] = displacements[place];
    if (wide)
        constructor(count, lengths, wide, old, type, ierror);
    else
        *ierror = fail_thunk(WEFT_ERR_NO_MEM, function, WEFT_KIND_NONE, 0);
    scratch_free(&scratch);
}

DEFINE(type_hindexed, int *count, int *lengths, int *displacements, int *old, int *type,
       int *ierror)
{
    construct("MPI_Type_hindexed", pmpi_type_create_hindexed_, count, lengths, displacements, old,
              type, ierror);
}

DEFINE(type_struct, int *count, int *lengths, int *displacements, int *old, int *type, int *ierror)
{
    construct("MPI_Type_struct", pmpi_type_create_struct_, count, lengths, displacements, old, type,
              ierror);
}
