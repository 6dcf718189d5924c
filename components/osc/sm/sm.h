/* What the ranks of one window share. */
#ifndef OSC_SM_H
#define OSC_SM_H

#include "reach.h"

typedef struct guards {
    turnstile epochs;
    latch updates; /* of every accumulate, however short, and of the attached regions */
} guards;

typedef struct window {
    weft_segment segment;
    guards *guards; /* by rank */
    /* A row for each rank, which alone writes it: whether it holds each target's lock. */
    atomic_bool *holding;
    size_t row_bytes;
    char *regions; /* in a dynamic window, a weft_regions for each rank */
    size_t regions_bytes;
    neighbour *neighbours; /* by rank; NULL where every part is mapped */
} window;

#endif
