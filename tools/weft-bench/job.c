/* What a job costs apart from its communication, and how far apart its cores are. */
#include "benchmarks.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { IDLE_FACTOR = 100, RING_LINES = 64, LINE_BYTES = 128 };

/* The mean of all ranks' resident sets, in MiB. */
static double memory(const context *on)
{
    long pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || fscanf(file, "%*s %20ld", &pages) != 1) {
        complain("cannot read /proc/self/statm");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    if (file)
        fclose(file);
    MPI_Allreduce(MPI_IN_PLACE, &pages, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    return (double)pages * (double)sysconf(_SC_PAGESIZE) / MIB / on->size;
}

static double memory_after_alltoall(const context *on)
{
    size_t bytes = (size_t)on->bytes * (size_t)on->size;
    char *buffers = memset(resize(NULL, 2 * bytes), 1, 2 * bytes);
    MPI_Alltoall(buffers, on->bytes, MPI_BYTE, buffers + bytes, on->bytes, MPI_BYTE,
                 MPI_COMM_WORLD);
    double result = memory(on);
    free(buffers);
    return result;
}

/* All ranks wait for the last one, which sleeps. clock() counts every thread of the process. */
static double idle(const context *on)
{
    double pause = IDLE_FACTOR * on->seconds, begun = monotonic_seconds();
    clock_t used = clock();
    if (on->rank == on->last)
        nanosleep(&(struct timespec){(time_t)pause, (long)((pause - (double)(time_t)pause) * 1e9)},
                  NULL);
    MPI_Bcast(&(int){0}, 1, MPI_INT, on->last, MPI_COMM_WORLD);
    return 100.0 * (double)(clock() - used) / CLOCKS_PER_SEC / (monotonic_seconds() - begun);
}

/* As in a message queue, each direction has a ring of lines. */
static _Atomic long *line_of(const context *on, bool is_reply, long number)
{
    return (_Atomic long *)((char *)on->memory +
                            (is_reply * RING_LINES + number % RING_LINES) * LINE_BYTES);
}

/* A ping-pong by plain loads and stores, which is the lower bound for any library's latency. */
static long cache_line(const context *on, long rounds)
{
    static long number;
    for (long round = 0; round < rounds && is_in_pair(on); round++) {
        _Atomic long *ours = line_of(on, on->rank != 0, ++number);
        _Atomic long *theirs = line_of(on, on->rank == 0, number);
        if (on->rank == 0)
            atomic_store_explicit(ours, number, memory_order_release);
        while (atomic_load_explicit(theirs, memory_order_acquire) != number) {
        }
        if (on->rank != 0)
            atomic_store_explicit(ours, number, memory_order_release);
    }
    return 2 * rounds;
}

static bool share_memory(context *on)
{
    int node_size, unit;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &on->comm);
    MPI_Comm_size(on->comm, &node_size);
    MPI_Comm_free(&on->comm);
    if (node_size < on->size)
        return false;
    MPI_Aint bytes = on->rank == 0 ? 2 * RING_LINES * LINE_BYTES : 0;
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &on->memory, &on->window);
    if (on->rank == 0)
        memset(on->memory, 0, (size_t)bytes);
    MPI_Win_shared_query(on->window, 0, &bytes, &unit, &on->memory);
    return true;
}

static void free_memory(context *on)
{
    MPI_Win_free(&on->window);
}

static const fixture shared_memory = {share_memory, free_memory, NULL};

const benchmark job_benchmarks[] = {
    {"start-up", "A whole job with one MPI_Allreduce", 0, 0, .run = NULL},
    {"memory", "Resident memory of a rank", 0, 0, .measure = memory, .unit = MEBIBYTES},
    {"memory-alltoall", "The same after one MPI_Alltoall, with its buffers", 2 * KIB, 2 * KIB,
     .measure = memory_after_alltoall, .unit = MEBIBYTES},
    {"idle", "Processor use of a rank that waits", 0, 0, .measure = idle, .unit = PERCENT},
    {"cache-line", "One cache line from core to core, without MPI", 0, 0, cache_line,
     .fixture = &shared_memory},
    {0},
};
