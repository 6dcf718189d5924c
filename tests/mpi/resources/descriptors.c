/* A program that has closed descriptors 0, 1 and 2 can reach nothing of Weft's through them. The
   argument says whether it closes them before or after MPI_Init, or names the component whose
   library is to start after they are closed. */
// run: -n 1 --mca btl self,sm,tcp -- before
// run: -n 3 --mca btl self,sm,tcp -- before
// run: -n 3 --mca btl self,sm,tcp -- after
// run: -n 3 --mca btl self,tcp -- before
// run: -n 3 --mca btl self,tcp -- after
// run: -n 2 --mca btl self,ofi -x FI_PROVIDER=tcp -- btl_ofi
// run: -n 2 --mca pml ucx -x UCX_TLS=tcp,self -- pml_ucx
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "harness/expect.h"

static int errors; /* the real standard error */

/* A placeholder for a library's sake has O_PATH, and so allows neither reads nor writes. */
static void expect_closed(const char *when)
{
    for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++) {
        int flags = fcntl(standard, F_GETFL);
        if (flags >= 0 && !(flags & O_PATH)) {
            dprintf(errors, "rank %d: descriptor %d is open after %s\n", rank, standard, when);
            _Exit(1);
        }
    }
}

static void close_standard(void)
{
    errors = dup(STDERR_FILENO);
    EXPECT(close_range(STDIN_FILENO, STDERR_FILENO, 0) == 0);
}

static bool is_built(const char *component)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/components/.libs/%s.so", getenv("BUILD_TREE"), component);
    return access(path, F_OK) == 0;
}

static void *send_late(void *unused)
{
    usleep(50000);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    return unused;
}

static void sleep_beside_a_thread(void)
{
    pthread_t thread;
    MPI_Barrier(MPI_COMM_SELF);
    pthread_create(&thread, NULL, send_late, NULL);
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    pthread_join(thread, NULL);
}

static void meet_at_a_port(void)
{
    char port[MPI_MAX_PORT_NAME];
    MPI_Comm pair;
    if (rank == 0)
        MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, MPI_COMM_WORLD);
    expect_closed("MPI_Open_port");
    if (rank > 1)
        return;
    (rank ? MPI_Comm_connect : MPI_Comm_accept)(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &pair);
    expect_closed("connecting");
    MPI_Comm_disconnect(&pair);
    if (rank == 0)
        MPI_Close_port(port);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    if (strchr(argv[1], '_') && !is_built(argv[1]))
        return 77;
    bool later = strcmp(argv[1], "after") == 0;
    if (!later)
        close_standard();
    start_test(MPI_THREAD_MULTIPLE);
    if (later)
        close_standard();
    MPI_Barrier(MPI_COMM_WORLD); /* until now, a thread may be accepting late ranks */
    expect_closed("MPI_Init");

    int ours[3] = {rank, rank, rank}, theirs[3];
    MPI_Alltoall(ours, 1, MPI_INT, theirs, 1, MPI_INT, MPI_COMM_WORLD);
    EXPECT_EQUAL(theirs[size - 1], size - 1);
    expect_closed("messages");
    sleep_beside_a_thread();
    expect_closed("a sleep");
    if (size > 1)
        meet_at_a_port();
    MPI_Finalize();
    expect_closed("MPI_Finalize");
    return 0;
}
