/* The registry of the performance variables and events of MPI_T. */
#ifndef WEFT_MCA_INSTRUMENT_H
#define WEFT_MCA_INSTRUMENT_H

#include <sys/queue.h>
#include <weft/tool.h>

/* A pvar or an event. It lasts until exit. */
typedef struct weft_instrument {
    const weft_component *owner;
    const char *help;
    weft_pvar_kind kind; /* this and `value` are for a pvar */
    const int64_t *value;
    weft_event *event;
    STAILQ_ENTRY(weft_instrument) link;
    char name[]; /* in full */
} weft_instrument;

/* The first of each. The lists only grow, at their ends. */
const weft_instrument *weft_pvars(void);
const weft_instrument *weft_events(void);

/* One entry in an event's `listeners`. Its callback must not unlink any listener. */
typedef struct weft_listener {
    void (*notify)(struct weft_listener *listener, const int64_t *fields);
    struct weft_listener *next;
} weft_listener;

#endif
