/* One-sided calls from the first rank to the last. */
#include "benchmarks.h"

#include <string.h>

/* The other ranks wait inside MPI meanwhile. */
#define ACCESS(name, call)                                                                         \
    static long name(const context *on, long rounds)                                               \
    {                                                                                              \
        for (long round = 0; round < rounds && on->rank == 0; round++) {                           \
            call;                                                                                  \
            MPI_Win_flush(on->last, on->window);                                                   \
        }                                                                                          \
        return rounds;                                                                             \
    }

ACCESS(get, MPI_Get(BLOCK(incoming), on->last, 0, on->bytes, MPI_BYTE, on->window))
ACCESS(put, MPI_Put(BLOCK(outgoing), on->last, 0, on->bytes, MPI_BYTE, on->window))
ACCESS(accumulate, MPI_Accumulate(on->outgoing, FLOATS, MPI_FLOAT, on->last, 0, FLOATS, MPI_FLOAT,
                                  MPI_SUM, on->window))
ACCESS(fetch_add,
       MPI_Fetch_and_op(on->outgoing, on->incoming, MPI_INT64_T, on->last, 0, MPI_SUM, on->window))

static long get_fence(const context *on, long rounds)
{
    MPI_Win_fence(MPI_MODE_NOPRECEDE, on->window);
    for (long round = 0; round < rounds; round++) {
        if (on->rank == 0)
            MPI_Get(BLOCK(incoming), on->last, 0, on->bytes, MPI_BYTE, on->window);
        MPI_Win_fence(round + 1 < rounds ? 0 : MPI_MODE_NOSUCCEED, on->window);
    }
    return rounds;
}

static int exposed_bytes(const context *on)
{
    return on->rank == on->last ? on->bytes : 0;
}

static bool allocate(context *on)
{
    char *exposed;
    MPI_Win_allocate(exposed_bytes(on), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed, &on->window);
    if (on->rank == on->last) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, on->rank, 0, on->window);
        memset(exposed, 0, (size_t)on->bytes);
        MPI_Win_unlock(on->rank, on->window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return true;
}

static bool create(context *on)
{
    MPI_Win_create(on->outgoing, exposed_bytes(on), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &on->window);
    return true;
}

static void free_window(context *on)
{
    MPI_Win_free(&on->window);
}

static bool allocate_and_lock(context *on)
{
    return allocate(on) && MPI_Win_lock_all(0, on->window) == MPI_SUCCESS;
}

static bool create_and_lock(context *on)
{
    return create(on) && MPI_Win_lock_all(0, on->window) == MPI_SUCCESS;
}

static void unlock_and_free(context *on)
{
    MPI_Win_unlock_all(on->window);
    free_window(on);
}

const fixture created_window = {create, free_window, NULL};
static const fixture allocated_window = {allocate, free_window, NULL};
static const fixture locked = {allocate_and_lock, unlock_and_free, NULL};
static const fixture created_and_locked = {create_and_lock, unlock_and_free, NULL};

const benchmark window_benchmarks[] = {
    {"get", "MPI_Get and a flush", 1, GIB, get, .fixture = &locked},
    {"get-created", "MPI_Get and a flush, in a window of MPI_Win_create", 1, GIB, get,
     .fixture = &created_and_locked},
    {"get-fence", "MPI_Get and MPI_Win_fence", 1, GIB, get_fence, .fixture = &allocated_window},
    {"put", "MPI_Put and a flush", 1, GIB, put, .fixture = &locked},
    {"accumulate", "MPI_Accumulate of floats and a flush", 4, GIB, accumulate, .fixture = &locked},
    {"fetch-add", "MPI_Fetch_and_op and a flush", 8, 8, fetch_add, .fixture = &locked},
    {0},
};
