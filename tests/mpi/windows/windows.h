/* What the tests of windows share. */
#ifndef TESTS_WINDOWS_H
#define TESTS_WINDOWS_H

#include "mpi/outcome.h"

static int next, previous; /* ranks */

static inline void start_in_ring(void)
{
    start_test(MPI_THREAD_SINGLE);
    next = (rank + 1) % size;
    previous = (rank + size - 1) % size;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

/* A window of zeros, whose unit is a byte and whose errors return. */
typedef struct window {
    MPI_Win win;
    void *memory;
    bool created; /* by MPI_Win_create, and not by MPI_Win_allocate */
} window;

static inline window open_window(bool created, size_t bytes)
{
    window made = {.created = created, .memory = created ? allocate(bytes) : NULL};
    OK(created ? MPI_Win_create(made.memory, (MPI_Aint)bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                                &made.win)
               : MPI_Win_allocate((MPI_Aint)bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &made.memory,
                                  &made.win));
    if (!created)
        memset(made.memory, 0, bytes);
    OK(MPI_Win_set_errhandler(made.win, MPI_ERRORS_RETURN));
    MPI_Barrier(MPI_COMM_WORLD);
    return made;
}

static inline void close_window(window *open)
{
    OK(MPI_Win_free(&open->win));
    EXPECT(open->win == MPI_WIN_NULL);
    if (open->created)
        free(open->memory);
}

static inline MPI_Datatype committed(MPI_Datatype *type)
{
    OK(MPI_Type_commit(type));
    return *type;
}

#endif
