/* Which host each rank runs on, from -H, --hostfile, -ppn and Slurm's allocation. */
#ifndef WEFT_MPIEXEC_HOSTS_H
#define WEFT_MPIEXEC_HOSTS_H

#include "../command/options.h"

/* Consecutive ranks on one host. */
typedef struct run {
    char *host;
    int node; /* hosts are numbered from 0 as they get ranks */
    int ranks;
} run;

/* In the order of the ranks. The runs repeat until the job has its size. */
typedef struct layout {
    run *runs;
    size_t count;
} layout;

static inline const run *layout_run(layout places, int turn)
{
    return &places.runs[(size_t)turn % places.count];
}

/* Places the ranks of all programs, and gives a number of ranks to those that lack one. `slots`, if
   not 0, is each host's. With `round_robin`, hosts get one rank each until they are full. Exits
   after a mistake. */
layout hosts_lay_out(int slots, bool round_robin);

bool layout_is_local(layout places);
void layout_free(layout places);
bool host_is_ours(const char *name);

#endif
