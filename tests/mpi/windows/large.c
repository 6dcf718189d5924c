/* Displacements over 4 GiB; and, given "whole", single accesses of that size. */
// run: -n 2
// run: -n 2 --mca osc p2p
// long: -n 2 -- whole
// long: -n 2 --mca osc p2p -- whole
#include "windows.h"

static const MPI_Count BYTES = (1LL << 32) + 4099, STEP = 1000003;

static void check_far_end(MPI_Win win, const char *exposed)
{
    char found = 0;
    if (rank == 0)
        OK(MPI_Put("xyz", 3, MPI_CHAR, 1, BYTES - 3, 3, MPI_CHAR, win));
    OK(MPI_Win_fence(0, win));
    if (rank == 0)
        OK(MPI_Fetch_and_op("a", &found, MPI_CHAR, 1, BYTES - 2, MPI_REPLACE, win));
    OK(MPI_Win_fence(0, win));
    EXPECT(rank == 0 ? found == 'y' : memcmp(exposed + BYTES - 3, "xaz", 3) == 0);
}

/* Pages that are only read take no memory, so the origin marks a byte here and there. */
static void check_whole(MPI_Win win, const char *exposed)
{
    char *data = allocate(rank == 0 ? (size_t)BYTES : 0);
    for (MPI_Count at = BYTES - 1; rank == 0 && at >= 0; at -= STEP)
        data[at] = (char)(1 + at % 61);
    if (rank == 0)
        OK(MPI_Put_c(data, BYTES, MPI_BYTE, 1, 0, BYTES, MPI_BYTE, win));
    OK(MPI_Win_fence(0, win));
    if (rank == 0)
        OK(MPI_Accumulate_c(data, BYTES, MPI_INT8_T, 1, 0, BYTES, MPI_INT8_T, MPI_SUM, win));
    OK(MPI_Win_fence(0, win));
    if (rank == 0)
        OK(MPI_Get_c(data, BYTES, MPI_BYTE, 1, 0, BYTES, MPI_BYTE, win));
    OK(MPI_Win_fence(0, win));
    const char *sums = rank == 0 ? data : exposed;
    for (MPI_Count at = BYTES - 1; at > 0; at -= STEP)
        EXPECT(sums[at] == 2 * (1 + at % 61) && sums[at - 1] == 0);
    free(data);
}

int main(int argc, char **argv)
{
    start_in_ring();
    bool whole = argc == 2 && strcmp(argv[1], "whole") == 0;
    char *exposed = allocate(rank == 1 ? (size_t)BYTES : 0);
    MPI_Win win;
    OK(MPI_Win_create_c(exposed, rank * BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win));
    OK(MPI_Win_fence(0, win));
    (whole ? check_whole : check_far_end)(win, exposed);
    OK(MPI_Win_free(&win));
    free(exposed);
    return MPI_Finalize();
}
