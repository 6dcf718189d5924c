/* The MPIR process acquisition interface, through which a parallel debugger finds the ranks. It
   lives in the process that the user started. */
#ifndef WEFT_MPIEXEC_DEBUGGER_H
#define WEFT_MPIEXEC_DEBUGGER_H

#include "../mapping/layout.h"

#include <sys/types.h>

/* Whether a debugger has asked for the table, and has not been told yet that it is ready. */
bool debugger_is_waiting(void);

/* Makes the table of the first job. Processes that we fork later share it. */
void debugger_make_table(layout places);

/* Ignores a rank that the table does not have. */
void debugger_note_rank(int number, pid_t pid);

/* If every rank has been noted, shows the table, stops for a waiting debugger, and gives true. */
bool debugger_publish(void);

/* Makes a pipe, and has the ranks that this process starts or becomes wait in MPI_Init until its
   read end has data or no writer. Gives the write end. */
int debugger_make_gate(void);

/* The descriptor of that read end, which is far from those that a wrapper script uses. */
enum { DEBUGGER_GATE = 251 };

/* For a job on this host: in the supervisor, each time it wakes. */
void debugger_serve_local_job(int *gate);

#endif
