/* Requests that were freed while they were under way. */
#include "base/log.h"
#include "base/report.h"
#include "pml/transfer.h"

static void end_abandoned(weft_request *request)
{
    if (weft_request_result(request))
        weft_say("an operation whose request was freed has failed: %s", weft_message());
    weft_request_drop(request);
}

void weft_request_abandon(weft_request *request)
{
    weft_request_then(request, end_abandoned);
}

/* The next one of a communicator, from that place in the pool on; NULL after the last. */
static weft_request *next_abandoned(int *index)
{
    for (weft_object *object; (object = weft_object_at(WEFT_KIND_REQUEST, (*index)++));) {
        weft_request *request = (weft_request *)object;
        if (object->references > 0 && request->callback == end_abandoned && request->owner &&
            request->owner->kind == WEFT_KIND_COMM)
            return request;
    }
    return NULL;
}

/* A receive that has matched must go on, since its sender waits for it. */
static void finish(weft_request *request)
{
    weft_retain(&request->object);
    if (weft_request_is_receive(request)) {
        while (!request->done && weft_progress()) {
        }
        weft_pml_cancel(request);
    }
    weft_request_await(request);
    weft_request_drop(request);
}

void weft_finish_abandoned(bool (*is_chosen)(const weft_object *comm, void *context), void *context)
{
    weft_request *request;
    for (int index = WEFT_FIRST_INDEX; (request = next_abandoned(&index));)
        if (is_chosen(request->owner, context))
            finish(request);
}

void weft_describe_unattended(weft_report *report)
{
    weft_request *request;
    for (int index = WEFT_FIRST_INDEX; (request = next_abandoned(&index));)
        request->ops->describe(request, report);
    if (report->count == 0)
        weft_report_add(report, -1, "the receivers of messages that it has sent");
}
