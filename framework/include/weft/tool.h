/* What a component shows to tools through MPI_T: performance variables and events. A name gets
   FRAMEWORK_NAME_ of its owner in front; the owner is NULL for the core. Everything passed here
   must last until exit, and is used under the library's lock. */
#ifndef WEFT_TOOL_H
#define WEFT_TOOL_H

#include <weft/component.h>

typedef enum weft_pvar_kind {
    WEFT_PVAR_COUNT, /* how often something has happened; it only grows */
    WEFT_PVAR_SUM,   /* a total, such as of bytes; it only grows */
    WEFT_PVAR_LEVEL, /* how much there is now, such as a queue's length */
} weft_pvar_kind;

/* Shows a variable that its owner keeps up to date, and that tools only read. */
int weft_pvar_add(const weft_component *owner, const char *name, weft_pvar_kind kind,
                  const int64_t *value, const char *help);

typedef struct weft_event {
    const char *name, *help;
    const char *fields;              /* the names of its numbers, separated by commas */
    struct weft_listener *listeners; /* the core's; NULL while no tool listens */
} weft_event;

int weft_event_add(const weft_component *owner, weft_event *event);

/* Runs the tools' callbacks, and keeps the lock. They may read variables, but call no other MPI. */
void weft_event_deliver(weft_event *event, const int64_t *fields) __attribute__((cold));

/* As in WEFT_RAISE(&arrival, source, tag). It costs one test while no tool listens. */
#define WEFT_RAISE(event, ...)                                                                     \
    (WEFT_UNLIKELY((event)->listeners) ? weft_event_deliver(event, (const int64_t[]){__VA_ARGS__}) \
                                       : (void)0)

#endif
