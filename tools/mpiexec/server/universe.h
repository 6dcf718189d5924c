/* The slots that the first job leaves free, and the placement of spawned jobs on them. */
#ifndef WEFT_MPIEXEC_UNIVERSE_H
#define WEFT_MPIEXEC_UNIVERSE_H

#include "../job/job.h"
#include "../mapping/layout.h"

#define REMOTE_SPAWN_OPTION "--weft-remote-spawn"

/* Tells the ranks, and the singleton daemons that they may start, of the job's hosts. */
void universe_export(layout places);

/* Lets spawned jobs and their parents reach each other across hosts. */
void universe_span_hosts(void);

/* Starts programs, which have been found, for that rank. Those without a host take free slots, and
   any that remain run here. If other hosts are among them, the job that starts here has one rank:
   another mpiexec. Gives NULL and an error message, which the caller frees, on failure. */
job *universe_spawn(program *programs, const rank *spawner, const char *parent, char **error);

/* In that other mpiexec: fills the options, in place of a command line. */
void universe_take_spawn_request(void);

#endif
