/* Timing within one job. */
#ifndef WEFT_BENCH_MEASURE_H
#define WEFT_BENCH_MEASURE_H

#include "options.h"

/* Called on rank 0, with a figure as `unit` describes it. */
typedef void figure_handler(const benchmark *of, int bytes, double figure);

/* Collective over MPI_COMM_WORLD. */
void measure_all(const options *given, figure_handler *take);

#endif
