/* A thread that sends to a rank which has not started MPI does not stop another thread. Rank 2
   starts only once rank 0 has reached rank 1, which it learns from a file. */
// run: -n 3
#include <pthread.h>
#include <unistd.h>

#include "messages.h"

static void *send_to_latecomer(void *unused)
{
    MPI_Send(&(int){2}, 1, MPI_INT, 2, 0, WORLD);
    return unused;
}

int main(void)
{
    if (is_checked())
        return 77; /* the check waits until every rank has started, as MPI_Init may */
    char signal_file[64];
    snprintf(signal_file, sizeof signal_file, "latecomer-%d.tmp", (int)getppid());
    const char *early_rank = getenv("PMI_RANK");
    while (early_rank && *early_rank == '2' && unlink(signal_file) != 0)
        pause_for(10000);
    start_test(MPI_THREAD_MULTIPLE);
    if (rank == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, send_to_latecomer, NULL);
        pause_for(50000);
        MPI_Ssend(&(int){1}, 1, MPI_INT, 1, 0, WORLD);
        FILE *file = fopen(signal_file, "w");
        EXPECT(file && fclose(file) == 0);
        pthread_join(thread, NULL);
    } else {
        int value = 0;
        MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
        EXPECT_EQUAL(value, rank);
    }
    return MPI_Finalize();
}
