/* The timed loops. */
#include "benchmarks.h"

#include <string.h>

const char *const family_names[FAMILIES] = {"messages", "collectives", "windows", "files"};

static long latency(const stage *on, long rounds)
{
    int partner = on->last - on->rank;
    for (long round = 0; round < rounds && (on->rank == 0 || on->rank == on->last); round++) {
        if (on->rank == 0)
            MPI_Send(on->outgoing, on->bytes, MPI_BYTE, partner, 0, MPI_COMM_WORLD);
        MPI_Recv(on->incoming, on->bytes, MPI_BYTE, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (on->rank != 0)
            MPI_Send(on->outgoing, on->bytes, MPI_BYTE, partner, 0, MPI_COMM_WORLD);
    }
    return 2 * rounds;
}

/* Pending receives may not share memory, so a burst has only as many as fit the buffer. */
static long stream(const stage *on, long rounds)
{
    enum { LONGEST_BURST = 64 };
    MPI_Request requests[LONGEST_BURST];
    MPI_Status statuses[LONGEST_BURST];
    int burst = on->bytes < LEAST_BUFFER ? LEAST_BUFFER / on->bytes : 1;
    burst = burst < LONGEST_BURST ? burst : LONGEST_BURST;
    for (long round = 0; round < rounds && (on->rank == 0 || on->rank == on->last); round++) {
        for (int each = 0; each < burst; each++)
            if (on->rank == 0)
                MPI_Isend(on->outgoing, on->bytes, MPI_BYTE, on->last, 0, MPI_COMM_WORLD,
                          &requests[each]);
            else
                MPI_Irecv(on->incoming + each * on->bytes, on->bytes, MPI_BYTE, 0, 0,
                          MPI_COMM_WORLD, &requests[each]);
        MPI_Waitall(burst, requests, statuses);
        if (on->rank == 0)
            MPI_Recv(NULL, 0, MPI_BYTE, on->last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        else
            MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    return burst * rounds;
}

#define REPEAT(name, call)                                                                         \
    static long name(const stage *on, long rounds)                                                 \
    {                                                                                              \
        for (long round = 0; round < rounds; round++)                                              \
            call;                                                                                  \
        return rounds;                                                                             \
    }

#define FLOATS (on->bytes / (int)sizeof(float))
#define BLOCK(buffer) on->buffer, on->bytes, MPI_BYTE
#define SUM on->outgoing, on->incoming, FLOATS, MPI_FLOAT, MPI_SUM

REPEAT(barrier, ((void)on, MPI_Barrier(MPI_COMM_WORLD)))
REPEAT(bcast, MPI_Bcast(BLOCK(incoming), 0, MPI_COMM_WORLD))
REPEAT(reduce, MPI_Reduce(SUM, 0, MPI_COMM_WORLD))
REPEAT(allreduce, MPI_Allreduce(SUM, MPI_COMM_WORLD))
REPEAT(reduce_scatter, MPI_Reduce_scatter_block(SUM, MPI_COMM_WORLD))
REPEAT(gather, MPI_Gather(BLOCK(outgoing), BLOCK(incoming), 0, MPI_COMM_WORLD))
REPEAT(scatter, MPI_Scatter(BLOCK(outgoing), BLOCK(incoming), 0, MPI_COMM_WORLD))
REPEAT(allgather, MPI_Allgather(BLOCK(outgoing), BLOCK(incoming), MPI_COMM_WORLD))
REPEAT(alltoall, MPI_Alltoall(BLOCK(outgoing), BLOCK(incoming), MPI_COMM_WORLD))

/* The other ranks wait inside MPI meanwhile. */
#define ACCESS(name, call)                                                                         \
    static long name(const stage *on, long rounds)                                                 \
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

REPEAT(write_shared, MPI_File_write_shared(on->file, BLOCK(outgoing), MPI_STATUS_IGNORE))
REPEAT(write_ordered, MPI_File_write_ordered(on->file, BLOCK(outgoing), MPI_STATUS_IGNORE))

const benchmark benchmarks[] = {
    {"latency", "Half a round trip of a message", MESSAGES, latency, MICROSECONDS, 1, GIB, false},
    {"bandwidth", "Bursts of messages, one way", MESSAGES, stream, MEGABYTES_A_SECOND, 1, GIB,
     false},
    {"rate", "Bursts of short messages, one way", MESSAGES, stream, MILLIONS_A_SECOND, 1, 4 * KIB,
     false},
    {"barrier", "MPI_Barrier", COLLECTIVES, barrier, MICROSECONDS, 0, 0, false},
    {"bcast", "MPI_Bcast", COLLECTIVES, bcast, MICROSECONDS, 1, GIB, false},
    {"reduce", "MPI_Reduce, a sum of floats", COLLECTIVES, reduce, MICROSECONDS, 4, GIB, false},
    {"allreduce", "MPI_Allreduce, a sum of floats", COLLECTIVES, allreduce, MICROSECONDS, 4, GIB,
     false},
    {"reduce-scatter", "MPI_Reduce_scatter_block, a sum of floats", COLLECTIVES, reduce_scatter,
     MICROSECONDS, 4, GIB, true},
    {"gather", "MPI_Gather", COLLECTIVES, gather, MICROSECONDS, 1, GIB, true},
    {"scatter", "MPI_Scatter", COLLECTIVES, scatter, MICROSECONDS, 1, GIB, true},
    {"allgather", "MPI_Allgather", COLLECTIVES, allgather, MICROSECONDS, 1, GIB, true},
    {"alltoall", "MPI_Alltoall", COLLECTIVES, alltoall, MICROSECONDS, 1, GIB, true},
    {"get", "MPI_Get and a flush", WINDOWS, get, MICROSECONDS, 1, GIB, false},
    {"put", "MPI_Put and a flush", WINDOWS, put, MICROSECONDS, 1, GIB, false},
    {"accumulate", "MPI_Accumulate of floats and a flush", WINDOWS, accumulate, MICROSECONDS, 4,
     GIB, false},
    {"fetch-add", "MPI_Fetch_and_op and a flush", WINDOWS, fetch_add, MICROSECONDS, 8, 8, false},
    {"write-shared", "MPI_File_write_shared by every rank", FILES, write_shared, MICROSECONDS, 1,
     MIB, false},
    {"write-ordered", "MPI_File_write_ordered", FILES, write_ordered, MICROSECONDS, 1, MIB, false},
    {0},
};

benchmark_set benchmarks_named(const char *name)
{
    benchmark_set found = 0;
    for (const benchmark *each = benchmarks; each->name; each++)
        if (strcmp(name, each->name) == 0 || strcmp(name, family_names[each->family]) == 0)
            found |= only(each);
    return found;
}
