/* Nonblocking barriers and short allreduces: one step each, taken as progress allows. */
#include "sm.h"

/* In a request's scratch. */
typedef struct pending {
    weft_collective call;
    weft_request *next;
} pending;

_Static_assert(sizeof(pending) <= sizeof((weft_request *)0)->scratch, "it must fit in a request");

static queue *busy_queues;

static pending *pending_of(weft_request *request)
{
    return (pending *)(void *)request->scratch;
}

static bool try_to_post(queue *waiting)
{
    board *shared = &waiting->shared;
    if (waiting->posted || !has_room(shared, shared->step))
        return false;
    const weft_collective *call = &pending_of(waiting->first)->call;
    int64_t bytes = weft_span_bytes(call->send.span);
    weft_copy(data_in(slot_of(shared, shared->rank), bytes), call->send.span.buffer, bytes);
    post(shared, call, bytes, EVERYONE);
    return waiting->posted = true;
}

static bool try_to_finish(queue *waiting)
{
    if (!waiting->posted || !others_have_posted(&waiting->shared))
        return false;
    weft_request *request = waiting->first;
    int result = reduce_posted(&waiting->shared, &pending_of(request)->call);
    if (WEFT_UNLIKELY(result != WEFT_SUCCESS))
        weft_request_set_error(request, result);
    finish_step(&waiting->shared, EVERYONE);
    waiting->posted = false;
    waiting->first = pending_of(request)->next;
    weft_request_complete(request);
    return true;
}

static bool poll_queues(void);
static weft_source source = {.poll = poll_queues};

static bool poll_queues(void)
{
    bool worked = false;
    for (queue **place = &busy_queues; *place;) {
        queue *waiting = *place;
        while (waiting->first && (try_to_post(waiting) || try_to_finish(waiting)))
            worked = true;
        if (waiting->first)
            place = &waiting->next_busy;
        else
            *place = waiting->next_busy;
    }
    if (!busy_queues)
        weft_source_remove(&source);
    return worked;
}

static int destroy(weft_request *request)
{
    weft_release(&pending_of(request)->call.send.span.type->object);
    return WEFT_SUCCESS;
}

static void describe(weft_request *request, weft_report *report)
{
    const queue *waiting = request->context;
    describe_missing(&waiting->shared, &pending_of(waiting->first)->call, report);
}

int start_pending(queue *waiting, const weft_collective *call, weft_request **request)
{
    static const weft_request_ops ops = {.destroy = destroy, .describe = describe};
    weft_request *started = weft_request_new(&ops, &call->team->comm->object);
    if (!started)
        return WEFT_ERR_NO_MEM;
    started->context = waiting;
    *pending_of(started) = (pending){*call, NULL};
    weft_retain(&call->send.span.type->object);
    if (waiting->first) {
        pending_of(waiting->last)->next = started;
    } else {
        waiting->first = started;
        try_to_post(waiting);
        if (!busy_queues)
            weft_source_add(&source);
        waiting->next_busy = busy_queues;
        busy_queues = waiting;
    }
    *request = waiting->last = started;
    return WEFT_SUCCESS;
}
