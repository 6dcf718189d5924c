/* Each process has a desk in shared memory, where one other at a time leaves an errand: a copy to
   or from the owner's private memory, which the owner does when it next polls. */
#ifndef OSC_SM_DESK_H
#define OSC_SM_DESK_H

#include "locks.h"

enum { DESK_RUNS = 256, DESK_BYTES = 32768 };

typedef enum errand_state { ERRAND_NONE, ERRAND_LEFT, ERRAND_TAKEN, ERRAND_DONE } errand_state;

typedef struct desk {
    latch visit;
    /* A short errand and its data fit one cache line. */
    _Alignas(WEFT_CACHE_LINE) _Atomic uint8_t state; /* back to ERRAND_NONE if it was not done */
    bool inward;                                     /* the owner's memory is written */
    bool by_single_copy; /* runs[0] is the owner's and runs[1] the visitor's, with no data here */
    uint16_t run_count;
    int32_t visitor; /* a local rank */
    _Alignas(16) struct iovec runs[DESK_RUNS + DESK_BYTES / sizeof(struct iovec)];
} desk;

static inline char *desk_data(desk *self)
{
    return (char *)&self->runs[self->run_count];
}

/* Ours is served from the first open to the last close. Gives all of them, by local rank. */
int desks_open(desk **all);
void desks_close(void);

#endif
