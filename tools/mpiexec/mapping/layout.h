/* Which host each rank runs on. */
#ifndef WEFT_MPIEXEC_LAYOUT_H
#define WEFT_MPIEXEC_LAYOUT_H

#include "binding.h"
#include "hosts.h"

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
    bool has_no_host_list; /* so the universe is this host, with a slot for each processor */
    host_list universe;    /* all hosts that were named or allocated, with the ranks on each */
} layout;

static inline const run *layout_run(layout places, int turn)
{
    return &places.runs[(size_t)turn % places.count];
}

/* Visits the ranks in order: `number` is the rank, and `where` its run. */
#define FOR_EACH_PLACED_RANK(number, where, places, size)                                          \
    for (int number = 0, turn_ = 0, end_ = 0; number < (size); turn_++)                            \
        for (const run *where =                                                                    \
                 (end_ += layout_run(places, turn_)->ranks, layout_run(places, turn_));            \
             number < end_ && number < (size); number++)

/* Places the ranks of all programs, and gives a number of ranks to those that lack one. Exits after
   a mistake. */
layout layout_make(const placement *wanted);

bool layout_is_local(layout places);
int layout_count_nodes(layout places);
void layout_free(layout places);

/* rank_file.c: the host of each rank. Fills options.rank_slots. `listed` is what +nN counts in. */
strings rank_file_read(const char *path, host_list listed);

#endif
