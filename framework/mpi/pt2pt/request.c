/* Starting, cancelling and freeing the program's requests. */
#include "mpi/errors/raise.h"
#include "mpi/init/session.h"
#include "mpi/pt2pt/requests.h"
#include "pml/transfer.h"

static int blamed(const weft_request *request, int error)
{
    weft_blame(request->owner);
    return error;
}

static inline int start(weft_request *request)
{
    if (WEFT_UNLIKELY(request->active || !request->persistent))
        return blamed(request,
                      weft_error(WEFT_ERR_REQUEST, "%s is %s", weft_object_label(&request->object),
                                 request->persistent ? "still active" : "not persistent"));
    weft_request_init(request, request->ops);
    int result = request->ops->start(request);
    if (WEFT_LIKELY(result == WEFT_SUCCESS)) {
        if (weft_request_needs_progress(request))
            weft_request_begin_async(request);
        return result;
    }
    request->active = false;
    request->done = true;
    return blamed(request, result);
}

int weft_start(weft_request **request)
{
    return start(*request);
}

int weft_startall(int count, weft_request **requests)
{
    for (int place = 0; place < count; place++)
        WEFT_TRY(start(requests[place]));
    return WEFT_SUCCESS;
}

int weft_cancel(weft_request *request)
{
    if (!request->active || !request->ops->cancel)
        return WEFT_SUCCESS;
    int result = request->ops->cancel(request);
    return result ? blamed(request, result) : WEFT_SUCCESS;
}

int weft_request_free(weft_request **handle)
{
    weft_request *request = *handle;
    bool is_pending = request->active && !request->done;
    if (is_pending) {
        const weft_object *owner = request->owner;
        int result = weft_request_abandon(request, owner ? weft_session_of(owner) : NULL);
        if (result != WEFT_SUCCESS)
            return blamed(request, result);
    }
    *handle = NULL;
    weft_object_retract(&request->object);
    return is_pending || request == weft_sent_request ? WEFT_SUCCESS : weft_request_drop(request);
}

int weft_test_cancelled(const weft_status *status, bool *cancelled)
{
    *cancelled = status->cancelled;
    return WEFT_SUCCESS;
}

int weft_status_set_cancelled(weft_status *status, bool cancelled)
{
    status->cancelled = cancelled;
    return WEFT_SUCCESS;
}
