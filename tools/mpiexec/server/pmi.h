/* The launcher's end of PMI-1, with the extensions that boot/pmi1 describes. */
#ifndef WEFT_MPIEXEC_PMI_H
#define WEFT_MPIEXEC_PMI_H

#include "../job/job.h"

/* Takes over our end of the rank's socket. */
void pmi_open(rank *client, int socket);

/* Takes over a new connection from a program of that rank. Returns false, and leaves it to the
   caller, if the rank has ended or is running another MPI program. */
bool pmi_reopen(rank *client, int socket);

/* Serves what a rank sent before it ended, and tells those who wait for it. */
void pmi_close(rank *client);

void pmi_send(rank *client, const char *bytes, size_t count);

#endif
