/* Which host each rank runs on, from -H, --hostfile and -ppn. */
#ifndef WEFT_MPIEXEC_HOSTS_H
#define WEFT_MPIEXEC_HOSTS_H

#include "options.h"

/* Consecutive ranks on one host. */
typedef struct run {
    const char *host;
    int ranks;
} run;

/* In the order of the ranks. It is empty where no host was named. */
typedef struct layout {
    run *runs;
    size_t count;
} layout;

/* Places the ranks of all programs, and gives a number of ranks to those that lack one. `slots`, if
   not 0, is each host's. With `in_turn`, hosts get one rank each until they are full. Exits after a
   mistake. */
layout hosts_lay_out(int slots, bool in_turn);

bool hosts_are_named(void);
bool host_is_ours(const char *name);

#endif
