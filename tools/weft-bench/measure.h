/* Timing within one job. */
#ifndef WEFT_BENCH_MEASURE_H
#define WEFT_BENCH_MEASURE_H

#include "options.h"

/* Called on rank 0, with the time of one operation. */
typedef void figure_taker(const benchmark *of, int bytes, double seconds);

/* Collective over MPI_COMM_WORLD. */
void measure_all(const options *given, figure_taker *take);

#endif
