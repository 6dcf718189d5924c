/* Where a collective fails on some ranks, no other may take what they pass on for its result.
   Here the failure is one rank's count, which is too small. */
// run: -n 3 --mca coll ^sm
// run: -n 4 --mca coll ^sm
// run: -n 7 --mca coll ^sm
// run: -n 4 --mca coll_base_attach_after 0
// run: -n 4 --mca coll_base_attach_after 0 --mca coll_sm_flat_ranks 2
// run: -n 6 --mca coll_base_attach_after 0 --mca coll_sm_flat_ranks 2 --mca coll_sm_radix 2
// run: -n 2 --mca coll_base_attach_after 0
#include "harness/expect.h"

/* Each gives the call's result, and leaves the last number that it should have delivered. */

static int add_up(MPI_Comm comm, int count, int *last)
{
    int ones[2] = {1, 1}, sums[2] = {0};
    int result = MPI_Allreduce(ones, sums, count, MPI_INT, MPI_SUM, comm);
    *last = sums[count - 1];
    return result;
}

static int add_up_later(MPI_Comm comm, int count, int *last)
{
    int ones[2] = {1, 1}, sums[2] = {0};
    MPI_Request request;
    MPI_Iallreduce(ones, sums, count, MPI_INT, MPI_SUM, comm, &request);
    int result = MPI_Wait(&request, MPI_STATUS_IGNORE);
    *last = sums[count - 1];
    return result;
}

static int broadcast(MPI_Comm comm, int count, int *last)
{
    int sizes[2] = {rank ? 0 : size, rank ? 0 : size};
    int result = MPI_Bcast(sizes, count, MPI_INT, 0, comm);
    *last = sizes[count - 1];
    return result;
}

/* Among two ranks, the counts then lie on both sides of what one cache line carries. */
static int add_up_doubles(MPI_Comm comm, int count, int *last)
{
    double ones[2] = {1, 1}, sums[2] = {0};
    int result = MPI_Allreduce(ones, sums, count, MPI_DOUBLE, MPI_SUM, comm);
    *last = (int)sums[count - 1];
    return result;
}

static int gather_to_all(MPI_Comm comm, int count, int *last)
{
    int sizes[2] = {size, size}, all[2 * size];
    int result = MPI_Allgather(sizes, count, MPI_INT, all, count, MPI_INT, comm);
    *last = all[count * size - 1];
    return result;
}

/* A block that is too long for its receiver fails there alone, and the communicator stays usable.
 */
static void truncate_varying(int count)
{
    MPI_Comm comm;
    int *out = allocate((size_t)size * count * sizeof *out),
        *in = allocate((size_t)size * count * sizeof *in);
    int sent[size], expected[size], places[size];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int member = 0; member < size; member++) {
        sent[member] = count;
        expected[member] = count - (rank == 0 && member == 1);
        places[member] = member * count;
        out[places[member] + count - 1] = 7;
    }
    EXPECT_ERROR(MPI_Alltoallv(out, sent, places, MPI_INT, in, expected, places, MPI_INT, comm),
                 rank == 0 ? MPI_ERR_TRUNCATE : MPI_SUCCESS);
    EXPECT_EQUAL(in[2 * count - 1], rank == 0 ? 0 : 7);
    EXPECT_EQUAL(MPI_Barrier(comm), MPI_SUCCESS);
    MPI_Comm_free(&comm);
    free(out);
    free(in);
}

static void expect_exchange(MPI_Comm comm, int count, int round)
{
    int out[count], all[size][count], wrong = 0;
    for (int i = 0; i < count; i++)
        out[i] = (round * size + rank) * count + i;
    EXPECT_EQUAL(MPI_Allgather(out, count, MPI_INT, all, count, MPI_INT, comm), MPI_SUCCESS);
    for (int i = 0; i < size * count; i++)
        wrong += all[i / count][i % count] != round * size * count + i;
    EXPECT_EQUAL(wrong, 0);
}

/* Two ranks swap the buffers of their exchanges, and must still agree on them after a failure.
   Longer calls would disagree on their number of steps, which leaves the communicator unusable. */
static void exchange_after_failure(int sent, int expected)
{
    enum { COUNT = 1000 };
    MPI_Comm comm;
    int out[COUNT] = {0}, all[2][COUNT];
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    for (int faulty_rank = 0; faulty_rank < 2; faulty_rank++) {
        bool is_faulty = rank == faulty_rank;
        expect_exchange(comm, COUNT, 0);
        EXPECT(MPI_Allgather(out, is_faulty ? sent : COUNT, MPI_INT, all,
                             is_faulty ? expected : COUNT, MPI_INT, comm) != MPI_SUCCESS);
        for (int round = 1; round < 200; round++)
            expect_exchange(comm, round % 3 ? COUNT : 30 * COUNT, round);
    }
    MPI_Comm_free(&comm);
}

static void fail_on(int (*call)(MPI_Comm comm, int count, int *last), int faulty_rank)
{
    MPI_Comm comm;
    int last;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Barrier(comm);
    int has_failed = call(comm, rank == faulty_rank ? 1 : 2, &last) != MPI_SUCCESS;
    if (!has_failed)
        EXPECT_EQUAL(last, size);
    MPI_Allreduce(MPI_IN_PLACE, &has_failed, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    EXPECT(has_failed);
    MPI_Comm_free(&comm);
}

int main(void)
{
    if (is_checked())
        return 77; /* which rightly ends the job at the first wrong count */
    start_test(MPI_THREAD_SINGLE);
    for (int faulty_rank = 0; faulty_rank < size; faulty_rank++) {
        fail_on(add_up, faulty_rank);
        fail_on(add_up_later, faulty_rank);
        fail_on(broadcast, faulty_rank);
        fail_on(add_up_doubles, faulty_rank);
        fail_on(gather_to_all, faulty_rank);
    }
    if (size == 2) {
        exchange_after_failure(2, 2);
        exchange_after_failure(500, 500);
        exchange_after_failure(1000, 500);
    }
    truncate_varying(2);
    truncate_varying(20000);
    return MPI_Finalize();
}
