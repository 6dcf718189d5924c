/* Each figure is the median of a few batches, each timed on its slowest rank. */
#include "measure.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BATCHES = 5, WARM_UP_ROUNDS = 4, WARM_UP_BARRIERS = 100, PAGE = 4096 };

static double time_batch(const benchmark *what, const stage *on, long rounds, long *operations)
{
    if (what->family == FILES)
        MPI_File_seek_shared(on->file, 0, MPI_SEEK_SET);
    MPI_Barrier(MPI_COMM_WORLD);
    double begun = MPI_Wtime();
    *operations = what->run(on, rounds);
    double seconds = MPI_Wtime() - begun;
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static int by_value(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

/* The faster of two tries decides a batch's length, so that one pause does not cut it short. */
static double time_operation(const benchmark *what, const stage *on, int milliseconds)
{
    double wanted = milliseconds * 1e-3 / BATCHES, seconds[BATCHES];
    long rounds = 1, operations;
    time_batch(what, on, WARM_UP_ROUNDS, &operations);
    /* NOLINTNEXTLINE(misc-redundant-expression): one batch may have been interrupted */
    while (time_batch(what, on, rounds, &operations) < wanted ||
           time_batch(what, on, rounds, &operations) < wanted)
        rounds *= 2;
    for (int batch = 0; batch < BATCHES; batch++)
        seconds[batch] = time_batch(what, on, rounds, &operations);
    qsort(seconds, BATCHES, sizeof *seconds, by_value);
    return seconds[BATCHES / 2] / (double)operations;
}

static char *on_a_page(char *memory)
{
    return memory + (PAGE - (size_t)memory % PAGE);
}

static void open_file(stage *on)
{
    char name[64];
    snprintf(name, sizeof name, "weft-bench.%d.data", (int)getpid());
    MPI_Bcast(name, sizeof name, MPI_CHAR, 0, MPI_COMM_WORLD);
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(MPI_COMM_WORLD, name,
                  MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &on->file);
}

static void open_window(stage *on, int bytes)
{
    char *exposed;
    MPI_Win_allocate(on->rank == on->last ? bytes : 0, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &exposed,
                     &on->window);
    MPI_Win_lock_all(0, on->window);
    if (on->rank == on->last)
        memset(exposed, 0, (size_t)bytes);
    MPI_Win_sync(on->window);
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

static void sweep(const benchmark *what, stage *on, const options *given, int least, int most,
                  figure_taker *take)
{
    on->bytes = -1;
    for (long size = least;; size = lround(fmin((double)next_size(size, given->steps), most))) {
        int bytes = (int)(size ? size - size % what->least : 0);
        if (bytes > on->bytes) {
            on->bytes = bytes;
            double seconds = time_operation(what, on, given->milliseconds);
            if (on->rank == 0)
                take(what, bytes, seconds);
        }
        if (size == most)
            return;
    }
}

static void measure(const benchmark *what, stage *on, const options *given, figure_taker *take)
{
    bool fixed = what->least == what->most;
    int blocks = what->block_for_each_rank ? on->size : 1;
    int least = fixed || given->least < what->least ? what->least : given->least;
    int most = fixed || given->most > what->most / blocks ? what->most / blocks : given->most;
    if (least > most)
        return;
    size_t room = (size_t)(most * blocks > LEAST_BUFFER ? most * blocks : LEAST_BUFFER) + PAGE;
    /* Not zeroes, for which the compiler would leave the pages untouched and all the same. */
    char *memory = memset(resize(NULL, 2 * room), 0x3c, 2 * room);
    on->outgoing = on_a_page(memory);
    on->incoming = on_a_page(memory + room);
    if (what->family == WINDOWS)
        open_window(on, most);
    if (what->family == FILES)
        open_file(on);
    sweep(what, on, given, least, most, take);
    if (what->family == FILES)
        MPI_File_close(&on->file);
    if (what->family == WINDOWS) {
        MPI_Win_unlock_all(on->window);
        MPI_Win_free(&on->window);
    }
    free(memory);
}

void measure_all(const options *given, figure_taker *take)
{
    stage on = {0};
    MPI_Comm_rank(MPI_COMM_WORLD, &on.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &on.size);
    on.last = on.size - 1;
    for (int each = 0; each < WARM_UP_BARRIERS; each++)
        MPI_Barrier(MPI_COMM_WORLD);
    for (const benchmark *each = benchmarks; each->name; each++)
        if (given->chosen & only(each))
            measure(each, &on, given, take);
}
