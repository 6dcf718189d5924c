/* mpiexec --weft-stack, which a rank starts when it crashes: see framework/proc/crash.c. */
#ifndef WEFT_MPIEXEC_STACK_H
#define WEFT_MPIEXEC_STACK_H

/* `facts` is PROCESS:THREAD:RANK:SIGNAL. Gives the exit status. */
int stack_print(char *facts);

/* A rank's signal handler waits for this process, so it must not block for long. */
void limit_handler_time(void);

#endif
