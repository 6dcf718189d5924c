/* Nonblocking calls on the shared pointer are local, and finish while the ranks compute. */
// run: -n 2 --mca btl self,tcp --mca sharedfp ^sm
// run: -n 2 --mca sharedfp p2p
// run: -n 2 --mca btl self,tcp --mca osc p2p --mca sharedfp window
// run: -n 2 --mca sharedfp lockedfile
#include <signal.h>

#include "files.h"

enum { CALLS = 100 };

static int words[CALLS];
static MPI_Request requests[CALLS];

static void start_all(MPI_File file, bool writing)
{
    for (int call = 0; call < CALLS; call++) {
        words[call] = writing ? call : -1;
        OK(writing ? MPI_File_iwrite_shared(file, &words[call], 1, MPI_INT, &requests[call])
                   : MPI_File_iread_shared(file, &words[call], 1, MPI_INT, &requests[call]));
    }
}

static bool is_stopped(pid_t process)
{
    char path[40], text[200] = "";
    snprintf(path, sizeof path, "/proc/%d/stat", process);
    EXPECT(read_plainly(path, text, sizeof text - 1) > 0);
    return strrchr(text, ')')[2] == 'T';
}

/* With all of rank 0's threads stopped, a call that needed an answer would never return. */
static void test_while_root_is_stopped(MPI_File file, bool writing)
{
    int root = getpid();
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    MPI_Bcast(&root, 1, MPI_INT, 0, MPI_COMM_WORLD);
    if (rank == 1) {
        EXPECT(kill(root, SIGSTOP) == 0);
        while (!is_stopped(root))
            usleep(1000);
        start_all(file, writing);
        EXPECT(kill(root, SIGCONT) == 0);
        OK(MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE));
        for (int call = 0; call < CALLS; call++)
            EXPECT_EQUAL(words[call], call);
    }
    publish(file);
}

static off_t size_without_mpi(void)
{
    struct stat status;
    EXPECT(stat("data", &status) == 0);
    return status.st_size;
}

/* Neither rank calls MPI until rank 1's writes are in the file. */
static void test_while_both_compute(MPI_File file)
{
    OK(MPI_File_set_size(file, 0));
    OK(MPI_File_seek_shared(file, 0, MPI_SEEK_SET));
    if (rank == 1)
        start_all(file, true);
    while (size_without_mpi() < (off_t)sizeof words)
        usleep(1000);
    if (rank == 1)
        OK(MPI_Waitall(CALLS, requests, MPI_STATUSES_IGNORE));
}

int main(void)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    MPI_File file = open_file("data", SCRATCH);
    test_while_root_is_stopped(file, true);
    test_while_root_is_stopped(file, false);
    test_while_both_compute(file);
    OK(MPI_File_close(&file));
    return finish_in_folder();
}
