/* 50,000 communicators at once, and no growth from making and freeing them. */
// run: -n 2 -- 20000
// long: -n 3 -- 2000000
// check: --mca check_buffering off
#include "members.h"

#include <malloc.h>

enum { AT_ONCE = 50000 };

static void hold_many(void)
{
    static MPI_Comm comms[AT_ONCE];
    for (int each = 0; each < AT_ONCE; each++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[each]);
    for (int each = 0; each < AT_ONCE && rank == 0; each++)
        MPI_Send(&each, 1, MPI_INT, 1, 0, comms[each]);
    for (int each = AT_ONCE - 1; each >= 0; each--) {
        int sent = each;
        if (rank == 1)
            MPI_Recv(&sent, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[each],
                     MPI_STATUS_IGNORE);
        EXPECT_EQUAL(sent, each);
        MPI_Comm_free(&comms[each]);
    }
}

static void churn(long rounds)
{
    for (long round = 0; round < rounds; round++) {
        MPI_Comm made[3];
        MPI_Request request;
        skew_contexts();
        MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &made[0]);
        MPI_Comm_set_errhandler(made[0], MPI_ERRORS_ABORT);
        MPI_Cart_create(made[0], 1, &size, &(int){1}, 0, &made[1]);
        MPI_Comm_idup(made[1], &made[2], &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Barrier(made[2]);
        for (int each = 0; each < LENGTH(made); each++)
            MPI_Comm_free(&made[each]);
    }
}

static long long allocated(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (long long)heap.uordblks + (long long)heap.hblkhd;
}

int main(int argc, char **argv)
{
    start_test(MPI_THREAD_SINGLE);
    EXPECT_EQUAL(argc, 2);
    churn(1000);
    long long before = allocated();
    churn(strtol(argv[1], NULL, 10));
    EXPECT(allocated() - before < 100000);
    hold_many();
    return MPI_Finalize();
}
