/* What can be measured. */
#ifndef WEFT_BENCH_BENCHMARKS_H
#define WEFT_BENCH_BENCHMARKS_H

#include "support.h"

#include <mpi.h>

/* The benchmarks of one family are served by the same components. JOB comes first, so that it
   measures memory before the others have used any. */
typedef enum family { JOB, MESSAGES, OVERLAP, COLLECTIVES, WINDOWS, FILES, FAMILIES } family;
extern const char *const family_names[FAMILIES];

/* A figure is the time of one operation in seconds for the first three, and else the value itself.
 */
typedef enum unit { MICROSECONDS, MEGABYTES_A_SECOND, MILLIONS_A_SECOND, PERCENT, MEBIBYTES } unit;

enum { MIN_BUFFER = 4 * MIB, BLOCK_FOR_EACH_RANK = -1 };

/* What a benchmark works on. Where two ranks take part, they are the first and the last. */
typedef struct context {
    int rank, size, last;
    int bytes;
    double seconds; /* the option --time */
    char *outgoing, *incoming;
    /* Its fixture makes those of the following that it needs. */
    MPI_Datatype type;
    MPI_Comm comm;
    MPI_Win window;
    MPI_File file;
    void *memory;
} context;

static inline bool is_in_pair(const context *on)
{
    return on->rank == 0 || on->rank == on->last;
}

/* Untimed work around the measurement of one size. All three are collective. */
typedef struct fixture {
    bool (*open)(context *on); /* false, on all ranks, if this job cannot run the benchmark */
    void (*close)(context *on);
    void (*before_batch)(const context *on); /* may be NULL */
} fixture;

typedef struct benchmark {
    const char *name, *summary;
    /* Its sizes are multiples of `min`. Where `max` is the same, --sizes does not apply. */
    int min, max;
    /* The loop to time. It returns the number of operations that so many rounds were. */
    long (*run)(const context *on, long rounds);
    /* In place of `run`: measures by itself, and returns the figure on rank 0. */
    double (*measure)(const context *on);
    const fixture *fixture;
    unit unit;
    int blocks; /* how many times the size each buffer holds, if more than once */
    family family;
} benchmark;

/* Each table ends with a row that has no name. benchmarks_init joins the families' into the last.
 */
extern const benchmark job_benchmarks[], message_benchmarks[], overlap_benchmarks[],
    collective_benchmarks[], window_benchmarks[], file_benchmarks[];
extern benchmark benchmarks[];
void benchmarks_init(void);

/* A bit for each row of `benchmarks`. */
typedef unsigned long long benchmark_set;

static inline benchmark_set only(const benchmark *one)
{
    return 1ULL << (one - benchmarks);
}

/* Those of that name or family. */
benchmark_set benchmarks_named(const char *name);

/* It is timed from outside the job, and so has neither `run` nor `measure`. */
extern const benchmark *const start_up;

/* These make `type` every second 8-byte word of a buffer, and `window` a window on the last rank.
 */
extern const fixture strided_type, created_window;

/* Defines a `run` in which every rank repeats one call. */
#define REPEAT(name, call)                                                                         \
    static long name(const context *on, long rounds)                                               \
    {                                                                                              \
        for (long round = 0; round < rounds; round++)                                              \
            call;                                                                                  \
        return rounds;                                                                             \
    }

#define FLOATS (on->bytes / (int)sizeof(float))
#define BLOCK(buffer) on->buffer, on->bytes, MPI_BYTE

#endif
