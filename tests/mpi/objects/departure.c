/* A send can be cancelled after its receiver has finalized. Rank 1 leaves after one message, and
   rank 2 after two. */
// run: -n 3
// run: -n 3 --mca btl self,tcp
// check: --mca check_buffering off
#include "../messages/messages.h"

static bool is_cancelled(MPI_Request *request)
{
    MPI_Status status;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    return was_cancelled(&status);
}

int main(void)
{
    static char data[LARGEST];
    MPI_Request unwanted[3], received;
    start_test(MPI_THREAD_SINGLE);
    if (rank == 0) {
        MPI_Issend(data, 1, MPI_BYTE, 1, 1, WORLD, &unwanted[0]);
        MPI_Isend(data, LARGEST, MPI_BYTE, 1, 1, WORLD, &unwanted[1]);
        MPI_Issend(data, 1, MPI_BYTE, 2, 1, WORLD, &unwanted[2]);
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, WORLD);
        MPI_Ssend(NULL, 0, MPI_BYTE, 2, 0, WORLD);
        MPI_Issend(data, 1, MPI_BYTE, 2, 0, WORLD, &received);
        MPI_Recv(NULL, 0, MPI_BYTE, 2, 0, WORLD, MPI_STATUS_IGNORE);
        pause_for(200000);
        for (int place = 0; place < LENGTH(unwanted); place++)
            EXPECT(is_cancelled(&unwanted[place]));
        EXPECT(!is_cancelled(&received));
    } else {
        for (int message = 0; message < rank; message++)
            MPI_Recv(data, 1, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        if (rank == 2)
            MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
    }
    return MPI_Finalize();
}
