/* So many sends that a search through them for each would run into the test's time limit. */
// run: -n 2 --mca pml match -- cancel
// run: -n 2 --mca btl self,tcp --mca btl_tcp_eager_limit 512 -- reverse
#include "messages.h"

enum { SENDS = 300000, BYTES = 600 };

static MPI_Request requests[SENDS];
static char data[BYTES];

/* The first ones wait at the receiver, and the others are still queued here. */
static void cancel_all(void)
{
    for (int send = 0; rank == 0 && send < SENDS; send++) {
        MPI_Issend(data, 1, MPI_BYTE, 1, 0, WORLD, &requests[send]);
        if (send == SENDS / 2)
            MPI_Ssend(NULL, 0, MPI_BYTE, 1, 1, WORLD);
    }
    for (int step = 0; rank == 0 && step < SENDS; step++)
        MPI_Cancel(&requests[step % 2 ? step / 2 : SENDS - 1 - step / 2]);
    for (int send = 0; rank == 0 && send < SENDS; send++) {
        MPI_Status status;
        MPI_Wait(&requests[send], &status);
        EXPECT(was_cancelled(&status));
    }
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE);
}

static void receive_in_reverse(void)
{
    char *received = rank == 1 ? allocate((size_t)SENDS * BYTES) : NULL;
    fill(data, BYTES, 1);
    for (int tag = 0; rank == 0 && tag < SENDS; tag++)
        MPI_Isend(data, BYTES, MPI_BYTE, 1, tag, WORLD, &requests[tag]);
    if (rank == 1)
        MPI_Probe(0, SENDS - 1, WORLD, MPI_STATUS_IGNORE);
    for (int tag = SENDS - 1; rank == 1 && tag >= 0; tag--)
        MPI_Irecv(received + (size_t)tag * BYTES, BYTES, MPI_BYTE, 0, tag, WORLD, &requests[tag]);
    MPI_Waitall(SENDS, requests, MPI_STATUSES_IGNORE);
    for (int tag = 0; rank == 1 && tag < SENDS; tag++)
        EXPECT(memcmp(received + (size_t)tag * BYTES, data, BYTES) == 0);
    free(received);
}

int main(int argc, char **argv)
{
    if (is_checked())
        return 77; /* the check's own records make it too slow */
    start_test(MPI_THREAD_SINGLE);
    if (argc > 1 && strcmp(argv[1], "cancel") == 0)
        cancel_all();
    else
        receive_in_reverse();
    return MPI_Finalize();
}
