/* A window's constructor that runs out of memory on one rank fails on all, at whichever of its
   allocations that happens, and the next one works. */
// run: -n 3
// run: -n 3 --mca coll_base_attach_after 2
// run: -n 3 --mca btl self,tcp --mca osc p2p
#include <limits.h>

#include "sanitizers/faults/fault.h"
#include "windows.h"

enum { CREATE, ALLOCATE, SHARED, DYNAMIC, FLAVORS };

static int construct(int flavor, MPI_Comm comm, MPI_Win *win)
{
    static int own;
    void *base;
    switch (flavor) {
    case CREATE:
        return MPI_Win_create(&own, sizeof own, 1, MPI_INFO_NULL, comm, win);
    case ALLOCATE:
        return MPI_Win_allocate(sizeof own, 1, MPI_INFO_NULL, comm, &base, win);
    case SHARED:
        return MPI_Win_allocate_shared(sizeof own, 1, MPI_INFO_NULL, comm, &base, win);
    default:
        return MPI_Win_create_dynamic(MPI_INFO_NULL, comm, win);
    }
}

static int failures;

/* Tells whether the constructor got as far as that allocation. */
static bool refuse(int flavor, int victim, long first, long last)
{
    MPI_Comm comm;
    MPI_Win win;
    OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    if (rank == victim)
        fault_refuse_allocations(first, last);
    int code = construct(flavor, comm, &win);
    int reached = fault_end() >= first && rank == victim;
    int sums[] = {code != MPI_SUCCESS, reached};
    OK(MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    if (sums[0] == 0) {
        OK(MPI_Win_free(&win));
    } else {
        EXPECT_EQUAL(sums[0], size);
        EXPECT_ERROR(code, MPI_ERR_NO_MEM);
        EXPECT(sums[1]);
        failures++;
    }
    OK(MPI_Comm_free(&comm));
    return sums[1];
}

int main(void)
{
    if (is_checked())
        return 77; /* the check ends a job when it has no memory itself */
    start_in_ring();
    for (int flavor = 0; flavor < FLAVORS; flavor++) {
        for (int victim = 0; victim < size; victim++) {
            for (long turn = 1; refuse(flavor, victim, turn, turn); turn++)
                continue;
            for (long turn = 1; refuse(flavor, victim, turn, LONG_MAX); turn++)
                continue;
        }
    }
    EXPECT(failures > FLAVORS * size);
    return MPI_Finalize();
}
