/* Sends: at once where they are short and the receiver has room, else announced and cleared. */
#include "match.h"

static inline weft_proc destination_of(const weft_transfer *transfer)
{
    return weft_group_proc(transfer->comm->peers, transfer->peer);
}

static inline weft_btl_header envelope_of(const weft_transfer *transfer, packet_kind kind,
                                          int64_t length, uint32_t id)
{
    const weft_comm *comm = transfer->comm;
    uint32_t context = weft_comm_peer_context(comm, transfer->peer);
    return header_of(kind, length, origin_of(context, transfer->lane, comm->rank), transfer->tag,
                     id);
}

static inline void count_message(peer *to, int64_t length)
{
    to->sent->messages++;
    to->sent->bytes += length;
}

static inline __attribute__((always_inline)) int send_at_once(const weft_transfer *transfer)
{
    peer *to = known_peer(destination_of(transfer));
    int64_t length = transfer->count * transfer->type->size;
    if (WEFT_UNLIKELY(!to || length > WEFT_BTL_WHOLE || length > to->credit || to->ordered.first ||
                      transfer->synchronous))
        return WEFT_AGAIN;
    weft_btl_header header = envelope_of(transfer, EAGER, length, 0);
    weft_cursor data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type);
    WEFT_TRY(to->send(&to->link, &header, &data));
    to->credit -= length;
    count_message(to, length);
    return WEFT_SUCCESS;
}

static void forget_offer(operation *op)
{
    op->offered = false;
    op->peer->offers--;
}

static void withdraw(operation *op)
{
    if (!op->offered)
        return;
    op->peer->btl->withdraw(&op->peer->link, &op->bulk);
    forget_offer(op);
}

/* The send has had its answer, so a CANCEL that has not left is of no use. */
static void stop_awaiting(operation *op)
{
    withdraw(op);
    id_release(op);
    if (WEFT_UNLIKELY(op->cancelling)) {
        outbox_recall(op->peer, &op->parcel);
        departure_unwatch();
        op->cancelling = false;
    }
    op->stage = MOVING;
}

void send_end(operation *op, int result)
{
    stop_awaiting(op);
    if (WEFT_UNLIKELY(result))
        weft_request_set_error(request_of(op), result);
    weft_request_complete(request_of(op));
}

static void end_cancelled(operation *op)
{
    request_of(op)->status.cancelled = true;
    send_end(op, WEFT_SUCCESS);
}

static void cancel_gone(peer *to, parcel *item, int result)
{
    (void)to;
    operation *op = WEFT_CONTAINER(item, operation, parcel);
    if (result == WEFT_ERR_PROC_ABORTED)
        end_cancelled(op);
    else if (result)
        send_end(op, result);
}

static void ask_to_cancel(operation *op)
{
    static const parcel_ops cancel = {.gone = cancel_gone};
    op->parcel.ops = &cancel;
    header_set_kind(&op->parcel.header, CANCEL);
    outbox_send(op->peer, &op->parcel);
}

static void message_gone(peer *to, parcel *item, int result)
{
    (void)to;
    operation *op = WEFT_CONTAINER(item, operation, parcel);
    if (result || !op->id) {
        send_end(op, result);
        return;
    }
    op->stage = AWAITING;
    if (WEFT_UNLIKELY(op->cancelling))
        ask_to_cancel(op);
}

static int transmit_data(peer *to, parcel *item)
{
    operation *op = WEFT_CONTAINER(item, operation, parcel);
    for (;;) {
        WEFT_TRY(to->send(&to->link, &item->header, &op->bulk.data));
        op->stage = MOVING;
        to->pieces_sent++;
        if (weft_cursor_left(&op->bulk.data) == 0)
            return WEFT_SUCCESS;
        if (header_kind(&item->header) == EAGER)
            header_set_kind(&item->header, MORE);
    }
}

static const parcel_ops data_parcel = {transmit_data, message_gone};

static void offer_done(weft_btl_bulk *bulk, int result)
{
    operation *op = WEFT_CONTAINER(bulk, operation, bulk);
    forget_offer(op);
    send_end(op, result);
}

/* The ticket is made only now, so that a send which waits for room need not keep one. */
static int transmit_announcement(peer *to, parcel *item)
{
    operation *op = WEFT_CONTAINER(item, operation, parcel);
    weft_btl_ticket ticket;
    op->bulk.done = offer_done;
    if (to->btl->offer && weft_cursor_left(&op->bulk.data) > to->link.eager_limit)
        op->offered = to->btl->offer(&to->link, &op->bulk, &ticket) == WEFT_SUCCESS;
    to->offers += op->offered;
    weft_cursor payload =
        weft_cursor_of_bytes(&ticket, op->offered ? MARK_BYTES + (int64_t)ticket.bytes : 0);
    ticket.bytes = to->mark;
    int result = to->send(&to->link, &item->header, &payload);
    if (result != WEFT_SUCCESS)
        withdraw(op);
    return result;
}

/* A peer that we cannot reach cannot answer either, so no receive may wait for it. */
static __attribute__((cold)) int connect_or_lose(peer *to)
{
    int result = peer_connect(to);
    if (result != WEFT_SUCCESS && result != WEFT_ERR_NO_MEM)
        peer_lose(to->link.peer);
    return result;
}

static int prepare(operation *op, const weft_transfer *transfer)
{
    static const parcel_ops announcement = {transmit_announcement, message_gone};
    peer *to = known_peer(destination_of(transfer));
    if (WEFT_UNLIKELY(!to) && !(to = peer_meet(destination_of(transfer))))
        return weft_out_of_memory();
    if (WEFT_UNLIKELY(to->credit < 0))
        WEFT_TRY(connect_or_lose(to));
    op->peer = to;
    op->bulk.data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type);
    int64_t length = weft_cursor_left(&op->bulk.data);
    bool eager = length <= to->link.eager_limit && length <= to->credit;
    if (!eager || transfer->synchronous)
        WEFT_TRY(id_assign(op));
    op->parcel.header = envelope_of(transfer, eager ? EAGER : ANNOUNCE, length, op->id);
    op->parcel.ops = eager ? &data_parcel : &announcement;
    to->credit -= eager ? length : 0;
    count_message(to, length);
    return WEFT_SUCCESS;
}

static __attribute__((noinline)) void start(weft_request *request)
{
    operation *op = operation_in(request);
    op->id = 0;
    op->stage = UNSENT;
    op->offered = op->cancelling = false;
    int result = prepare(op, &request->transfer);
    if (WEFT_LIKELY(result == WEFT_SUCCESS))
        outbox_send(op->peer, &op->parcel);
    else
        send_end(op, result);
}

void match_start_send(weft_request *request)
{
    /* After an error the general way meets it again, and reports it. */
    if (WEFT_LIKELY(send_at_once(&request->transfer) == WEFT_SUCCESS))
        weft_request_complete(request);
    else
        start(request);
}

static __attribute__((noinline)) int send_and_wait(const weft_transfer *transfer)
{
    /* A process that only sends has not yet seen the credit that came back. */
    const peer *to = known_peer(destination_of(transfer));
    if (WEFT_UNLIKELY(to && to->credit < to->link.eager_limit))
        weft_progress();
    weft_request request;
    weft_request_init(&request, &weft_send_ops);
    weft_transfer_copy(&request.transfer, transfer);
    start(&request);
    return weft_request_wait(&request);
}

int match_send(const weft_transfer *transfer)
{
    int result = send_at_once(transfer);
    return WEFT_LIKELY(result != WEFT_AGAIN) ? result : send_and_wait(transfer);
}

int match_try_send(const weft_transfer *transfer)
{
    return send_at_once(transfer);
}

void send_cancel(operation *op)
{
    if (op->stage == UNSENT) {
        if (header_kind(&op->parcel.header) == EAGER)
            op->peer->credit += header_length(&op->parcel.header);
        outbox_recall(op->peer, &op->parcel);
        end_cancelled(op);
    } else if (!op->cancelling && header_kind(&op->parcel.header) != DATA) {
        op->cancelling = true;
        departure_watch();
        if (op->stage == AWAITING)
            ask_to_cancel(op);
    }
}

static void end_if_cancelling(operation *op)
{
    if (weft_request_is_send(request_of(op)) && op->cancelling)
        end_cancelled(op);
}

void sends_cancel_alone(peer *gone)
{
    parcel *partly_sent = gone->ordered.first;
    if (partly_sent && partly_sent->ops == &data_parcel)
        end_if_cancelling(WEFT_CONTAINER(partly_sent, operation, parcel));
    ids_fail(gone, end_if_cancelling);
}

static void stream(operation *op, int64_t bytes, uint32_t receive_id)
{
    stop_awaiting(op);
    if (bytes < weft_cursor_left(&op->bulk.data))
        op->bulk.data.end = op->bulk.data.position + bytes;
    op->parcel.header = header_of(DATA, 0, 0, 0, receive_id);
    op->parcel.ops = &data_parcel;
    outbox_stream(op->peer, &op->parcel);
}

void send_hear(peer *from, const weft_btl_header *header)
{
    operation *op = id_find(header_id(header), from);
    if (!op || op->stage != AWAITING)
        return;
    if (header_kind(header) == MATCHED)
        send_end(op, WEFT_SUCCESS);
    else if (header_kind(header) == CLEAR)
        stream(op, header_length(header), (uint32_t)header_origin(header));
    else
        end_cancelled(op);
}
