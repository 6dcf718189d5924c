/* The registry of pvars and events. */
#ifndef WEFT_MCA_INSTRUMENT_H
#define WEFT_MCA_INSTRUMENT_H

#include <weft/tool.h>

/* A pvar or an event. It lasts until exit. */
typedef struct weft_instrument {
    const weft_component *owner;
    const char *help;
    weft_pvar_kind kind; /* of a pvar, like the next */
    const int64_t *value;
    weft_event *event;
    struct weft_instrument *next;
    char name[]; /* in full */
} weft_instrument;

/* The first of each. The lists only grow, at their ends. */
const weft_instrument *weft_pvars(void);
const weft_instrument *weft_events(void);

/* One entry in an event's `listeners`. While it hears, it may unlink no listener. */
typedef struct weft_listener {
    void (*hear)(struct weft_listener *listener, const int64_t *fields);
    struct weft_listener *next;
} weft_listener;

#endif
