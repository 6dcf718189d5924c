/* mpiexec is two processes, so that either can clear up after a kill -9 of the other: the keeper,
   which the user started, and its child, which runs the job. All stay in the user's process group,
   so the terminal and job control treat ranks as they treat a pipeline. */
#ifndef WEFT_MPIEXEC_KEEPER_H
#define WEFT_MPIEXEC_KEEPER_H

#include <signal.h>
#include <stdbool.h>

#define KEEPER_DIED SIGRTMIN

/* Returns in the child. The keeper passes signals on to it, and exits as it does. */
void keeper_start(void);

/* The signals that both have blocked, and must take. */
const sigset_t *keeper_signals(void);

/* In a rank, before its exec. */
void keeper_restore_signals(void);

/* Such a signal has reached the whole process group, and need not be passed on. */
bool signal_is_from_keyboard(int signal, int code);

/* Returns false where /proc does not tell who they are. */
bool signal_descendants(int signal);

/* By a signal or a debugger. */
bool process_is_stopped(pid_t pid);

/* Kills and reaps them all. */
void kill_descendants(void);

#endif
