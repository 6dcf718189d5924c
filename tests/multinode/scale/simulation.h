/* One real rank as a member of a large job. Three components simulate the launcher, the network and
   the other ranks. The program defines the variables through which they report to it. */
#ifndef SCALE_SIMULATION_H
#define SCALE_SIMULATION_H

#include <stddef.h>

extern long launcher_queries, messages_sent;

/* Zeroed memory that is not counted as the library's, and is never freed. */
void *simulator_memory(size_t bytes);

#endif
