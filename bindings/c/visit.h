/* A visit to the program's code from inside a call. */
#ifndef WEFT_BINDINGS_VISIT_H
#define WEFT_BINDINGS_VISIT_H

#include "wrapper.h"

typedef struct visit {
    weft_call_site call;
    weft_object *revived;
} visit;

/* The callback gets a handle to `object`, which may be NULL. That must work even if the program
   has freed its own, as it may while an operation is pending. */
static inline visit start_visit(weft_object *object)
{
    visit visit = {.call = weft_current_call};
    if (object && !weft_object_is_predefined(object)) {
        visit.revived = object;
        weft_object_publish(object);
    }
    weft_unlock();
    return visit;
}

/* Gives the core's form of the callback's result. */
static inline int end_visit(const visit *visit, int code)
{
    weft_lock();
    weft_current_call = visit->call;
    if (visit->revived)
        weft_object_retract(visit->revived);
    if (code != MPI_SUCCESS)
        weft_set_message("a callback returned the error code %d", code);
    return TO_CORE(error, code);
}

#endif
