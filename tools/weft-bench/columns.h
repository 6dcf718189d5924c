/* A column is one job: Weft with one component, or a command of the user's. */
#ifndef WEFT_BENCH_COLUMNS_H
#define WEFT_BENCH_COLUMNS_H

#include "options.h"

/* A job's side: the line that says it has started, and one line for each figure. */
void print_raw_start(void);
void print_raw_figure(const benchmark *of, int bytes, double value);

/* Lists the columns that the options ask for. Gives GO_ON or an exit status. */
int plan_columns(const options *given);

/* Runs their jobs in turn, with this environment, and adds their figures. Gives an exit status. */
int run_columns(const options *given, char **environment);

#endif
