/* Messages between the first rank and the last. */
#include "benchmarks.h"

#include <stdint.h>
#include <stdlib.h>

enum { MAX_BURST = 64, QUEUE_DEPTH = 2048, WORD = 8 };

typedef int send_call(const void *, int, MPI_Datatype, int, int, MPI_Comm);

static int partner(const context *on)
{
    return on->last - on->rank;
}

static inline long ping_pong(const context *on, long rounds, send_call *send, int count,
                             MPI_Datatype type)
{
    for (long round = 0; round < rounds && is_in_pair(on); round++) {
        if (on->rank == 0)
            send(on->outgoing, count, type, partner(on), 0, MPI_COMM_WORLD);
        MPI_Recv(on->incoming, count, type, partner(on), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (on->rank != 0)
            send(on->outgoing, count, type, partner(on), 0, MPI_COMM_WORLD);
    }
    return 2 * rounds;
}

static long latency(const context *on, long rounds)
{
    return ping_pong(on, rounds, MPI_Send, on->bytes, MPI_BYTE);
}

static long strided(const context *on, long rounds)
{
    return ping_pong(on, rounds, MPI_Send, 1, on->type);
}

static long buffered(const context *on, long rounds)
{
    return ping_pong(on, rounds, MPI_Bsend, on->bytes, MPI_BYTE);
}

static long persistent(const context *on, long rounds)
{
    if (!is_in_pair(on))
        return 2 * rounds;
    MPI_Request requests[2]; /* in the order of this rank's calls */
    MPI_Ssend_init(BLOCK(outgoing), partner(on), 0, MPI_COMM_WORLD, &requests[on->rank != 0]);
    MPI_Recv_init(BLOCK(incoming), partner(on), 0, MPI_COMM_WORLD, &requests[on->rank == 0]);
    for (long step = 0; step < 2 * rounds; step++) {
        MPI_Start(&requests[step % 2]);
        MPI_Wait(&requests[step % 2], MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
    return 2 * rounds;
}

/* The last rank tells the first that it is ready. */
static void signal_first_rank(const context *on)
{
    if (on->rank == 0)
        MPI_Recv(NULL, 0, MPI_BYTE, on->last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
}

/* Pending receives may not share memory, so a burst has only as many as fit the buffer. */
static inline long send_bursts(const context *on, long rounds, bool is_two_way)
{
    MPI_Request requests[2 * MAX_BURST];
    MPI_Status statuses[2 * MAX_BURST];
    int length = on->bytes < MIN_BUFFER ? MIN_BUFFER / on->bytes : 1;
    length = length < MAX_BURST ? length : MAX_BURST;
    for (long round = 0; round < rounds && is_in_pair(on); round++) {
        int count = 0;
        for (int each = 0; each < length && (is_two_way || on->rank != 0); each++)
            MPI_Irecv(BLOCK(incoming + each * on->bytes), partner(on), 0, MPI_COMM_WORLD,
                      &requests[count++]);
        for (int each = 0; each < length && (is_two_way || on->rank == 0); each++)
            MPI_Isend(BLOCK(outgoing), partner(on), 0, MPI_COMM_WORLD, &requests[count++]);
        MPI_Waitall(count, requests, statuses);
        if (!is_two_way)
            signal_first_rank(on);
    }
    return length * rounds;
}

static long burst(const context *on, long rounds)
{
    return send_bursts(on, rounds, false);
}

static long both_ways(const context *on, long rounds)
{
    return send_bursts(on, rounds, true);
}

/* The messages come in the reverse order of their receives, which is the worst case for a list. */
static long deep_queue(const context *on, long rounds)
{
    static MPI_Request requests[QUEUE_DEPTH];
    static MPI_Status statuses[QUEUE_DEPTH];
    for (long round = 0; round < rounds && is_in_pair(on); round++) {
        for (int tag = 0; tag < QUEUE_DEPTH && on->rank != 0; tag++)
            MPI_Irecv(BLOCK(incoming + tag * on->bytes), 0, tag, MPI_COMM_WORLD, &requests[tag]);
        signal_first_rank(on);
        for (int tag = QUEUE_DEPTH - 1; tag >= 0 && on->rank == 0; tag--)
            MPI_Send(BLOCK(outgoing), on->last, tag, MPI_COMM_WORLD);
        if (on->rank != 0)
            MPI_Waitall(QUEUE_DEPTH, requests, statuses);
    }
    return QUEUE_DEPTH * rounds;
}

static long sendrecv(const context *on, long rounds)
{
    for (long round = 0; round < rounds && is_in_pair(on); round++)
        MPI_Sendrecv(BLOCK(outgoing), partner(on), 0, BLOCK(incoming), partner(on), 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return rounds;
}

/* Unlike the others, this pays for moving the data between the caches, as an application does. */
static long halo(const context *on, long rounds)
{
    uint64_t *outgoing = (uint64_t *)on->outgoing, *incoming = (uint64_t *)on->incoming;
    int words = on->bytes / WORD;
    for (long round = 0; round < rounds && is_in_pair(on); round++) {
        MPI_Request requests[2];
        MPI_Status statuses[2];
        uint64_t sum = 0;
        MPI_Irecv(BLOCK(incoming), partner(on), 0, MPI_COMM_WORLD, &requests[0]);
        for (int word = 0; word < words; word++)
            outgoing[word] = (uint64_t)round;
        MPI_Isend(BLOCK(outgoing), partner(on), 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
        for (int word = 0; word < words; word++)
            sum += incoming[word];
        if (sum != (uint64_t)round * (uint64_t)words) {
            complain("a message of %d bytes has arrived with wrong contents", on->bytes);
            MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
        }
    }
    return rounds;
}

REPEAT(iprobe,
       ((void)on, MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE)))

static bool make_strided_type(context *on)
{
    MPI_Type_vector(on->bytes / WORD, 1, 2, MPI_INT64_T, &on->type);
    MPI_Type_commit(&on->type);
    return true;
}

static void free_type(context *on)
{
    MPI_Type_free(&on->type);
}

const fixture strided_type = {make_strided_type, free_type, NULL};

static bool attach_buffer(context *on)
{
    int bytes = 2 * (on->bytes + MPI_BSEND_OVERHEAD);
    MPI_Buffer_attach(resize(NULL, (size_t)bytes), bytes);
    return true;
}

static void detach_buffer(context *on)
{
    MPI_Buffer_detach(&on->memory, &(int){0});
    free(on->memory);
}

static const fixture attached_buffer = {attach_buffer, detach_buffer, NULL};

const benchmark message_benchmarks[] = {
    {"latency", "Half a round trip of a message", 1, GIB, .run = latency},
    {"bandwidth", "Bursts of messages, one way", 1, GIB, burst, .unit = MEGABYTES_A_SECOND},
    {"rate", "Bursts of short messages, one way", 1, 4 * KIB, burst, .unit = MILLIONS_A_SECOND},
    {"burst", "One message in a burst", 1, GIB, .run = burst},
    {"both-ways", "One message each way, in bursts", 1, GIB, .run = both_ways},
    {"strided", "Half a round trip of every second word", WORD, GIB, strided,
     .fixture = &strided_type, .blocks = 2},
    {"buffered", "Half a round trip with MPI_Bsend", 1, GIB / 2, buffered,
     .fixture = &attached_buffer},
    {"persistent", "Half a round trip with MPI_Ssend_init", 1, GIB, .run = persistent},
    {"deep-queue", "One message among 2,048 posted receives", WORD, WORD, .run = deep_queue},
    {"sendrecv", "MPI_Sendrecv", 1, GIB, .run = sendrecv},
    {"halo", "Write, exchange and read a buffer", WORD, GIB, .run = halo},
    {"iprobe", "An MPI_Iprobe that finds nothing", 0, 0, .run = iprobe},
    {0},
};
