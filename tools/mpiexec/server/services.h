/* What ranks ask of mpiexec beyond PMI-1: spawning, and the name service. */
#ifndef WEFT_MPIEXEC_SERVICES_H
#define WEFT_MPIEXEC_SERVICES_H

#include "../job/job.h"

/* Serves and answers a record that framework/proc/mpiexec.c has written. */
void services_serve(rank *client, const char *record, size_t bytes);

#endif
