/* What can be measured. */
#ifndef WEFT_BENCH_BENCHMARKS_H
#define WEFT_BENCH_BENCHMARKS_H

#include "support.h"

#include <mpi.h>

/* The benchmarks of one family are served by the same components. */
typedef enum family { MESSAGES, COLLECTIVES, WINDOWS, FILES, FAMILIES } family;
extern const char *const family_names[FAMILIES];

typedef enum unit { MICROSECONDS, MEGABYTES_A_SECOND, MILLIONS_A_SECOND } unit;

enum { LEAST_BUFFER = 4 * MIB };

/* What a benchmark works on. Where two ranks take part, they are the first and the last. */
typedef struct stage {
    int rank, size, last;
    int bytes;
    char *outgoing, *incoming;
    MPI_Win window;
    MPI_File file;
} stage;

typedef struct benchmark {
    const char *name, *summary;
    family family;
    /* Gives the number of operations that so many rounds were. */
    long (*run)(const stage *on, long rounds);
    unit unit;
    /* Its sizes are multiples of `least`. Where `most` is the same, --sizes does not apply. */
    int least, most;
    bool block_for_each_rank;
} benchmark;

/* It ends with a row that has no name. */
extern const benchmark benchmarks[];

/* A bit for each row of that table. */
typedef unsigned long benchmark_set;

static inline benchmark_set only(const benchmark *one)
{
    return 1UL << (one - benchmarks);
}

/* Those of that name or family. */
benchmark_set benchmarks_named(const char *name);

#endif
