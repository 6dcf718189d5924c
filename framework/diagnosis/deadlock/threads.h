/* Whether another thread of the program could end a wait in MPI. */
#ifndef WEFT_DIAGNOSIS_DEADLOCK_THREADS_H
#define WEFT_DIAGNOSIS_DEADLOCK_THREADS_H

#include <stdbool.h>

/* `waiters` threads of the program are known to wait in MPI. Call it once each idle period: an
   OpenMP thread counts as idle only if it has not run since the last call. */
bool weft_other_threads_may_act(int waiters);

bool weft_debugger_is_attached(void);

#endif
