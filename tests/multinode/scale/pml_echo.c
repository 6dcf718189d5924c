/* Plays the other ranks, above the real pml and btl/mirror. It receives whatever we send to one of
   them, and sends whatever we wait to receive from one. Such a reply is a copy of our latest
   message with that envelope and length, as if all ranks had the same values, or else zeros. */
#include "simulation.h"

#include <sys/queue.h>
#include <weft/pml.h>

/* A send or a receive of a simulated rank. */
typedef struct operation {
    weft_request request;
    weft_comm comm; /* that rank's view */
    SLIST_ENTRY(operation) link;
} operation;

static SLIST_HEAD(, operation) receives, replies; /* the newest first */
static weft_pml_ops next;

static bool is_simulated(const weft_transfer *transfer)
{
    return transfer->peer != WEFT_ANY_SOURCE && transfer->peer != transfer->comm->rank;
}

static operation *counterpart_of(const weft_transfer *ours, const weft_request_ops *ops)
{
    operation *made = simulator_memory(sizeof *made);
    int64_t bytes = ours->count * ours->type->size;
    weft_request_init(&made->request, ops);
    made->comm = *ours->comm;
    made->request.transfer = (weft_transfer){.buffer = simulator_memory((size_t)bytes),
                                             .count = bytes,
                                             .type = WEFT_TYPE(BYTE),
                                             .comm = &made->comm,
                                             .peer = ours->peer,
                                             .tag = ours->tag,
                                             .lane = ours->lane};
    return made;
}

/* The mirror returns our message with our own rank as its source. */
static void before_send(const weft_transfer *transfer)
{
    if (!is_simulated(transfer))
        return;
    messages_sent++;
    operation *receive = counterpart_of(transfer, &weft_receive_ops);
    receive->request.transfer.peer = transfer->comm->rank;
    SLIST_INSERT_HEAD(&receives, receive, link);
    next.start_receive(&receive->request);
}

static void before_receive(const weft_transfer *transfer)
{
    if (!is_simulated(transfer))
        return;
    operation *reply = counterpart_of(transfer, &weft_send_ops);
    reply->comm.rank = transfer->peer;
    SLIST_INSERT_HEAD(&replies, reply, link);
}

static const operation *model_for(const weft_transfer *reply)
{
    const operation *each;
    SLIST_FOREACH (each, &receives, link) {
        const weft_transfer *sent = &each->request.transfer;
        if (sent->comm->context == reply->comm->context && sent->lane == reply->lane &&
            sent->tag == reply->tag && sent->count == reply->count)
            return each;
    }
    return NULL;
}

static bool send_reply(void)
{
    operation *reply = SLIST_FIRST(&replies);
    const operation *model = reply ? model_for(&reply->request.transfer) : NULL;
    if (!reply || (model && !model->request.done))
        return false;
    if (model)
        reply->request.transfer.buffer = model->request.transfer.buffer;
    SLIST_REMOVE_HEAD(&replies, link);
    next.start_send(&reply->request);
    return true;
}

static int open_echo(weft_pml_limits *limits)
{
    static weft_source source = {.poll = send_reply};
    weft_source_add(&source);
    return weft_pml_open_next(limits, &next);
}

static int send(const weft_transfer *transfer)
{
    before_send(transfer);
    return next.send(transfer);
}

static void start_send(weft_request *request)
{
    before_send(&request->transfer);
    next.start_send(request);
}

static int receive(const weft_transfer *transfer, weft_status *status)
{
    before_receive(transfer);
    return next.receive(transfer, status);
}

static void start_receive(weft_request *request)
{
    before_receive(&request->transfer);
    next.start_receive(request);
}

static int probe(const weft_transfer *pattern, weft_status *status, void **claim)
{
    return next.probe(pattern, status, claim);
}

static void start_claimed(weft_request *request, void *claim)
{
    next.start_claimed(request, claim);
}

static void cancel(weft_request *request)
{
    next.cancel(request);
}

WEFT_COMPONENT(pml, echo, .summary = "Simulates the other ranks", .priority = 100,
               .ops = &(const weft_pml_ops){.open = open_echo,
                                            .send = send,
                                            .receive = receive,
                                            .start_send = start_send,
                                            .start_receive = start_receive,
                                            .probe = probe,
                                            .start_claimed = start_claimed,
                                            .cancel = cancel});
