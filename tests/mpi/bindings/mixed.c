/* The C part of mixed.F90. */
#include <mpi.h>

/* Not every mpi.h declares all of these, nor with the same types. */
extern void *f_status_ignore __asm__("MPI_F_STATUS_IGNORE"),
    *f_statuses_ignore __asm__("MPI_F_STATUSES_IGNORE"),
    *f08_status_ignore __asm__("MPI_F08_STATUS_IGNORE") __attribute__((weak));
int status_f2c(const MPI_Fint *, MPI_Status *) __asm__("MPI_Status_f2c");

int are_predefined_(MPI_Fint *world, MPI_Fint *real, MPI_Fint *maxloc, MPI_Fint *errors_return,
                    MPI_Fint *win_null)
{
    return MPI_Comm_f2c(*world) == MPI_COMM_WORLD && MPI_Type_f2c(*real) == MPI_REAL &&
           MPI_Op_c2f(MPI_MAXLOC) == *maxloc && MPI_Win_c2f(MPI_WIN_NULL) == *win_null &&
           MPI_Errhandler_c2f(MPI_ERRORS_RETURN) == *errors_return;
}

void send_three_(MPI_Fint *comm, int *peer, MPI_Fint *request)
{
    static const int values[] = {1, 2, 3};
    static MPI_Request started;
    MPI_Issend(values, 3, MPI_INT, *peer, 7, MPI_Comm_f2c(*comm), &started);
    *request = MPI_Request_c2f(started);
}

int is_status_(MPI_Fint *given, int *source)
{
    MPI_Status status;
    int count;
    status_f2c(given, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    return status.MPI_SOURCE == *source && status.MPI_TAG == 7 && count == 3;
}

int is_status_ignore_(void *one, void *several)
{
    return one == f_status_ignore && several == f_statuses_ignore;
}

int is_f08_status_ignore_(void *one)
{
    return one == f08_status_ignore;
}
