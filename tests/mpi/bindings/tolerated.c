/* What the standard forbids, but other MPIs accept with a clear meaning. */
// run: -n 3
// run: -n 3 --mca osc p2p --mca coll ^sm
// check: --mca check_portability off
#include "harness/expect.h"

#define WORLD MPI_COMM_WORLD
#define NO_TYPE MPI_DATATYPE_NULL

static void send_nothing_of_no_type(void)
{
    int next = (rank + 1) % size, count, value = 5;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(NULL, 0, NO_TYPE, MPI_ANY_SOURCE, 1, WORLD, &requests[0]);
    MPI_Send(NULL, 0, NO_TYPE, next, 1, WORLD);
    MPI_Isend(&value, 0, NO_TYPE, next, 2, WORLD, &requests[1]);
    MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, statuses);
    MPI_Get_count(statuses, MPI_INT, &count);
    EXPECT(count == 0 && value == 5);
    MPI_Waitall(2, requests, statuses);
    EXPECT_EQUAL(statuses[0].MPI_SOURCE, (rank + size - 1) % size);
    MPI_Bcast(NULL, 0, NO_TYPE, 0, WORLD);
    int all[3] = {0}, counts[] = {1, 0, 1};
    MPI_Allgatherv(&value, counts[rank], rank == 1 ? NO_TYPE : MPI_INT, all, counts,
                   (int[]){0, 1, 2}, MPI_INT, WORLD);
    EXPECT(all[0] == 5 && all[1] == 0 && all[2] == 5);
}

static void reduce_characters_and_fortran_integers(void)
{
    char letter = (char)('a' + rank);
    MPI_Allreduce(MPI_IN_PLACE, &letter, 1, MPI_CHARACTER, MPI_MAX, WORLD);
    EXPECT_EQUAL(letter, 'c');
    int64_t flags[] = {rank, INT64_C(1) << (40 + rank)};
    MPI_Allreduce(MPI_IN_PLACE, flags, 2, MPI_INTEGER8, MPI_LAND, WORLD);
    EXPECT(flags[0] == 0 && flags[1] == 1);
}

static void accumulate_bytes_and_swap_characters(void)
{
    unsigned char *bytes, old[4];
    MPI_Win win;
    MPI_Win_allocate(16, 1, MPI_INFO_NULL, WORLD, &bytes, &win);
    memset(bytes, 0, 16);
    MPI_Win_fence(0, win);
    MPI_Accumulate((unsigned char[]){100, 1}, 2, MPI_BYTE, 0, 0, 2, MPI_BYTE, MPI_SUM, win);
    unsigned char offer = (unsigned char)(100 * rank);
    MPI_Fetch_and_op(&offer, old, MPI_BYTE, 0, 2, MPI_MAX, win);
    MPI_Win_fence(0, win);
    EXPECT(rank > 0 || (bytes[0] == 300 % 256 && bytes[1] == 3 && bytes[2] == 200));
    if (rank == 1)
        MPI_Compare_and_swap("x", "", old, MPI_CHARACTER, 0, 3, win);
    if (rank == 2)
        MPI_Compare_and_swap(L"y", L"", old, MPI_WCHAR, 0, 4, win);
    MPI_Win_fence(0, win);
    EXPECT(rank > 0 || (bytes[3] == 'x' && memcmp(bytes + 4, L"y", sizeof *L"") == 0));
    MPI_Win_free(&win);
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    send_nothing_of_no_type();
    reduce_characters_and_fortran_integers();
    accumulate_bytes_and_swap_characters();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Send(&rank, 1, NO_TYPE, 0, 0, WORLD), MPI_ERR_TYPE);
    EXPECT_ERROR(MPI_Allreduce(MPI_IN_PLACE, &rank, 1, MPI_BYTE, MPI_SUM, WORLD), MPI_ERR_OP);
    return MPI_Finalize();
}
