/* The program's callbacks stay on its own thread while the library's thread advances a write. */
// run: -n 2
// run: -n 3 --mca coll p2p
#include <pthread.h>

#include "files.h"

enum { WORDS = 1 << 17, FEW = 1000 };

static int words[WORDS];
static pthread_t main_thread;
static int sums, conversions, events;

static void count_call(int *calls)
{
    EXPECT(pthread_equal(pthread_self(), main_thread));
    ++*calls;
}

static void add(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    count_call(&sums);
    *(int *)inout += *(int *)in;
}

static int convert(void *user, MPI_Datatype type, int count, void *file, MPI_Offset at, void *state)
{
    (void)type, (void)state;
    count_call(&conversions);
    memcpy(file, (int *)user + at, (size_t)count * sizeof(int));
    return MPI_SUCCESS;
}

static int extent(MPI_Datatype type, MPI_Aint *bytes, void *state)
{
    (void)type, (void)state;
    *bytes = sizeof(int);
    return MPI_SUCCESS;
}

static void hear(MPI_T_event_instance event, MPI_T_event_registration registration,
                 MPI_T_cb_safety safety, void *state)
{
    (void)registration, (void)safety, (void)state;
    static MPI_Count latest;
    MPI_Count now;
    OK(MPI_T_event_get_timestamp(event, &now));
    EXPECT(now >= latest);
    latest = now;
    count_call(&events);
}

/* Only the library's thread can bring the file to its full size meanwhile. */
static void compute_until_written(const char *path)
{
    struct stat facts;
    while (stat(path, &facts) == 0 && facts.st_size < (off_t)sizeof words * size)
        usleep(1000);
}

/* Rank 0 has started everything, and has left MPI, before the others send anything. */
static void wait_for_rank_0(void)
{
    while (rank != 0 && access("started", F_OK) != 0)
        usleep(1000);
}

int main(void)
{
    start_in_new_folder(MPI_THREAD_SINGLE);
    main_thread = pthread_self();
    MPI_Op op;
    MPI_Op_create(add, 1, &op);
    OK(MPI_Register_datarep("ours", MPI_CONVERSION_FN_NULL, convert, extent, NULL));
    MPI_File plain = open_file("plain", SCRATCH), converted = open_file("converted", SCRATCH);
    interleave(plain, 1, MPI_INT, "native");
    interleave(converted, 1, MPI_INT, "ours");

    int event_count;
    MPI_T_event_registration registration;
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0}));
    OK(MPI_T_event_get_num(&event_count));
    if (event_count > 0) { /* only pml/match has one */
        OK(MPI_T_event_handle_alloc(0, NULL, MPI_INFO_NULL, &registration));
        OK(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_MPI_RESTRICTED,
                                         MPI_INFO_NULL, NULL, hear));
    }

    int sum = rank + 1;
    MPI_Request requests[3];
    wait_for_rank_0();
    MPI_Request unexpected; /* raises the event on rank 0 */
    MPI_Isend(NULL, 0, MPI_INT, rank == 1 ? 0 : MPI_PROC_NULL, 0, MPI_COMM_WORLD, &unexpected);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, op, MPI_COMM_WORLD, &requests[0]);
    OK(MPI_File_iwrite_all(converted, words, FEW, MPI_INT, &requests[1]));
    OK(MPI_File_iwrite_all(plain, words, WORDS, MPI_INT, &requests[2]));
    EXPECT(rank != 0 || mkdir("started", 0700) == 0);
    if (!is_checked()) /* the check's own steps wait for the program */
        compute_until_written("plain");
    OK(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));

    EXPECT_EQUAL(sum, size * (size + 1) / 2);
    EXPECT(conversions > 0);
    if (rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        EXPECT(events > 0 || event_count == 0);
        EXPECT(rmdir("started") == 0);
    }
    MPI_Wait(&unexpected, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, &sums, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    EXPECT(sums > 0);

    /* The program waits for its operator while the library's thread still has work. */
    if (rank == 0)
        OK(MPI_File_iwrite_all(plain, words, WORDS, MPI_INT, &requests[1]));
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, op, MPI_COMM_WORLD, &requests[0]);
    if (rank == 0)
        usleep(20000);
    OK(MPI_Wait(&requests[0], MPI_STATUS_IGNORE));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank != 0)
        OK(MPI_File_iwrite_all(plain, words, WORDS, MPI_INT, &requests[1]));
    OK(MPI_Wait(&requests[1], MPI_STATUS_IGNORE));

    OK(MPI_T_finalize());
    MPI_Op_free(&op);
    OK(MPI_File_close(&plain));
    OK(MPI_File_close(&converted));
    return finish_in_folder();
}
