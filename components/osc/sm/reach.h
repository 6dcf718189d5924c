/* Copying to and from the private memory of another rank of the node. */
#ifndef OSC_SM_REACH_H
#define OSC_SM_REACH_H

#include "desk.h"

/* One rank, as one window sees it. */
typedef struct neighbour {
    const weft_osc *osc;
    int rank, local_rank;
    desk *desk;
    /* While it stays outside MPI, we try its desk less and less often. */
    int tries_to_skip, last_skipped;
} neighbour;

/* Copies all that is left of `theirs`, and moves `ours` on by as much. It may block. */
int reach(neighbour *peer, bool inward, weft_cursor *ours, weft_cursor theirs);

#endif
