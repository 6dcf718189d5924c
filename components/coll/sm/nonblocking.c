/* Nonblocking calls. Each communicator's run in the order of their starts, as progress allows. */
#include "sm.h"

/* In a request's scratch. */
typedef struct pending {
    weft_collective call;
    STAILQ_ENTRY(pending) link;
} pending;

_Static_assert(sizeof(pending) <= sizeof((weft_request *)0)->scratch, "it must fit in a request");

static LIST_HEAD(, queue) busy_queues;

static pending *pending_of(weft_request *request)
{
    return (pending *)(void *)request->scratch;
}

static void visit_types(const weft_collective *call, void (*visit)(weft_object *object))
{
    if (call->send.span.type)
        visit(&call->send.span.type->object);
    if (call->receive.span.type)
        visit(&call->receive.span.type->object);
}

static void complete(weft_request *request, int result)
{
    if (WEFT_UNLIKELY(result != WEFT_SUCCESS))
        weft_request_set_error(request, result);
    weft_request_complete(request);
}

static int advance(queue *waiting, const weft_collective *call)
{
    int result = flat[call->kind].advance(&waiting->shared, call, &waiting->state);
    if (result != WEFT_AGAIN)
        waiting->state = (flat_state){0};
    return result;
}

/* Tells whether it has posted or finished anything. */
static bool poll_queue(queue *waiting)
{
    bool had_posted = waiting->state.has_posted;
    if (had_posted && !have_posted(&waiting->shared, waiting->state.writers) &&
        WEFT_LIKELY(!weft_peers.lost_count))
        return false;
    uint64_t step = waiting->shared.step;
    for (pending *first; (first = STAILQ_FIRST(&waiting->calls));) {
        int result = advance(waiting, &first->call);
        if (result == WEFT_AGAIN)
            return waiting->shared.step != step || waiting->state.has_posted != had_posted;
        STAILQ_REMOVE_HEAD(&waiting->calls, link);
        complete(WEFT_CONTAINER(first, weft_request, scratch), result);
    }
    LIST_REMOVE(waiting, link);
    weft_async_end();
    return true;
}

static bool poll_queues(void);
static weft_source source = {.poll = poll_queues};

static bool poll_queues(void)
{
    bool worked = false;
    for (queue *waiting = LIST_FIRST(&busy_queues), *next; waiting; waiting = next) {
        next = LIST_NEXT(waiting, link);
        worked |= poll_queue(waiting);
    }
    if (LIST_EMPTY(&busy_queues))
        weft_source_remove(&source);
    return worked;
}

static int destroy(weft_request *request)
{
    visit_types(&pending_of(request)->call, weft_release);
    return WEFT_SUCCESS;
}

static void describe(weft_request *request, weft_report *report)
{
    const queue *waiting = request->context;
    const pending *first = STAILQ_FIRST(&waiting->calls);
    if (first && waiting->state.has_posted)
        describe_writers(&waiting->shared, &first->call, waiting->state.writers, report);
    else if (first)
        describe_readers(&waiting->shared, &first->call, waiting->shared.step, report);
}

static const weft_request_ops queued_ops = {.destroy = destroy, .describe = describe};

static void start(queue *waiting, const weft_collective *call, weft_request *request)
{
    request->context = waiting;
    if (STAILQ_EMPTY(&waiting->calls)) {
        int result = advance(waiting, call);
        if (result != WEFT_AGAIN) {
            complete(request, result);
            return;
        }
        weft_async_begin();
        weft_source_add(&source);
        LIST_INSERT_HEAD(&busy_queues, waiting, link);
    }
    request->ops = &queued_ops;
    pending_of(request)->call = *call;
    visit_types(call, weft_retain);
    STAILQ_INSERT_TAIL(&waiting->calls, pending_of(request), link);
}

static const weft_request_ops unqueued_ops = {.describe = describe};

static void release_reserve(weft_request *reserve)
{
    weft_request_result(reserve);
    if (reserve->ops->destroy)
        reserve->ops->destroy(reserve);
    weft_release(reserve->owner);
    reserve->owner = NULL;
}

/* A rank without memory for a request still takes its steps, so that the other ranks fail too. */
static __attribute__((cold)) int start_without_memory(queue *waiting, const weft_collective *call)
{
    static weft_request reserve;
    if (!reserve.owner) {
        weft_collective failed = *call;
        failed.failed = true;
        weft_request_init(&reserve, &unqueued_ops);
        reserve.owner = &call->team->comm->object;
        weft_retain(reserve.owner);
        weft_request_then_background(&reserve, release_reserve);
        start(waiting, &failed, &reserve);
    }
    return weft_out_of_memory();
}

int nonblocking_start(queue *waiting, const weft_collective *call, weft_request **request)
{
    weft_request *started = weft_request_new(&unqueued_ops, &call->team->comm->object);
    if (WEFT_UNLIKELY(!started))
        return start_without_memory(waiting, call);
    start(waiting, call, started);
    *request = started;
    return WEFT_SUCCESS;
}
