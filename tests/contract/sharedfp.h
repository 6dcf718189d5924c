/* What the files of the sharedfp suite share. */
#ifndef CONTRACT_SHAREDFP_H
#define CONTRACT_SHAREDFP_H

#include <mpi.h>

#include "rules.h"

enum { MAKE = MPI_MODE_CREATE | MPI_MODE_RDWR, SCRATCH = MAKE | MPI_MODE_DELETE_ON_CLOSE };

static inline MPI_Offset position_of(MPI_File file)
{
    MPI_Offset position;
    MPI_File_get_position_shared(file, &position);
    return position;
}

static inline void require_position(MPI_File file, MPI_Offset wanted)
{
    MPI_Barrier(MPI_COMM_WORLD);
    require_equal(position_of(file), wanted, "the shared pointer");
    note_progress();
    MPI_Barrier(MPI_COMM_WORLD);
}

static inline int count_of(const MPI_Status *status)
{
    int count;
    MPI_Get_count(status, MPI_INT, &count);
    return count;
}

static inline long long sum_of(long long value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG_LONG, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

static inline MPI_File open_ints(const char *name, int mode)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file);
    MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    return file;
}

static inline void publish(MPI_File file)
{
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_sync(file);
}

/* The rules in sharedfp_order.c. */
void orders_by_rank(void);
void keeps_the_order_of_calls(void);
void stays_after_a_refusal(void);
void counts_to_the_end(void);

#endif
