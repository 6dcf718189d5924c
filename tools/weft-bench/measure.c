/* The figure of a loop is the median of a few batches, each timed on its slowest rank. */
#include "measure.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BATCHES = 5, WARM_UP_ROUNDS = 4, WARM_UP_BARRIERS = 100, PAGE = 4096 };

static double time_batch(const benchmark *what, const context *on, long rounds, long *operations)
{
    if (what->fixture && what->fixture->before_batch)
        what->fixture->before_batch(on);
    MPI_Barrier(MPI_COMM_WORLD);
    double begun = MPI_Wtime();
    *operations = what->run(on, rounds);
    double seconds = MPI_Wtime() - begun;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

/* The faster of two tries decides a batch's length, so that one pause does not cut it short. */
static double time_operation(const benchmark *what, const context *on)
{
    double wanted = on->seconds / BATCHES, seconds[BATCHES];
    long rounds = 1, operations;
    time_batch(what, on, WARM_UP_ROUNDS, &operations);
    /* NOLINTNEXTLINE(misc-redundant-expression): one batch may have been interrupted */
    while (time_batch(what, on, rounds, &operations) < wanted ||
           time_batch(what, on, rounds, &operations) < wanted)
        rounds *= 2;
    for (int batch = 0; batch < BATCHES; batch++)
        seconds[batch] = time_batch(what, on, rounds, &operations);
    return median(seconds, BATCHES) / (double)operations;
}

static char *on_a_page(char *memory)
{
    return memory + (PAGE - (size_t)memory % PAGE);
}

/* The size after `bytes`. Between two powers of two, the steps are even. */
static long next_size(long bytes, int steps)
{
    long power = 1;
    while (power * (steps ? 2 : 4) <= bytes)
        power *= steps ? 2 : 4;
    if (!steps)
        return 4 * power;
    long next = power;
    for (int step = 1; next <= bytes; step++)
        next = power + power * step / steps;
    return next;
}

static void measure_size(const benchmark *what, context *on, figure_handler *take)
{
    if (what->fixture && !what->fixture->open(on))
        return;
    double figure = what->run ? time_operation(what, on) : what->measure(on);
    if (what->fixture)
        what->fixture->close(on);
    if (on->rank == 0)
        take(what, on->bytes, figure);
}

static void sweep(const benchmark *what, context *on, const options *given, int min, int max,
                  figure_handler *take)
{
    on->bytes = -1;
    for (long size = min;; size = lround(fmin((double)next_size(size, given->steps), max))) {
        int bytes = (int)(size ? size - size % what->min : 0);
        if (bytes > on->bytes) {
            on->bytes = bytes;
            measure_size(what, on, take);
        }
        if (size == max)
            return;
    }
}

/* Returns the memory to free. */
static char *allocate_buffers(context *on, int bytes)
{
    size_t capacity = (size_t)(bytes > MIN_BUFFER ? bytes : MIN_BUFFER) + PAGE;
    /* Not zeroes, for which the compiler would leave the pages untouched and all the same. */
    char *memory = memset(resize(NULL, 2 * capacity), 0x3c, 2 * capacity);
    on->outgoing = on_a_page(memory);
    on->incoming = on_a_page(memory + capacity);
    return memory;
}

static void measure(const benchmark *what, context *on, const options *given, figure_handler *take)
{
    bool fixed = what->min == what->max;
    int blocks = what->blocks == BLOCK_FOR_EACH_RANK ? on->size : what->blocks ? what->blocks : 1;
    int min = fixed || given->min < what->min ? what->min : given->min;
    int max = fixed || given->max > what->max / blocks ? what->max / blocks : given->max;
    if (min > max)
        return;
    char *memory = what->family == JOB ? NULL : allocate_buffers(on, max * blocks);
    sweep(what, on, given, min, max, take);
    free(memory);
}

void measure_all(const options *given, figure_handler *take)
{
    context on = {.seconds = given->milliseconds * 1e-3};
    MPI_Comm_rank(MPI_COMM_WORLD, &on.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &on.size);
    on.last = on.size - 1;
    MPI_Allreduce(MPI_IN_PLACE, &(int){0}, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    benchmark_set chosen = given->chosen & ~only(start_up);
    for (int each = 0; chosen && each < WARM_UP_BARRIERS; each++)
        MPI_Barrier(MPI_COMM_WORLD);
    for (const benchmark *each = benchmarks; each->name; each++)
        if (chosen & only(each))
            measure(each, &on, given, take);
}
