/* Requests, whatever they stand for. */
#include "progress/request.h"

#include <stdlib.h>

#include "progress/progress.h"

int weft_request_clear(weft_request *request)
{
    weft_request_end_async(request);
    int result = request->ops->destroy ? request->ops->destroy(request) : WEFT_SUCCESS;
    if (WEFT_UNLIKELY(request->failure))
        free(request->failure);
    if (request->owner)
        weft_release(request->owner);
    if (WEFT_UNLIKELY(request->object.metadata)) {
        request->object.metadata->destroy(request->object.metadata);
        request->object.metadata = NULL;
    }
    return result;
}

static void destroy(weft_object *object)
{
    weft_request_clear((weft_request *)object);
}

weft_pool weft_request_pool = {
    .kind = WEFT_KIND_REQUEST, .object_bytes = sizeof(weft_request), .destroy = destroy};

weft_request *weft_request_new(const weft_request_ops *ops, weft_object *owner)
{
    return weft_request_take(ops, owner);
}

void weft_request_set_error(weft_request *request, int error)
{
    if (request->status.error || !error)
        return;
    request->status.error = error;
    free(request->failure);
    request->failure = strdup(weft_message());
}

static void run_callback(weft_task *task)
{
    weft_request *request = WEFT_CONTAINER(task, weft_request, task);
    void (*callback)(weft_request *) = request->callback;
    request->callback = NULL;
    request->done = true;
    if (task->background)
        weft_async_end();
    callback(request);
}

void weft_request_defer_callback(weft_request *request)
{
    (request->task.background ? weft_defer_background : weft_defer)(&request->task);
}

static void set_callback(weft_request *request, void (*callback)(weft_request *request),
                         bool background)
{
    request->callback = callback;
    request->task.run = run_callback;
    request->task.background = background;
    request->task.is_deferred = false;
    if (background)
        weft_async_begin();
    if (request->done) {
        request->done = false;
        weft_request_defer_callback(request);
    }
}

void weft_request_then(weft_request *request, void (*callback)(weft_request *request))
{
    set_callback(request, callback, false);
}

void weft_request_then_background(weft_request *request, void (*callback)(weft_request *request))
{
    set_callback(request, callback, true);
}

int weft_request_result(weft_request *request)
{
    if (WEFT_UNLIKELY(request->failure)) {
        weft_set_message("%s", request->failure);
        free(request->failure);
        request->failure = NULL;
    }
    return request->status.error;
}

static bool is_done(void *request)
{
    return ((weft_request *)request)->done;
}

static void describe(void *subject, weft_report *report)
{
    weft_request *request = subject;
    request->ops->describe(request, report);
}

void weft_request_await(weft_request *request)
{
    static const weft_condition done = {is_done, describe};
    weft_wait(&done, request);
}

int weft_request_wait(weft_request *request)
{
    if (!request->done)
        weft_request_await(request);
    return weft_request_result(request);
}
