/* Events, and their one source. A callback runs where its event is raised, under the lock.
   An event that the library's own thread raises is held until the program's next call. */
#include "mpi/tool/catalog.h"
#include "mpi/tool/interface.h"
#include "progress/call.h"
#include "progress/progress.h"
#include "util/clock.h"
#include "util/words.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

enum { THE_SOURCE = 0, SAFETY_LEVELS = 4 };

/* From the least demanding to the most. */
static const int safety_levels[SAFETY_LEVELS] = {
    WEFT_T_CB_REQUIRE_NONE, WEFT_T_CB_REQUIRE_MPI_RESTRICTED, WEFT_T_CB_REQUIRE_THREAD_SAFE,
    WEFT_T_CB_REQUIRE_ASYNC_SIGNAL_SAFE};

typedef struct callback {
    weft_t_event_closure closure;
    void *state;
} callback;

struct weft_t_registration {
    weft_t_handle handle;
    weft_listener listener;
    weft_event *event;
    int field_count;
    callback callbacks[SAFETY_LEVELS];
    weft_t_dropped_closure on_dropped;
    int64_t dropped; /* events that no callback was safe enough for, not yet reported */
};

struct weft_t_instance {
    const int64_t *fields;
    int field_count;
    int64_t timestamp;
};

typedef struct held_event {
    STAILQ_ENTRY(held_event) link;
    weft_t_registration *registration;
    int64_t timestamp, fields[];
} held_event;

static weft_t_handles registrations;
static STAILQ_HEAD(, held_event) held_events = STAILQ_HEAD_INITIALIZER(held_events);
static bool delivery_is_deferred;

int weft_t_source_get_num(int *num_sources)
{
    WEFT_TRY(weft_t_check_initialized());
    *num_sources = 1;
    return WEFT_SUCCESS;
}

static int check_source(int index)
{
    WEFT_TRY(weft_t_check_initialized());
    return index == THE_SOURCE ? WEFT_SUCCESS : WEFT_T_ERR_INVALID_INDEX;
}

int weft_t_source_get_info(int source_index, weft_text name, int *name_len, weft_text desc,
                           int *desc_len, int *ordering, int64_t *ticks_per_second,
                           int64_t *max_ticks, weft_info **info)
{
    WEFT_TRY(check_source(source_index));
    weft_t_return_string("process", name, name_len);
    weft_t_return_string("This process, on the node's monotonic clock", desc, desc_len);
    *ordering = WEFT_T_SOURCE_ORDERED;
    *ticks_per_second = WEFT_SECOND;
    *max_ticks = INT64_MAX;
    return weft_t_return_empty_info(info);
}

int weft_t_source_get_timestamp(int source_index, int64_t *timestamp)
{
    WEFT_TRY(check_source(source_index));
    *timestamp = weft_now();
    return WEFT_SUCCESS;
}

int weft_t_event_get_num(int *num_events)
{
    return weft_t_count(WEFT_T_EVENTS, num_events);
}

int weft_t_event_get_index(const char *name, int *event_index)
{
    return weft_t_find(WEFT_T_EVENTS, name, event_index);
}

int weft_t_event_get_info(int event_index, weft_text name, int *name_len, int *verbosity,
                          weft_datatype **array_of_datatypes, int64_t *array_of_displacements,
                          int *num_elements, weft_t_enum **enumtype, weft_info **info,
                          weft_text desc, int *desc_len, int *bind)
{
    weft_t_entry *entry;
    WEFT_TRY(weft_t_entry_at(WEFT_T_EVENTS, event_index, &entry));
    weft_t_return_string(entry->name, name, name_len);
    weft_t_return_string(entry->help, desc, desc_len);
    int count = weft_word_count(entry->enumeration.items);
    for (int field = 0; field < count && field < *num_elements; field++) {
        weft_t_return_type(WEFT_TYPE(COUNT),
                           array_of_datatypes ? &array_of_datatypes[field] : NULL);
        if (array_of_displacements)
            array_of_displacements[field] = field * (int64_t)sizeof(int64_t);
    }
    *num_elements = count;
    *verbosity = WEFT_T_VERBOSITY_USER_BASIC;
    *enumtype = weft_t_enum_of(entry);
    *bind = WEFT_T_BIND_NO_OBJECT;
    return weft_t_return_empty_info(info);
}

/* The least demanding of the callbacks that are safe enough, or NULL. */
static const callback *callback_for(const weft_t_registration *registration, int safety)
{
    for (int level = 0; level < SAFETY_LEVELS; level++)
        if (safety_levels[level] >= safety && registration->callbacks[level].closure.function)
            return &registration->callbacks[level];
    return NULL;
}

/* The handler shares the user data of the callback for the same safety, or else of another. */
static void report_dropped(weft_t_registration *registration, int safety)
{
    int64_t count = registration->dropped;
    weft_t_dropped_closure handler = registration->on_dropped;
    registration->dropped = 0;
    if (!count || !handler.function)
        return;
    const callback *sibling = callback_for(registration, safety);
    if (!sibling)
        sibling = callback_for(registration, WEFT_T_CB_REQUIRE_NONE);
    handler.call(handler.function, count, registration, THE_SOURCE, safety,
                 sibling ? sibling->state : NULL);
}

/* Runs the tool's code with the lock kept: the handler for dropped events, then any `chosen`. */
static void visit(weft_t_registration *registration, const callback *chosen, int safety,
                  weft_t_instance *instance)
{
    weft_call_site call = weft_current_call;
    weft_t_current_instance = instance;
    callback copy = chosen ? *chosen : (callback){0}; /* the handler may register another */
    report_dropped(registration, safety);
    if (chosen)
        copy.closure.call(copy.closure.function, instance, registration, safety, copy.state);
    weft_t_current_instance = NULL;
    weft_current_call = call;
}

static int present_safety(void)
{
    return weft_t_is_multithreaded() ? WEFT_T_CB_REQUIRE_THREAD_SAFE
                                     : WEFT_T_CB_REQUIRE_MPI_RESTRICTED;
}

static void deliver(weft_t_registration *registration, const int64_t *fields, int64_t timestamp)
{
    int safety = present_safety();
    const callback *chosen = callback_for(registration, safety);
    if (chosen)
        visit(registration, chosen, safety,
              &(weft_t_instance){fields, registration->field_count, timestamp});
    else if (callback_for(registration, WEFT_T_CB_REQUIRE_NONE))
        registration->dropped++;
}

static void deliver_held(void)
{
    for (held_event *held; (held = STAILQ_FIRST(&held_events)); free(held)) {
        STAILQ_REMOVE_HEAD(&held_events, link);
        deliver(held->registration, held->fields, held->timestamp);
    }
}

static void deliver_as_task(weft_task *task)
{
    (void)task;
    delivery_is_deferred = false;
    deliver_held();
}

static void hold(weft_t_registration *registration, const int64_t *fields)
{
    static weft_task delivery = {.run = deliver_as_task};
    size_t bytes = (size_t)registration->field_count * sizeof *fields;
    held_event *held = malloc(sizeof *held + bytes);
    if (!held) {
        registration->dropped++;
        return;
    }
    held->registration = registration;
    held->timestamp = weft_now();
    memcpy(held->fields, fields, bytes);
    STAILQ_INSERT_TAIL(&held_events, held, link);
    if (!delivery_is_deferred)
        weft_defer(&delivery);
    delivery_is_deferred = true;
}

static void on_event(weft_listener *listener, const int64_t *fields)
{
    weft_t_registration *registration = WEFT_CONTAINER(listener, weft_t_registration, listener);
    if (weft_in_background) {
        hold(registration, fields);
        return;
    }
    deliver_held(); /* the source is ordered */
    deliver(registration, fields, weft_now());
}

int weft_t_event_handle_alloc(int event_index, void *obj_handle, weft_info *info,
                              weft_t_registration **event_registration)
{
    (void)obj_handle, (void)info;
    weft_t_entry *entry;
    WEFT_TRY(weft_t_entry_at(WEFT_T_EVENTS, event_index, &entry));
    weft_t_registration *registration = weft_t_handle_new(&registrations, sizeof *registration);
    if (!registration)
        return WEFT_T_ERR_OUT_OF_HANDLES;
    registration->event = entry->instrument->event;
    registration->field_count = weft_word_count(registration->event->fields);
    registration->listener = (weft_listener){on_event, registration->event->listeners};
    registration->event->listeners = &registration->listener;
    *event_registration = registration;
    return WEFT_SUCCESS;
}

static void free_registration(weft_t_registration *registration)
{
    weft_listener **place = &registration->event->listeners;
    while (*place != &registration->listener)
        place = &(*place)->next;
    *place = registration->listener.next;
    weft_t_handle_free(registration);
}

int weft_t_event_handle_free(weft_t_registration *event_registration, void *user_data,
                             weft_t_free_closure free_cb_function)
{
    WEFT_TRY(weft_t_handle_check(&registrations, event_registration));
    if (weft_t_current_instance)
        return WEFT_T_ERR_NOT_ACCESSIBLE;
    deliver_held();
    visit(event_registration, NULL, present_safety(), &(weft_t_instance){0});
    uintptr_t handle = (uintptr_t)event_registration; /* only its value is used after the free */
    free_registration(event_registration);
    if (free_cb_function.function)
        free_cb_function.call(free_cb_function.function, (weft_t_registration *)handle,
                              WEFT_T_CB_REQUIRE_NONE, user_data);
    return WEFT_SUCCESS;
}

void weft_t_events_stop(void)
{
    deliver_held();
    while (!LIST_EMPTY(&registrations))
        free_registration((weft_t_registration *)LIST_FIRST(&registrations));
}

static int find_callback(weft_t_registration *registration, int safety, callback **found)
{
    WEFT_TRY(weft_t_handle_check(&registrations, registration));
    for (int level = 0; level < SAFETY_LEVELS; level++)
        if (safety_levels[level] == safety) {
            *found = &registration->callbacks[level];
            return WEFT_SUCCESS;
        }
    return WEFT_T_ERR_INVALID;
}

int weft_t_event_register_callback(weft_t_registration *event_registration, int cb_safety,
                                   weft_info *info, void *user_data,
                                   weft_t_event_closure event_cb_function)
{
    (void)info;
    callback *place;
    WEFT_TRY(find_callback(event_registration, cb_safety, &place));
    *place = (callback){event_cb_function, user_data};
    return WEFT_SUCCESS;
}

int weft_t_event_set_dropped_handler(weft_t_registration *event_registration,
                                     weft_t_dropped_closure dropped_cb_function)
{
    WEFT_TRY(weft_t_handle_check(&registrations, event_registration));
    event_registration->on_dropped = dropped_cb_function;
    return WEFT_SUCCESS;
}

/* No hint has a meaning, so none is kept. */

int weft_t_event_handle_set_info(weft_t_registration *event_registration, weft_info *info)
{
    (void)info;
    return weft_t_handle_check(&registrations, event_registration);
}

int weft_t_event_handle_get_info(weft_t_registration *event_registration, weft_info **info_used)
{
    WEFT_TRY(weft_t_handle_check(&registrations, event_registration));
    return weft_t_return_empty_info(info_used);
}

int weft_t_event_callback_set_info(weft_t_registration *event_registration, int cb_safety,
                                   weft_info *info)
{
    (void)info;
    return find_callback(event_registration, cb_safety, &(callback *){NULL});
}

int weft_t_event_callback_get_info(weft_t_registration *event_registration, int cb_safety,
                                   weft_info **info_used)
{
    WEFT_TRY(find_callback(event_registration, cb_safety, &(callback *){NULL}));
    return weft_t_return_empty_info(info_used);
}

static int check_instance(const weft_t_instance *instance)
{
    WEFT_TRY(weft_t_check_initialized());
    return instance && instance == weft_t_current_instance ? WEFT_SUCCESS
                                                           : WEFT_T_ERR_INVALID_HANDLE;
}

int weft_t_event_read(weft_t_instance *event_instance, int element_index, void *buffer)
{
    WEFT_TRY(check_instance(event_instance));
    if (element_index < 0 || element_index >= event_instance->field_count)
        return WEFT_T_ERR_INVALID_INDEX;
    memcpy(buffer, &event_instance->fields[element_index], sizeof(int64_t));
    return WEFT_SUCCESS;
}

int weft_t_event_copy(weft_t_instance *event_instance, void *buffer)
{
    WEFT_TRY(check_instance(event_instance));
    memcpy(buffer, event_instance->fields, event_instance->field_count * sizeof(int64_t));
    return WEFT_SUCCESS;
}

int weft_t_event_get_timestamp(weft_t_instance *event_instance, int64_t *event_timestamp)
{
    WEFT_TRY(check_instance(event_instance));
    *event_timestamp = event_instance->timestamp;
    return WEFT_SUCCESS;
}

int weft_t_event_get_source(weft_t_instance *event_instance, int *source_index)
{
    WEFT_TRY(check_instance(event_instance));
    *source_index = THE_SOURCE;
    return WEFT_SUCCESS;
}
