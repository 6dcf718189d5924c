/* Finalizing finishes the transfers of open files, so that _exit may follow at once. */
// run: -n 2
// run: -n 2 --mca sharedfp p2p
#include <pthread.h>
#include <sys/syscall.h>

#include "files.h"

enum { WORDS = 1 << 17 };

static int words[WORDS], found[2 * WORDS];
static pthread_t main_thread;

/* The library's threads are slow to write. */
ssize_t pwrite(int descriptor, const void *data, size_t bytes, off_t offset)
{
    if (!pthread_equal(pthread_self(), main_thread))
        usleep(100000);
    return syscall(SYS_pwrite64, descriptor, data, bytes, offset);
}

/* Leaves a write unfinished, and gives a descriptor of its file, which has no name any more. */
static int start_writing(MPI_Comm comm, bool collective)
{
    MPI_File file;
    MPI_Request request;
    OK(MPI_File_open(comm, "data", MAKE, MPI_INFO_NULL, &file));
    int descriptor = open("data", O_RDONLY);
    MPI_Barrier(comm);
    EXPECT(descriptor >= 0 && (rank != 0 || unlink("data") == 0));
    if (collective) {
        interleave(file, 1, MPI_INT, "native");
        OK(MPI_File_write_all_begin(file, words, WORDS, MPI_INT));
    } else {
        OK(MPI_File_iwrite_at(file, (MPI_Offset)sizeof words * rank, words, WORDS, MPI_INT,
                              &request));
        OK(MPI_Request_free(&request));
    }
    return descriptor;
}

static void expect_written(int descriptor, bool collective)
{
    memset(found, 0, sizeof found);
    EXPECT(pread(descriptor, found, sizeof found, 0) > 0);
    for (int i = 0; i < WORDS; i++)
        EXPECT_EQUAL(found[collective ? 2 * i + rank : rank * WORDS + i], words[i]);
}

int main(void)
{
    main_thread = pthread_self();
    start_in_new_folder(MPI_THREAD_SINGLE);
    for (int i = 0; i < WORDS; i++)
        words[i] = i + 1;

    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
    OK(MPI_Comm_create_from_group(group, "unclosed", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    int alone = start_writing(comm, false);
    OK(MPI_Session_finalize(&session));
    expect_written(alone, false);

    alone = start_writing(MPI_COMM_WORLD, false);
    int together = start_writing(MPI_COMM_WORLD, true);
    OK(finish_in_folder());
    expect_written(alone, false);
    expect_written(together, true);
    return 0;
}
