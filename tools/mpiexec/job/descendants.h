/* Finds and signals everything that a job has started. */
#ifndef WEFT_MPIEXEC_DESCENDANTS_H
#define WEFT_MPIEXEC_DESCENDANTS_H

#include <stdbool.h>
#include <sys/types.h>

/* Signals each of them once, except for the process group `spared`, which may be 0. Returns false
   where /proc does not tell who they are. */
bool signal_descendants(int signal, pid_t spared);

/* Kills and reaps them all. */
void kill_descendants(void);

/* "gzip (4711), sh (4709)". The caller frees the text. */
char *name_descendants(void);

/* By a signal or a debugger. */
bool process_is_stopped(pid_t pid);

#endif
