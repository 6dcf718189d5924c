/* The report on a job: what each rank is doing, and who waits for whom. */
#ifndef WEFT_MPIEXEC_REPORT_H
#define WEFT_MPIEXEC_REPORT_H

#include <stdbool.h>

/* Prints the title and the report. Call it before the ranks are signalled: the source lines come
   from their memory maps. */
void report_show(const char *title, bool is_deadlock);

#endif
