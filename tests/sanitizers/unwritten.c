/* Data arrives, by every way, in memory that this process has never written. A memory checker must
   see it as initialised, also where the other process has copied it there. */
#include "mpi/messages/messages.h"

static char *out;

static char *unwritten(void)
{
    char *memory = malloc(LARGEST);
    EXPECT(memory != NULL);
    return memory;
}

static void check_and_free(char *in, int bytes)
{
    EXPECT(holds(in, bytes, 1));
    free(in);
}

static void by_message(int bytes)
{
    if (rank == 0)
        MPI_Send(out, bytes, MPI_BYTE, 1, 0, WORLD);
    if (rank != 1)
        return;
    char *in = unwritten();
    MPI_Recv(in, bytes, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
    check_and_free(in, bytes);
}

static void by_broadcast(int bytes)
{
    char *in = rank ? unwritten() : fill(unwritten(), bytes, 1);
    MPI_Bcast(in, bytes, MPI_BYTE, 0, WORLD);
    check_and_free(in, bytes);
}

static void by_put_and_get(int bytes)
{
    char *exposed = unwritten(), *in = unwritten();
    int next = (rank + 1) % size;
    MPI_Win window;
    MPI_Win_create(exposed, LARGEST, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(out, bytes, MPI_BYTE, next, 0, bytes, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    MPI_Get(in, bytes, MPI_BYTE, next, 0, bytes, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    check_and_free(exposed, bytes);
    check_and_free(in, bytes);
}

int main(void)
{
    start_test(MPI_THREAD_SINGLE);
    out = fill(unwritten(), LARGEST, 1);
    for (int place = 0; place < LENGTH(sizes); place++) {
        for (int repeat = 0; repeat < 8; repeat++) /* long messages go by either of two ways */
            by_message(sizes[place]);
        by_broadcast(sizes[place]);
        by_put_and_get(sizes[place]);
    }
    free(out);
    return MPI_Finalize();
}
