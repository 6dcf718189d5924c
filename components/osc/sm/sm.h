/* What the ranks of one window share. */
#ifndef OSC_SM_H
#define OSC_SM_H

#include "copy.h"

typedef struct rank_locks {
    ticket_lock epochs;
    mutex updates; /* protects every accumulate, and the attached regions */
} rank_locks;

typedef struct window {
    weft_segment segment;
    rank_locks *rank_locks; /* by rank */
    /* A row for each rank, which alone writes it: its ticket_state for each target. */
    _Atomic uint8_t *tickets;
    size_t row_bytes;
    char *regions; /* in a dynamic window, a weft_regions for each rank */
    size_t regions_bytes;
    target_rank *targets; /* by rank; NULL where every part is mapped */
} window;

#endif
