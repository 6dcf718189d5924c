/* Passes each call on to the inspectors, and follows requests from their start to their end. */
#include "diagnosis/observer.h"

#include "object/pool.h"
#include "proc/runtime.h"
#include "util/text.h"

#include <stdlib.h>
#include <weft/collectives.h>

enum { KINDS = WEFT_KIND_WIN + 1 };
enum { SNAPSHOT }; /* in a call's scratch; the other word is the profiler's */

static struct {
    weft_tracked **entries; /* by index, from WEFT_FIRST_INDEX */
    size_t capacity;
} tracked[KINDS];

static SLIST_HEAD(, weft_inspector) inspectors;
static _Thread_local const weft_seen_call *seen_now;

void weft_diagnosis_require(int result)
{
    if (result != WEFT_SUCCESS)
        weft_runtime_abort(1, weft_label("cannot check or profile the job: %s", weft_message()));
}

void *weft_diagnosis_allocate(size_t count, size_t bytes)
{
    void *memory = calloc(count ? count : 1, bytes);
    if (!memory)
        weft_runtime_abort(1, "there is no memory left to check or profile the job");
    return memory;
}

weft_tracked *weft_tracked_of(const weft_object *object)
{
    size_t index = (size_t)object->index - WEFT_FIRST_INDEX;
    return index < tracked[object->kind].capacity ? tracked[object->kind].entries[index] : NULL;
}

static void end_flight(weft_tracked *request, bool is_complete)
{
    if (!request->in_flight)
        return;
    request->in_flight = false;
    const weft_inspector *each;
    SLIST_FOREACH (each, &inspectors, link)
        each->ended(request, is_complete);
}

static void start_flight(weft_tracked *request)
{
    request->in_flight = true;
    request->started = weft_current_call;
    const weft_inspector *each;
    SLIST_FOREACH (each, &inspectors, link)
        each->started(request);
}

void weft_tracked_forget(weft_tracked *entry)
{
    if (!entry)
        return;
    end_flight(entry, false);
    tracked[entry->object->kind].entries[entry->object->index - WEFT_FIRST_INDEX] = NULL;
    for (int side = 0; side < 2; side++)
        if (entry->types[side])
            weft_release(&entry->types[side]->object);
    if (entry->group)
        weft_release(&entry->group->object);
    free(entry->usage);
    free(entry);
}

static weft_tracked *enter(weft_object *object)
{
    weft_tracked_forget(weft_tracked_of(object));
    size_t index = (size_t)object->index - WEFT_FIRST_INDEX,
           capacity = tracked[object->kind].capacity;
    if (index >= capacity) {
        weft_tracked **grown = weft_diagnosis_allocate(2 * index + 1, sizeof *grown);
        if (capacity > 0)
            memcpy(grown, tracked[object->kind].entries, capacity * sizeof *grown);
        free(tracked[object->kind].entries);
        tracked[object->kind].entries = grown;
        tracked[object->kind].capacity = 2 * index + 1;
    }
    weft_tracked *entry = weft_diagnosis_allocate(1, sizeof *entry);
    entry->object = object;
    entry->made = weft_current_call;
    return tracked[object->kind].entries[index] = entry;
}

void weft_tracked_visit(void (*visit)(weft_tracked *entry, void *context), void *context)
{
    for (int kind = 0; kind < KINDS; kind++)
        for (size_t index = 0; index < tracked[kind].capacity; index++)
            if (tracked[kind].entries[index] && tracked[kind].entries[index]->object->handles > 0)
                visit(tracked[kind].entries[index], context);
}

static bool function_starts_with(const char *words)
{
    return strncmp(weft_current_call.function, words, strlen(words)) == 0;
}

/* Compares the requests that a call was given with what it has left of them. */
static void follow_requests(const weft_seen_call *call, weft_request *const *given)
{
    bool starts = function_starts_with("MPI_Start");
    bool inspects = function_starts_with("MPI_Request_get_status");
    bool frees = function_starts_with("MPI_Request_free");
    for (int index = 0; index < call->request_count; index++) {
        const weft_request *request = call->requests[index];
        weft_tracked *entry = given[index] ? weft_tracked_of(&given[index]->object) : NULL;
        if (!entry)
            continue;
        if (!request || !request->active || (inspects && request->done))
            end_flight(entry, !frees);
        else if (starts && !entry->in_flight)
            start_flight(entry);
        if (!request)
            weft_tracked_forget(entry);
    }
}

/* Gives the entry if the new object is a request. */
static weft_tracked *enter_new_object(const weft_seen_call *call)
{
    weft_object *made = NULL;
    if (call->made)
        memcpy(&made, call->made, sizeof made);
    if (made && !weft_object_is_predefined(made)) {
        weft_tracked *entry = enter(made);
        if (made->kind == WEFT_KIND_WIN) {
            entry->group = weft_comm_of_call(call)->group;
            weft_retain(&entry->group->object);
        }
    }
    return call->form == WEFT_BLOCKING ? NULL : enter(&call->requests[0]->object);
}

static int before(weft_seen_call *call)
{
    if (call->form == WEFT_BLOCKING && call->request_count > 0) {
        size_t count = (size_t)call->request_count;
        weft_request **given = weft_diagnosis_allocate(count, sizeof *given);
        call->scratch[SNAPSHOT] = (uintptr_t)memcpy(given, call->requests, count * sizeof *given);
    }
    const weft_inspector *each;
    SLIST_FOREACH (each, &inspectors, link)
        each->before(call);
    seen_now = call;
    return WEFT_SUCCESS;
}

static int after(weft_seen_call *call, int error)
{
    seen_now = NULL;
    weft_tracked *request = error ? NULL : enter_new_object(call);
    const weft_inspector *each;
    SLIST_FOREACH (each, &inspectors, link)
        each->after(call, error, request);
    if (request && call->form == WEFT_NONBLOCKING)
        start_flight(request);
    weft_request **given = (weft_request **)(uintptr_t)call->scratch[SNAPSHOT];
    if (given)
        follow_requests(call, given);
    free(given);
    return error;
}

void weft_inspector_add(weft_inspector *inspector)
{
    static const weft_observer observer = {before, after};
    SLIST_INSERT_HEAD(&inspectors, inspector, link);
    weft_call_observer = &observer;
}

const weft_seen_call *weft_seen_now(void)
{
    return seen_now;
}

weft_comm *weft_comm_of_call(const weft_seen_call *call)
{
    return call->object && call->object->kind == WEFT_KIND_COMM ? (weft_comm *)call->object : NULL;
}

bool weft_call_is_message(const weft_seen_call *call)
{
    const char *function = weft_current_call.function;
    return !call->collective && (strcasestr(function, "send") || strcasestr(function, "recv"));
}

bool weft_collective_is(const weft_seen_call *call, const char *word)
{
    return call->collective && strcasestr(call->collective, word);
}

bool weft_collective_is_rooted(const weft_seen_call *call)
{
    return weft_collective_is(call, "MPI_Bcast") || weft_collective_is(call, "MPI_Gather") ||
           weft_collective_is(call, "MPI_Scatter") ||
           (weft_collective_is(call, "MPI_Reduce") && !weft_collective_is(call, "scatter"));
}

weft_block_size weft_block_in(const weft_seen_buffer *buffer, int index)
{
    if (!buffer->counts.values)
        return (weft_block_size){buffer->count, buffer->type};
    if (index >= buffer->blocks)
        return (weft_block_size){0};
    int64_t count = weft_integer_at(buffer->counts, index);
    const weft_datatype *type = buffer->types ? buffer->types[index] : buffer->type;
    return (weft_block_size){count, count > 0 ? type : WEFT_TYPE(BYTE)};
}

weft_block_size weft_block_sent(const weft_seen_call *call, int index)
{
    if (call->in.address != WEFT_IN_PLACE)
        return weft_block_in(&call->in, index);
    if (weft_collective_is(call, "alltoall"))
        return weft_block_in(&call->out, index);
    int rank = weft_comm_of_call(call)->rank;
    bool is_unknown = index != rank && strcmp(call->collective, "MPI_Reduce_scatter") == 0;
    return is_unknown ? (weft_block_size){0} : weft_block_in(&call->out, rank);
}
