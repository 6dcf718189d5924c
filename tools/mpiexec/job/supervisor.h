/* mpiexec is two processes, so that either can clear up after a kill -9 of the other: the
   supervisor, which the user started, and its child, which runs the job. Only the supervisor stays
   in the user's process group. Its child and each rank have a group of their own, so a signal to
   the user's group reaches a rank once, through us, and a rank's signal to its own group spares the
   rest. */
#ifndef WEFT_MPIEXEC_SUPERVISOR_H
#define WEFT_MPIEXEC_SUPERVISOR_H

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

#define SUPERVISOR_DIED SIGRTMIN
#define JOB_PROCESS_NAME "weft-job"

/* Returns in the child. The supervisor passes signals on to it, and exits as it does. */
void supervisor_start(void);

/* In the child, once the ranks are in the debuggers' table. */
void supervisor_wake(void);

/* The signals that both have blocked, and must take. */
const sigset_t *supervisor_signals(void);

/* In a rank, before its exec. */
void supervisor_restore_signals(void);

/* The user's process group. */
pid_t supervisor_group(void);
void supervisor_signal_group(int signal);

/* Whether the supervisor got that signal from the terminal. */
bool signal_is_from_keyboard(const struct signalfd_siginfo *caught);

#endif
