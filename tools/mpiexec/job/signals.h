/* What mpiexec does with the signals that it gets, and job control. */
#ifndef WEFT_MPIEXEC_SIGNALS_H
#define WEFT_MPIEXEC_SIGNALS_H

#include <stdbool.h>
#include <sys/types.h>

void signals_start(void);

/* Signals all that the job has started, except for the process group `spared`, which may be 0. */
void signal_job(int signal, pid_t spared);

/* Takes the terminal back from a rank, and acts on a Ctrl-C or Ctrl-Z that has gone there. */
void signals_reclaim_terminal(void);

/* That process group has been stopped for using the terminal. */
void signals_serve_terminal(pid_t group);

#endif
