/* Transfers finish while one rank stays outside MPI. It stays there until the other has finished,
   which it learns from a file, so without the progress thread the job would hang. */
// run: -n 2
// run: -n 2 --mca single_copy false
// run: -n 2 --mca btl self,tcp --mca osc p2p --mca coll p2p
// run: -n 2 --mca btl self,tcp -- first
// run: -n 2 --mca btl self,unix --mca osc p2p
#include <dirent.h>
#include <unistd.h>

#include "messages.h"

enum { INTS = LARGEST / sizeof(int), BURST = 20000, PARTITIONS = 4 };

static int out[2 * INTS], in[INTS];
static char flag[64];

/* Rank 1 starts its part and computes. Rank 0 finishes. */
static void finish_alone(int count, MPI_Request *requests)
{
    if (rank == 1)
        while (unlink(flag) != 0)
            pause_for(1000);
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    if (rank == 0)
        EXPECT_EQUAL(fclose(fopen(flag, "w")), 0);
    MPI_Barrier(WORLD);
}

static void expect_received(int stride, int factor)
{
    for (int place = 0; place < (int)INTS; place++)
        EXPECT_EQUAL(in[place], factor * stride * place);
    memset(in, 0, sizeof in);
}

static void transfer(int sender, int stride)
{
    MPI_Datatype spaced;
    MPI_Request request;
    MPI_Type_vector(INTS, 1, stride, MPI_INT, &spaced);
    MPI_Type_commit(&spaced);
    if (rank == sender)
        MPI_Isend(out, 1, spaced, 1 - rank, 0, WORLD, &request);
    else
        MPI_Irecv(in, INTS, MPI_INT, sender, 0, WORLD, &request);
    MPI_Type_free(&spaced);
    finish_alone(1, &request);
    if (rank != sender)
        expect_received(stride, 1);
}

static void persistent(void)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Ssend_init(out, INTS, MPI_INT, 1, 0, WORLD, &request);
    else
        MPI_Recv_init(in, INTS, MPI_INT, 0, 0, WORLD, &request);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&request);
        finish_alone(1, &request);
        if (rank == 1)
            expect_received(1, 1);
    }
    MPI_Request_free(&request);
}

static void buffered(void)
{
    MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0);
    if (rank == 1)
        MPI_Bsend(out, INTS, MPI_INT, 0, 0, WORLD);
    else
        MPI_Recv(in, INTS, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    finish_alone(0, NULL);
    if (rank == 0)
        expect_received(1, 1);
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
}

static void partitioned(void)
{
    MPI_Request request;
    if (rank == 1)
        MPI_Psend_init(out, PARTITIONS, INTS / PARTITIONS, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL,
                       &request);
    else
        MPI_Precv_init(in, 1, INTS, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (rank == 1)
        MPI_Pready_range(0, PARTITIONS - 1, request);
    finish_alone(1, &request);
    if (rank == 0)
        expect_received(1, 1);
    MPI_Request_free(&request);
}

/* More short messages than any transport buffers. */
static void burst(void)
{
    static MPI_Request requests[BURST];
    if (rank == 0)
        pause_for(20000);
    for (int message = 0; message < BURST; message++)
        if (rank == 1) {
            MPI_Isend(&out[message], 100, MPI_INT, 0, 0, WORLD, &requests[message]);
        } else {
            MPI_Recv(in, 100, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
            EXPECT_EQUAL(in[99], message + 99);
        }
    finish_alone(rank == 1 ? BURST : 0, requests);
}

static void collectives(void)
{
    MPI_Request request;
    for (int round = 0; round < 40; round++) /* so that coll/sm attaches */
        MPI_Barrier(WORLD);
    MPI_Iallreduce(out, in, INTS, MPI_INT, MPI_SUM, WORLD, &request);
    finish_alone(1, &request);
    expect_received(1, 2);
    MPI_Allreduce_init(out, in, INTS, MPI_INT, MPI_MAX, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    finish_alone(1, &request);
    expect_received(1, 1);
    MPI_Request_free(&request);
}

static void window(void)
{
    MPI_Win win;
    MPI_Win_create(out, sizeof out, sizeof *out, MPI_INFO_NULL, WORLD, &win);
    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
        MPI_Get_accumulate(NULL, 0, MPI_INT, in, INTS, MPI_INT, 1, 0, INTS, MPI_INT, MPI_NO_OP,
                           win);
        MPI_Win_unlock(1, win);
        expect_received(1, 1);
    }
    finish_alone(0, NULL);
    MPI_Win_free(&win);
}

static int count_threads(void)
{
    int count = 0;
    DIR *threads = opendir("/proc/self/task");
    for (const struct dirent *each; (each = readdir(threads));)
        count += *each->d_name != '.';
    closedir(threads);
    return count;
}

/* Blocking calls leave nothing pending. The exceptions are libfabric and UCX, which may refuse or
   queue a packet, such as a long one or the first to a peer. */
static void blocking_calls_start_no_thread(void)
{
    const char *btl = getenv("WEFT_MPIEXEC_MCA_btl"), *pml = getenv("WEFT_MPIEXEC_MCA_pml");
    bool may_queue = pml || (btl && (strstr(btl, "ofi") || strstr(btl, "ucx")));
    int threads = count_threads();
    MPI_Bcast(flag, sizeof flag, MPI_CHAR, 0, WORLD);
    MPI_Sendrecv(out, 100, MPI_INT, 1 - rank, 0, in, 100, MPI_INT, 1 - rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Allreduce(out, in, INTS / 8, MPI_INT, MPI_SUM, WORLD);
    EXPECT(may_queue || count_threads() <= threads);
}

/* The job's first message needs a connection, which a rank that computes must accept. */
static void first_message(const char *name)
{
    MPI_Request request;
    snprintf(flag, sizeof flag, "overlap-%s-%d.tmp", name, (int)getppid());
    if (rank == 0)
        MPI_Isend(&out[7], 1, MPI_INT, 1, 0, WORLD, &request);
    else
        MPI_Irecv(in, 1, MPI_INT, 0, 0, WORLD, &request);
    finish_alone(1, &request);
    EXPECT_EQUAL(in[0], rank == 1 ? 7 : 0);
}

int main(int argc, char **argv)
{
    if (is_checked())
        return 77; /* the check makes a collective wait until all have started it */
    start_test(MPI_THREAD_SINGLE);
    for (int place = 0; place < LENGTH(out); place++)
        out[place] = place;
    if (argc > 1) {
        first_message(argv[1]);
        return MPI_Finalize();
    }
    snprintf(flag, sizeof flag, "overlap-%d.tmp", (int)getpid());
    blocking_calls_start_no_thread();
    for (int stride = 1; stride <= 2; stride++)
        for (int sender = 0; sender < 2; sender++)
            transfer(sender, stride);
    persistent();
    buffered();
    partitioned();
    burst();
    collectives();
    window();
    return MPI_Finalize();
}
