/* A profiling library sees each call once, also where one call does the work of many. */
// run: -n 2
// run: -n 2 --mca coll ^sm --mca osc p2p --mca sharedfp window
#include "mpi/outcome.h"
#include "profiler.h"

#define WORLD MPI_COMM_WORLD

static long calls;

#define SEEN(function, ...)                                                                        \
    (EXPECT_EQUAL(function(__VA_ARGS__), MPI_SUCCESS), EXPECT_EQUAL(profiled_calls(), ++calls),    \
     EXPECT(strcmp(last_profiled_call(), #function) == 0))

static int ask_from_a_callback(MPI_Comm comm, int key, void *value, void *state)
{
    (void)key, (void)value, (void)state;
    calls++;
    SEEN(MPI_Comm_size, comm, &size);
    return MPI_SUCCESS;
}

static void communicate(void)
{
    int value = rank, sum, key;
    MPI_Comm alone, inter, merged;
    MPI_Request request;
    SEEN(MPI_Buffer_attach, MPI_BUFFER_AUTOMATIC, 0);
    SEEN(MPI_Bsend, &rank, 1, MPI_INT, !rank, 0, WORLD);
    SEEN(MPI_Recv, &value, 1, MPI_INT, !rank, 0, WORLD, MPI_STATUS_IGNORE);
    SEEN(MPI_Sendrecv_replace, &value, 1, MPI_INT, !rank, 0, !rank, 0, WORLD, MPI_STATUS_IGNORE);
    SEEN(MPI_Comm_split, WORLD, rank, 0, &alone);
    SEEN(MPI_Intercomm_create, alone, 0, WORLD, !rank, 0, &inter);
    SEEN(MPI_Intercomm_merge, inter, rank, &merged);
    SEEN(MPI_Iallreduce, &value, &sum, 1, MPI_INT, MPI_SUM, merged, &request);
    SEEN(MPI_Wait, &request, MPI_STATUS_IGNORE);
    SEEN(MPI_Comm_disconnect, &inter);
    SEEN(MPI_Comm_free, &alone);
    SEEN(MPI_Comm_create_keyval, MPI_COMM_DUP_FN, ask_from_a_callback, &key, NULL);
    SEEN(MPI_Comm_set_attr, merged, key, NULL);
    MPI_Comm_free(&merged);
    EXPECT_EQUAL(profiled_calls(), calls);
    SEEN(MPI_Comm_free_keyval, &key);
}

static void use_a_window(void)
{
    int *memory;
    MPI_Win win;
    SEEN(MPI_Win_allocate, sizeof *memory, 1, MPI_INFO_NULL, WORLD, &memory, &win);
    SEEN(MPI_Win_fence, 0, win);
    SEEN(MPI_Accumulate, &rank, 1, MPI_INT, !rank, 0, 1, MPI_INT, MPI_REPLACE, win);
    SEEN(MPI_Win_fence, 0, win);
    SEEN(MPI_Win_free, &win);
}

static void use_a_file(void)
{
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    SEEN(MPI_File_open, WORLD, "profiled-file", mode, MPI_INFO_NULL, &file);
    SEEN(MPI_File_set_view, file, 0, MPI_INT, MPI_INT, "external32", MPI_INFO_NULL);
    SEEN(MPI_File_write_ordered, file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    SEEN(MPI_File_write_shared, file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    SEEN(MPI_File_read_at_all, file, rank, &(int){0}, 1, MPI_INT, MPI_STATUS_IGNORE);
    SEEN(MPI_File_close, &file);
}

int main(void)
{
    SEEN(MPI_Init, NULL, NULL);
    SEEN(MPI_Comm_rank, WORLD, &rank);
    SEEN(MPI_Pcontrol, 2, "more");
    PMPI_Barrier(WORLD);
    communicate();
    use_a_window();
    use_a_file();
    SEEN(MPI_Finalize, );
    return 0;
}
