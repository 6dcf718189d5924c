/* mpiexec is two processes, so that either can clear up after a kill -9 of the other: the keeper,
   which the user started, and its child, which runs the job. Only the keeper stays in the user's
   process group. Its child and each rank have a group of their own, so a signal to the user's
   group reaches a rank once, through us, and a rank's signal to its own group spares the rest. */
#ifndef WEFT_MPIEXEC_KEEPER_H
#define WEFT_MPIEXEC_KEEPER_H

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>

#define KEEPER_DIED SIGRTMIN

/* Returns in the child. The keeper passes signals on to it, and exits as it does. */
void keeper_start(void);

/* The signals that both have blocked, and must take. */
const sigset_t *keeper_signals(void);

/* In a rank, before its exec. */
void keeper_restore_signals(void);

/* The user's process group. */
pid_t keeper_group(void);
void keeper_signal_group(int signal);

/* Whether the keeper got that signal from the terminal. */
bool signal_is_from_keyboard(const struct signalfd_siginfo *caught);

#endif
