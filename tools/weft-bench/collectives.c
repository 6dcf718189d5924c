/* Collective calls on all ranks. */
#include "benchmarks.h"

#include <stdlib.h>

#define SUM on->outgoing, on->incoming, FLOATS, MPI_FLOAT, MPI_SUM

/* With a new root in each round, one call cannot overlap the next. */
#define NEXT_ROOT ((int)(round % on->size))

/* The fixture's memory holds a count for each rank, and then a displacement for each. */
#define BLOCKS(buffer) on->buffer, (int *)on->memory, (int *)on->memory + on->size, MPI_BYTE

REPEAT(barrier, ((void)on, MPI_Barrier(MPI_COMM_WORLD)))
REPEAT(bcast, MPI_Bcast(BLOCK(incoming), 0, MPI_COMM_WORLD))
REPEAT(reduce, MPI_Reduce(SUM, 0, MPI_COMM_WORLD))
REPEAT(allreduce, MPI_Allreduce(SUM, MPI_COMM_WORLD))
REPEAT(reduce_scatter, MPI_Reduce_scatter_block(SUM, MPI_COMM_WORLD))
REPEAT(gather, MPI_Gather(BLOCK(outgoing), BLOCK(incoming), 0, MPI_COMM_WORLD))
REPEAT(scatter, MPI_Scatter(BLOCK(outgoing), BLOCK(incoming), 0, MPI_COMM_WORLD))
REPEAT(allgather, MPI_Allgather(BLOCK(outgoing), BLOCK(incoming), MPI_COMM_WORLD))
REPEAT(alltoall, MPI_Alltoall(BLOCK(outgoing), BLOCK(incoming), MPI_COMM_WORLD))
REPEAT(bcast_rotating, MPI_Bcast(BLOCK(incoming), NEXT_ROOT, MPI_COMM_WORLD))
REPEAT(gatherv, MPI_Gatherv(BLOCK(outgoing), BLOCKS(incoming), NEXT_ROOT, MPI_COMM_WORLD))
REPEAT(scatterv, MPI_Scatterv(BLOCKS(outgoing), BLOCK(incoming), NEXT_ROOT, MPI_COMM_WORLD))
REPEAT(alltoallv, MPI_Alltoallv(BLOCKS(outgoing), BLOCKS(incoming), MPI_COMM_WORLD))
REPEAT(neighbors, MPI_Neighbor_alltoall(BLOCK(outgoing), BLOCK(incoming), on->comm))

static long iallreduce(const context *on, long rounds)
{
    for (long round = 0; round < rounds; round++) {
        MPI_Request request;
        MPI_Iallreduce(SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    return rounds;
}

/* The broadcast makes a library pay for any set-up that it leaves to the first call. */
static long split(const context *on, long rounds)
{
    for (long round = 0; round < rounds; round++) {
        MPI_Comm reversed;
        MPI_Comm_split(MPI_COMM_WORLD, 0, -on->rank, &reversed);
        MPI_Bcast(on->incoming, 1, MPI_INT, 0, reversed);
        MPI_Comm_free(&reversed);
    }
    return rounds;
}

static bool make_counts(context *on)
{
    int *numbers = on->memory = resize(NULL, 2 * (size_t)on->size * sizeof(int));
    for (int rank = 0; rank < on->size; rank++) {
        numbers[rank] = on->bytes;
        numbers[on->size + rank] = rank * on->bytes;
    }
    return true;
}

static void free_counts(context *on)
{
    free(on->memory);
}

static bool make_ring(context *on)
{
    MPI_Cart_create(MPI_COMM_WORLD, 1, &on->size, &(int){true}, false, &on->comm);
    return true;
}

static void free_ring(context *on)
{
    MPI_Comm_free(&on->comm);
}

static const fixture counts = {make_counts, free_counts, NULL}, ring = {make_ring, free_ring, NULL};

const benchmark collective_benchmarks[] = {
    {"barrier", "MPI_Barrier", 0, 0, .run = barrier},
    {"bcast", "MPI_Bcast", 1, GIB, .run = bcast},
    {"bcast-rotating", "MPI_Bcast from each rank in turn", 1, GIB, .run = bcast_rotating},
    {"reduce", "MPI_Reduce, a sum of floats", 4, GIB, .run = reduce},
    {"allreduce", "MPI_Allreduce, a sum of floats", 4, GIB, .run = allreduce},
    {"iallreduce", "MPI_Iallreduce and MPI_Wait", 4, GIB, .run = iallreduce},
    {"reduce-scatter", "MPI_Reduce_scatter_block, a sum of floats", 4, GIB, reduce_scatter,
     .blocks = BLOCK_FOR_EACH_RANK},
    {"gather", "MPI_Gather", 1, GIB, gather, .blocks = BLOCK_FOR_EACH_RANK},
    {"gatherv", "MPI_Gatherv to each rank in turn", 1, GIB, gatherv, .fixture = &counts,
     .blocks = BLOCK_FOR_EACH_RANK},
    {"scatter", "MPI_Scatter", 1, GIB, scatter, .blocks = BLOCK_FOR_EACH_RANK},
    {"scatterv", "MPI_Scatterv from each rank in turn", 1, GIB, scatterv, .fixture = &counts,
     .blocks = BLOCK_FOR_EACH_RANK},
    {"allgather", "MPI_Allgather", 1, GIB, allgather, .blocks = BLOCK_FOR_EACH_RANK},
    {"alltoall", "MPI_Alltoall", 1, GIB, alltoall, .blocks = BLOCK_FOR_EACH_RANK},
    {"alltoallv", "MPI_Alltoallv", 1, GIB, alltoallv, .fixture = &counts,
     .blocks = BLOCK_FOR_EACH_RANK},
    {"neighbors", "MPI_Neighbor_alltoall on a ring", 1, GIB, neighbors, .fixture = &ring,
     .blocks = 2},
    {"split", "MPI_Comm_split, one MPI_Bcast and MPI_Comm_free", 0, 0, .run = split},
    {0},
};
