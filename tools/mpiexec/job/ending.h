/* How a run ends: what counts as a failure, the exit status, and the steps from SIGTERM to SIGKILL.
 */
#ifndef WEFT_MPIEXEC_ENDING_H
#define WEFT_MPIEXEC_ENDING_H

#include "job.h"

/* Before the first job: starts the clock of --timeout. */
void ending_prepare(void);

/* Ends every job. Returns false if they were ending already: only the first cause is worth a
   message. Leaves errno alone. */
bool end_job(int status);

/* The same after that rank's failure. A spawned job that has disconnected ends alone. */
bool end_job_of(const rank *failed, int status);

/* Passes the signal on, except to the process group `spared`, and ends every job. */
void end_on_signal(int signal, pid_t spared);

/* Cuts short the time that the ranks have after a SIGTERM from outside. */
void end_grace(void);

bool job_is_ending(void);

void rank_has_started(const rank *started);
void rank_starts_mpi(rank *starter);
void adopted_rank_has_ended(rank *ended);
int ranks_living(void);

/* Takes note of each child that has ended or stopped. */
void ending_reap(void);

/* Turns the loop until all is over, and gives the exit status. */
int ending_await(void);

#endif
