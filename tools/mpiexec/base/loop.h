/* The event loop: descriptors and deadlines, with a function to call for each. */
#ifndef WEFT_MPIEXEC_LOOP_H
#define WEFT_MPIEXEC_LOOP_H

#include <poll.h>
#include <stdbool.h>

/* Its owner may change any field at any time, and keeps it until exit. */
typedef struct watch {
    void *owner;
    int descriptor;                          /* watched if there is a `ready`, unless it is -1 */
    short events;                            /* as poll takes them */
    const bool *paused;                      /* may be NULL; holds back the deadline too */
    void (*ready)(void *owner, short found); /* may be called with nothing to do */
    double deadline; /* 0 for none; it is 0 again when `expired` is called */
    void (*expired)(void *owner);
} watch;

/* Watches are served in the order in which they were added. */
void loop_add(watch *added);

/* CLOCK_MONOTONIC, in seconds. */
double loop_now(void);

void watch_set_timer(watch *timer, double seconds);
void watch_close(watch *closed);

/* Sleeps until something happens, and serves it. */
void loop_turn(void);

#endif
