/* The registry of the performance variables and events of MPI_T. */
#include "mca/instrument.h"

#include "util/text.h"

#include <stdlib.h>
#include <string.h>

typedef STAILQ_HEAD(, weft_instrument) instrument_list;

static instrument_list pvars = STAILQ_HEAD_INITIALIZER(pvars);
static instrument_list events = STAILQ_HEAD_INITIALIZER(events);

const weft_instrument *weft_pvars(void)
{
    return STAILQ_FIRST(&pvars);
}

const weft_instrument *weft_events(void)
{
    return STAILQ_FIRST(&events);
}

/* Adding the same thing again changes nothing, so that an owner may start more than once. */
static int append(instrument_list *list, const char *name, const weft_instrument *model)
{
    if (model->owner)
        name = weft_label("%s_%s_%s", model->owner->framework, model->owner->name, name);
    const weft_instrument *known;
    STAILQ_FOREACH (known, list, link) {
        if (strcmp(known->name, name) != 0)
            continue;
        if (known->value == model->value && known->event == model->event)
            return WEFT_SUCCESS;
        return weft_error(WEFT_ERR_OTHER, "two MPI_T variables or events have the name %s", name);
    }
    size_t name_bytes = strlen(name) + 1;
    weft_instrument *added = malloc(sizeof *added + name_bytes);
    if (!added)
        return weft_out_of_memory();
    *added = *model;
    memcpy(added->name, name, name_bytes);
    STAILQ_INSERT_TAIL(list, added, link);
    return WEFT_SUCCESS;
}

int weft_pvar_add(const weft_component *owner, const char *name, weft_pvar_kind kind,
                  const int64_t *value, const char *help)
{
    return append(&pvars, name,
                  &(weft_instrument){.owner = owner, .help = help, .kind = kind, .value = value});
}

int weft_event_add(const weft_component *owner, weft_event *event)
{
    return append(&events, event->name,
                  &(weft_instrument){.owner = owner, .help = event->help, .event = event});
}

void weft_event_deliver(weft_event *event, const int64_t *fields)
{
    for (weft_listener *listener = event->listeners; listener; listener = listener->next)
        listener->notify(listener, fields);
}
