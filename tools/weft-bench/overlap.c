/* The last rank starts a transfer, computes without calling MPI, and then waits for it. */
#include "benchmarks.h"

#include <math.h>
#include <stdint.h>

enum { TRIES = 5, MIN_BYTES = 64 * KIB };

/* The other ranks start this much later, so that the last one has surely left MPI. */
static const double HEAD_START = 200e-6;

/* Starts this rank's part, and may leave the request null. */
typedef void start_call(const context *on, MPI_Request *request);

static void compute(double seconds)
{
    for (double end = monotonic_seconds() + seconds; monotonic_seconds() < end;) {
    }
}

static void start_send(const context *on, MPI_Request *request)
{
    if (on->rank == on->last)
        MPI_Isend(BLOCK(outgoing), 0, 0, MPI_COMM_WORLD, request);
    else if (on->rank == 0)
        MPI_Irecv(BLOCK(incoming), on->last, 0, MPI_COMM_WORLD, request);
}

static void start_strided_send(const context *on, MPI_Request *request)
{
    if (on->rank == on->last)
        MPI_Isend(on->outgoing, 1, on->type, 0, 0, MPI_COMM_WORLD, request);
    else if (on->rank == 0)
        MPI_Irecv(on->incoming, on->bytes / (int)sizeof(int64_t), MPI_INT64_T, on->last, 0,
                  MPI_COMM_WORLD, request);
}

static void start_receive(const context *on, MPI_Request *request)
{
    if (on->rank == on->last)
        MPI_Irecv(BLOCK(incoming), 0, 0, MPI_COMM_WORLD, request);
    else if (on->rank == 0)
        MPI_Isend(BLOCK(outgoing), on->last, 0, MPI_COMM_WORLD, request);
}

static void start_allreduce(const context *on, MPI_Request *request)
{
    MPI_Iallreduce(on->outgoing, on->incoming, FLOATS, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD, request);
}

static void fetch_under_lock(const context *on, MPI_Request *request)
{
    (void)request;
    if (on->rank != 0)
        return;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, on->last, 0, on->window);
    MPI_Fetch_and_op(on->outgoing, on->incoming, MPI_INT64_T, on->last, 0, MPI_REPLACE, on->window);
    MPI_Win_unlock(on->last, on->window);
}

/* The seconds that this rank spends inside MPI. */
static double try_once(const context *on, start_call *start, double computation)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Barrier(MPI_COMM_WORLD);
    if (on->rank != on->last && computation > 0)
        compute(HEAD_START);
    double seconds = -monotonic_seconds();
    start(on, &request);
    seconds += monotonic_seconds();
    if (on->rank == on->last)
        compute(computation);
    seconds -= monotonic_seconds();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return seconds + monotonic_seconds();
}

/* The median of one rank's times, on all ranks. */
static double time_of_rank(int rank, const context *on, start_call *start, double computation)
{
    double seconds[TRIES];
    try_once(on, start, 0);
    for (int try = 0; try < TRIES; try++)
        seconds[try] = try_once(on, start, computation);
    double result = median(seconds, TRIES);
    MPI_Bcast(&result, 1, MPI_DOUBLE, rank, MPI_COMM_WORLD);
    return result;
}

/* The share of the transfer's time that the computing rank no longer spends inside MPI. */
static double overlap(const context *on, start_call *start)
{
    double alone = time_of_rank(on->last, on, start, 0);
    double overlapped = time_of_rank(on->last, on, start, fmax(on->seconds, 2 * alone));
    return 100 * fmax(0, 1 - overlapped / alone);
}

#define OVERLAP(name, start)                                                                       \
    static double name(const context *on)                                                          \
    {                                                                                              \
        return overlap(on, start);                                                                 \
    }

#define DELAY(name, start)                                                                         \
    static double name(const context *on)                                                          \
    {                                                                                              \
        return time_of_rank(0, on, start, on->seconds);                                            \
    }

OVERLAP(overlap_send, start_send)
OVERLAP(overlap_receive, start_receive)
OVERLAP(overlap_allreduce, start_allreduce)
DELAY(busy_sender, start_send)
DELAY(busy_strided, start_strided_send)
DELAY(busy_receiver, start_receive)
DELAY(busy_allreduce, start_allreduce)
DELAY(busy_target, fetch_under_lock)

const benchmark overlap_benchmarks[] = {
    {"overlap-send", "Time of MPI_Isend hidden by computing", MIN_BYTES, GIB,
     .measure = overlap_send, .unit = PERCENT},
    {"overlap-receive", "Time of MPI_Irecv hidden by computing", MIN_BYTES, GIB,
     .measure = overlap_receive, .unit = PERCENT},
    {"overlap-allreduce", "Time of MPI_Iallreduce hidden by computing", MIN_BYTES, GIB,
     .measure = overlap_allreduce, .unit = PERCENT},
    {"busy-sender", "A receive while the sender computes", MIN_BYTES, GIB, .measure = busy_sender},
    {"busy-strided", "A receive while a strided sender computes", MIN_BYTES, GIB,
     .measure = busy_strided, .fixture = &strided_type, .blocks = 2},
    {"busy-receiver", "A send while the receiver computes", MIN_BYTES, GIB,
     .measure = busy_receiver},
    {"busy-allreduce", "MPI_Iallreduce while another rank computes", MIN_BYTES, GIB,
     .measure = busy_allreduce},
    {"busy-target", "Lock, fetch and unlock while the target computes", 8, 8,
     .measure = busy_target, .fixture = &created_window},
    {0},
};
