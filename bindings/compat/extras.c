/* What both of the other ABIs have, and the standard one has not: conversions to and from Fortran,
   and the functions that MPI-3.0 removed. */
#include "fortran.h"
#include "wrapper.h"

#define DEFINE(type, name, ...)                                                                    \
    type MPI_##name(__VA_ARGS__) __attribute__((weak, alias("PMPI_" #name)));                      \
    type PMPI_##name(__VA_ARGS__)

#define CONVERSIONS(name, type)                                                                    \
    DEFINE(MPI_Fint, name##_c2f, type handle)                                                      \
    {                                                                                              \
        return PMPI_##name##_toint(handle);                                                        \
    }                                                                                              \
    DEFINE(type, name##_f2c, MPI_Fint handle)                                                      \
    {                                                                                              \
        return PMPI_##name##_fromint(handle);                                                      \
    }

CONVERSIONS(Comm, MPI_Comm)
CONVERSIONS(Errhandler, MPI_Errhandler)
CONVERSIONS(File, MPI_File)
CONVERSIONS(Group, MPI_Group)
CONVERSIONS(Info, MPI_Info)
CONVERSIONS(Message, MPI_Message)
CONVERSIONS(Op, MPI_Op)
CONVERSIONS(Request, MPI_Request)
CONVERSIONS(Session, MPI_Session)
CONVERSIONS(Type, MPI_Datatype)
CONVERSIONS(Win, MPI_Win)

/* gfortran aligns a common block for the widest vectors. */
#define DEFINE_SENTINEL(type, name) __attribute__((aligned(64))) type name;
FOR_EACH_SENTINEL(DEFINE_SENTINEL)

void *MPI_F_STATUS_IGNORE = &F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE = &F_STATUSES_IGNORE;
void *MPI_F08_STATUS_IGNORE = &F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE = &F08_STATUSES_IGNORE;

static int check_real_status(const char *name, const void *status)
{
    return check_status(name, status_of((MPI_Status *)status));
}

/* A status has the same bytes in all three languages. */
static int copy_status(const char *function, const void *from, void *to)
{
    int error;
    weft_enter();
    CHECK(check_real_status("the status to convert", from));
    CHECK(check_real_status("the status to fill", to));
    memmove(to, from, sizeof(MPI_Status));
done:
    return end_call(error, function, NULL, WEFT_KIND_NONE);
}

#define STATUS_CONVERSION(name)                                                                    \
    DEFINE(int, Status_##name, const void *from, void *to)                                         \
    {                                                                                              \
        return copy_status("MPI_Status_" #name, from, to);                                         \
    }

STATUS_CONVERSION(c2f)
STATUS_CONVERSION(f2c)
STATUS_CONVERSION(c2f08)
STATUS_CONVERSION(f082c)
STATUS_CONVERSION(f2f08)
STATUS_CONVERSION(f082f)

DEFINE(int, Address, void *location, MPI_Aint *address)
{
    return PMPI_Get_address(location, address);
}

DEFINE(int, Errhandler_create, MPI_Comm_errhandler_function *function, MPI_Errhandler *errhandler)
{
    return PMPI_Comm_create_errhandler(function, errhandler);
}

DEFINE(int, Errhandler_get, MPI_Comm comm, MPI_Errhandler *errhandler)
{
    return PMPI_Comm_get_errhandler(comm, errhandler);
}

DEFINE(int, Errhandler_set, MPI_Comm comm, MPI_Errhandler errhandler)
{
    return PMPI_Comm_set_errhandler(comm, errhandler);
}

DEFINE(int, Type_extent, MPI_Datatype type, MPI_Aint *extent)
{
    return PMPI_Type_get_extent(type, &(MPI_Aint){0}, extent);
}

DEFINE(int, Type_lb, MPI_Datatype type, MPI_Aint *lb)
{
    return PMPI_Type_get_extent(type, lb, &(MPI_Aint){0});
}

DEFINE(int, Type_ub, MPI_Datatype type, MPI_Aint *ub)
{
    MPI_Aint lb;
    int error = PMPI_Type_get_extent(type, &lb, ub);
    if (!error)
        *ub += lb;
    return error;
}

DEFINE(int, Type_hvector, int count, int length, MPI_Aint stride, MPI_Datatype old,
       MPI_Datatype *type)
{
    return PMPI_Type_create_hvector(count, length, stride, old, type);
}

DEFINE(int, Type_hindexed, int count, int *lengths, MPI_Aint *displacements, MPI_Datatype old,
       MPI_Datatype *type)
{
    return PMPI_Type_create_hindexed(count, lengths, displacements, old, type);
}

DEFINE(int, Type_struct, int count, int *lengths, MPI_Aint *displacements, MPI_Datatype *old,
       MPI_Datatype *type)
{
    return PMPI_Type_create_struct(count, lengths, displacements, old, type);
}
