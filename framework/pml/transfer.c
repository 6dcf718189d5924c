/* Sends and receives as requests, and the way into the pml for other frameworks. */
#include "pml/transfer.h"

#include <weft/peer.h>

#include "util/text.h"

/* A short message is buffered, so its sender waits only for a connection. */
bool weft_receive_is_awaited(const weft_transfer *receive)
{
    if (receive->count * receive->type->size > WEFT_BTL_WHOLE || receive->peer < 0)
        return true;
    const weft_peer *from = weft_peer_find(weft_group_proc(receive->comm->peers, receive->peer));
    return !from || !from->packets_received;
}

void weft_transfer_describe(const weft_transfer *transfer, const char *what, weft_report *report)
{
    bool any = transfer->peer < 0;
    weft_proc actor = any ? -1 : weft_group_proc(transfer->comm->peers, transfer->peer);
    const char *comm = weft_object_label(&transfer->comm->object);
    if (transfer->lane == WEFT_LANE_COLLECTIVE || transfer->lane == WEFT_LANE_DIAGNOSIS) {
        weft_report_add(report, actor, "other ranks of %s", comm);
        return;
    }
    const char *peer = any ? "any rank" : weft_label("rank %d", transfer->peer);
    const char *tag = transfer->lane != WEFT_LANE_USER ? ""
                      : transfer->tag == WEFT_ANY_TAG  ? " with any tag"
                                                       : weft_label(" with tag %d", transfer->tag);
    weft_report_add(report, actor, "%s %s%s on %s", what, peer, tag, comm);
}

static void describe_send(weft_request *request, weft_report *report)
{
    weft_transfer_describe(&request->transfer, "a send to", report);
}

static void describe_receive(weft_request *request, weft_report *report)
{
    weft_transfer_describe(&request->transfer, "a receive from", report);
}

static int cancel(weft_request *request)
{
    weft_pml_cancel(request);
    return WEFT_SUCCESS;
}

static int release_type(weft_request *request)
{
    weft_release(&request->transfer.type->object);
    return WEFT_SUCCESS;
}

static int restart_send(weft_request *request)
{
    weft_launch_send(request);
    return WEFT_SUCCESS;
}

static int restart_receive(weft_request *request)
{
    weft_launch_receive(request);
    return WEFT_SUCCESS;
}

const weft_request_ops weft_send_ops = {
    .cancel = cancel, .describe = describe_send, .kind = WEFT_REQUEST_SEND};
const weft_request_ops weft_receive_ops = {
    .cancel = cancel, .describe = describe_receive, .kind = WEFT_REQUEST_RECEIVE};
const weft_request_ops weft_held_send_ops = {.start = restart_send,
                                             .cancel = cancel,
                                             .destroy = release_type,
                                             .describe = describe_send,
                                             .kind = WEFT_REQUEST_SEND};
const weft_request_ops weft_held_receive_ops = {.start = restart_receive,
                                                .cancel = cancel,
                                                .destroy = release_type,
                                                .describe = describe_receive,
                                                .kind = WEFT_REQUEST_RECEIVE};

/* These two hold the type, since another thread may free it while they wait. */
int weft_pml_send(const weft_transfer *transfer)
{
    if (transfer->peer == WEFT_PROC_NULL)
        return WEFT_SUCCESS;
    weft_retain(&transfer->type->object);
    int result = weft_pml.send(transfer);
    weft_release(&transfer->type->object);
    return result;
}

int weft_pml_receive(const weft_transfer *transfer, weft_status *status)
{
    weft_status ignored;
    status = status ? status : &ignored;
    if (WEFT_UNLIKELY(transfer->peer == WEFT_PROC_NULL)) {
        *status = WEFT_NO_PROC_STATUS;
        return WEFT_SUCCESS;
    }
    weft_retain(&transfer->type->object);
    int result = weft_pml.receive(transfer, status);
    weft_release(&transfer->type->object);
    return result;
}

int weft_pml_probe(const weft_transfer *pattern, weft_status *status, void **claim)
{
    weft_status ignored;
    if (pattern->peer != WEFT_PROC_NULL)
        return weft_pml.probe(pattern, status ? status : &ignored, claim);
    if (status)
        *status = WEFT_NO_PROC_STATUS;
    if (claim)
        *claim = NULL;
    return WEFT_SUCCESS;
}

void weft_pml_start_send(weft_request *request)
{
    weft_request_init(request, &weft_send_ops);
    weft_launch_send(request);
}

void weft_pml_start_receive(weft_request *request)
{
    weft_request_init(request, &weft_receive_ops);
    weft_launch_receive(request);
}

void weft_pml_cancel(weft_request *request)
{
    /* A request with a callback is not done until that has run, although the pml has let go. */
    bool ended = request->done || (request->callback && request->task.is_deferred);
    if (!ended)
        weft_pml.cancel(request);
}
