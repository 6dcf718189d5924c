/* The command line. */
#ifndef WEFT_BENCH_OPTIONS_H
#define WEFT_BENCH_OPTIONS_H

#include "benchmarks.h"

enum { GO_ON = -1, EXIT_USAGE = 2, MAX_COMMANDS = 16 };

typedef struct options {
    benchmark_set chosen;
    int min, max; /* bytes */
    int steps;    /* sizes for each doubling; with 0, every other power of two */
    int milliseconds;
    int ranks;
    const char *launcher, *components, *csv, *svg;
    const char *commands[MAX_COMMANDS]; /* each is LABEL=COMMAND */
    int command_count;
    bool quiet, raw;
} options;

/* Gives GO_ON or an exit status. Only a rank that `prints` prints anything. */
int parse_options(int argc, char **argv, bool prints, options *parsed);

/* The arguments that make a job measure these benchmarks alike, and print raw results. */
char *job_arguments(const options *given, benchmark_set chosen);

#endif
