/* Generalized requests: operations that the program carries out itself. */
#include "mpi/pt2pt/requests.h"
#include "progress/report.h"
#include "progress/request.h"

typedef struct __attribute__((may_alias)) callbacks {
    weft_grequest_query_closure query;
    weft_grequest_free_closure free;
    weft_grequest_cancel_closure cancel;
} callbacks;

static callbacks *callbacks_of(weft_request *request)
{
    _Static_assert(sizeof(callbacks) <= sizeof request->scratch, "they fit the request");
    return (callbacks *)request->scratch;
}

static int outcome(int code, const char *callback)
{
    return code ? weft_error(code, "the request's %s returned error code %d", callback, code)
                : code;
}

static int query(weft_request *request)
{
    weft_grequest_query_closure user = callbacks_of(request)->query;
    if (!user.function)
        return WEFT_SUCCESS;
    return outcome(user.call(user.function, request->context, &request->status), "query_fn");
}

static int destroy(weft_request *request)
{
    weft_grequest_free_closure user = callbacks_of(request)->free;
    if (!user.function)
        return WEFT_SUCCESS;
    return outcome(user.call(user.function, request->context), "free_fn");
}

static int cancel(weft_request *request)
{
    weft_grequest_cancel_closure user = callbacks_of(request)->cancel;
    if (!user.function)
        return WEFT_SUCCESS;
    return outcome(user.call(user.function, request->context, request->done), "cancel_fn");
}

static void describe(weft_request *request, weft_report *report)
{
    weft_report_add(report, WEFT_ANOTHER_THREAD, "MPI_Grequest_complete on %s",
                    weft_object_label(&request->object));
}

static const weft_request_ops ops = {.cancel = cancel,
                                     .query = query,
                                     .destroy = destroy,
                                     .describe = describe,
                                     .kind = WEFT_REQUEST_GENERALIZED};

int weft_grequest_start(weft_grequest_query_closure query_fn, weft_grequest_free_closure free_fn,
                        weft_grequest_cancel_closure cancel_fn, void *state, weft_request **request)
{
    weft_request *made = *request = weft_request_new(&ops, NULL);
    if (!made)
        return WEFT_ERR_NO_MEM;
    made->context = state;
    *callbacks_of(made) = (callbacks){query_fn, free_fn, cancel_fn};
    /* A copy of the handle stays good for MPI_Grequest_complete after MPI_Request_free. */
    weft_object_publish(&made->object);
    return WEFT_SUCCESS;
}

int weft_grequest_complete(weft_request *request)
{
    if (request->ops->kind != WEFT_REQUEST_GENERALIZED || request->done)
        return weft_error(WEFT_ERR_REQUEST, "%s is %s", weft_object_label(&request->object),
                          request->ops->kind != WEFT_REQUEST_GENERALIZED ? "no generalized request"
                                                                         : "complete already");
    weft_object_retract(&request->object);
    request->done = true;
    bool was_freed = request->callback != NULL;
    return was_freed ? weft_request_drop(request) : WEFT_SUCCESS;
}
