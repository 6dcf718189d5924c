/* The report on a job: what each rank is doing, and who waits for whom. */
#ifndef WEFT_MPIEXEC_REPORT_H
#define WEFT_MPIEXEC_REPORT_H

#include <stdbool.h>

/* Prints the title and the report. Call it before the ranks are signalled: the source lines come
   from their memory maps. */
void report_show(const char *title, bool is_deadlock);

/* mpiexec --weft-state: prints the state of one rank under another launcher, which runs this from
   a signal handler. See framework/diagnosis/deadlock/signal_report.c for the facts. */
int report_one_rank(char *facts);

#endif
