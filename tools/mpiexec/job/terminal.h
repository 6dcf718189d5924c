/* Lends the terminal to a rank. The kernel stops a rank that reads it or changes its modes, as the
   rank's process group is not in the foreground. We then put that group there, so the rank has the
   real terminal, and input that no rank asks for stays for the shell. Meanwhile a small process of
   ours in that group tells us of Ctrl-C and Ctrl-Z, by exiting. */
#ifndef WEFT_MPIEXEC_TERMINAL_H
#define WEFT_MPIEXEC_TERMINAL_H

#include <stdbool.h>
#include <sys/types.h>

/* We see only our own children stop, and a wrapper such as timeout(1) does not stop with its
   program. So where our input is the terminal, the group that reads it gets a child of ours, the
   probe, which does stop. The second function gives that group for the probe's pid, or else 0. */
void terminal_start_probe(pid_t group);
pid_t terminal_probed_by(pid_t pid);
void terminal_end_probe(pid_t group); /* does nothing for another group */

/* The group that has the terminal, or 0. */
pid_t terminal_borrower(void);

/* Whether mpiexec is the shell's foreground job. */
bool terminal_is_ours(void);

/* Needs a terminal that is ours, and not lent. Fails with errno set. */
bool terminal_lend(pid_t group);

/* Gives it back to the user's group. Returns a signal that only the borrower has got, or 0. */
int terminal_take_back(void);

/* Tells of a reaped child. If that was the process in the borrower's group, the result is true,
   and the terminal must be taken back. */
bool terminal_note_exit(pid_t pid, int wait_status);

#endif
