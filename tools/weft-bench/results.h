/* The figures, and the ways to show them. */
#ifndef WEFT_BENCH_RESULTS_H
#define WEFT_BENCH_RESULTS_H

#include "benchmarks.h"

#include <stdio.h>
#include <sys/queue.h>

typedef struct point {
    int bytes;
    double value; /* see `unit` */
} point;

/* One benchmark in one job, by rising size. */
typedef struct series {
    const benchmark *of;
    char *label;
    point *points;
    int count;
    STAILQ_ENTRY(series) link;
} series;

/* Later figures belong to a new job with this label, which must last until the next call. */
void start_column(const char *label, bool shows_progress);
void add_figure(const benchmark *of, int bytes, double value);
void end_progress(void);

/* The first series of a benchmark, or the next after one of them. */
const series *next_series(const benchmark *of, const series *after);
bool has_figures(void);

const char *unit_name(const benchmark *of);
double in_unit(const benchmark *of, point figure);

void print_table(FILE *to);
void print_csv(FILE *to);
void print_plot(FILE *to);

#endif
