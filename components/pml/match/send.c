/* Sends: eager where they are short and we have credit, and else by rendezvous. */
#include "match.h"

#include <stdlib.h>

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
    to->traffic->messages++;
    to->traffic->bytes += length;
}

static inline int charge(peer *to, int64_t length)
{
    to->base.packets_sent++;
    to->credit -= length;
    count_message(to, length);
    return WEFT_SUCCESS;
}

static __attribute__((noinline)) int send_one_packet(const weft_transfer *transfer, peer *to)
{
    int64_t length = transfer->count * transfer->type->size;
    if (WEFT_UNLIKELY(length > to->whole_limit))
        return WEFT_AGAIN;
    weft_btl_header header = envelope_of(transfer, EAGER, length, 0);
    weft_cursor data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type);
    WEFT_TRY(to->send(&to->base.link, &header, &data));
    return charge(to, length);
}

WEFT_ALWAYS_INLINE int send_at_once(const weft_transfer *transfer)
{
    peer *to = known_peer(destination_of(transfer));
    const weft_datatype *type = transfer->type;
    int64_t length = transfer->count * type->size;
    if (WEFT_UNLIKELY(!to || length > to->credit || transfer->synchronous))
        return WEFT_AGAIN;
    if (WEFT_UNLIKELY(length > to->short_limit || !type->contiguous))
        return send_one_packet(transfer, to);
    weft_btl_header header = envelope_of(transfer, EAGER, length, 0);
    const void *data = (const void *)((uintptr_t)transfer->buffer + (uintptr_t)type->true_lb);
    WEFT_TRY(to->base.btl->send_short(&to->base.link, header.words[0], header.words[1],
                                      header.words[2], data, (size_t)length));
    return charge(to, length);
}

static void withdraw(operation *op)
{
    if (op->offered)
        op->peer->base.btl->withdraw(&op->peer->base.link, &op->bulk);
    op->offered = false;
}

/* The send has had its answer, so a CANCEL that has not left is of no use. */
static void stop_awaiting(operation *op)
{
    withdraw(op);
    id_release(op);
    if (WEFT_UNLIKELY(op->cancelling)) {
        pending_remove(op->peer, &op->peer->pending, &op->descriptor);
        op->cancelling = false;
    }
    op->stage = MOVING;
}

static void send_end(operation *op, int result)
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

void send_abandon(operation *op)
{
    if (op->cancelling)
        end_cancelled(op);
    else if (op->peer->base.state == WEFT_PEER_LOST)
        send_end(op, weft_peer_check(&op->peer->base));
}

static void cancel_sent(peer *to, descriptor *item, int result)
{
    if (to->base.state != WEFT_PEER_ALIVE)
        end_cancelled(operation_of(item));
    else if (result)
        send_end(operation_of(item), result);
}

static void ask_to_cancel(operation *op)
{
    static const descriptor_ops cancel = {.sent = cancel_sent};
    op->descriptor.ops = &cancel;
    header_set_kind(&op->descriptor.header, CANCEL);
    pending_send(op->peer, &op->descriptor);
}

static void message_sent(peer *to, descriptor *item, int result)
{
    (void)to;
    operation *op = operation_of(item);
    if (result || !op->id) {
        send_end(op, result);
        return;
    }
    op->stage = AWAITS_MATCH;
    if (WEFT_UNLIKELY(op->cancelling))
        ask_to_cancel(op);
}

static int transmit_data(peer *to, descriptor *item)
{
    operation *op = operation_of(item);
    for (;;) {
        WEFT_TRY(send_packet(to, &item->header, &op->bulk.data));
        op->stage = MOVING;
        if (weft_cursor_left(&op->bulk.data) == 0)
            return WEFT_SUCCESS;
        if (header_kind(&item->header) == EAGER)
            header_set_kind(&item->header, MORE);
    }
}

static const descriptor_ops data_ops = {transmit_data, message_sent};

/* The btl's word that the fetch is over stands for a FIN, and is counted as one. */
static void offer_done(weft_btl_bulk *bulk, int result)
{
    operation *op = WEFT_CONTAINER(bulk, operation, bulk);
    op->peer->base.packets_received++;
    op->offered = false;
    send_end(op, result);
}

/* Only the first descriptor of a peer's queue is ever tried, so one ticket for each peer is enough.
   It is kept while the RTS waits for the btl, since making one may register memory. */
static int transmit_rts(peer *to, descriptor *item)
{
    operation *op = operation_of(item);
    weft_btl_link *link = &to->base.link;
    op->bulk.done = offer_done;
    if (!op->offered && to->base.state == WEFT_PEER_ALIVE && to->base.btl->offer &&
        weft_cursor_left(&op->bulk.data) > link->eager_limit &&
        (to->ticket || (to->ticket = malloc(sizeof *to->ticket)))) {
        op->offered = to->base.btl->offer(link, &op->bulk, to->ticket) == WEFT_SUCCESS;
        to->ticket_bytes = MARK_BYTES + (int)to->ticket->bytes;
        to->ticket->bytes = to->mark;
    }
    weft_cursor payload = weft_cursor_of_bytes(to->ticket, op->offered ? to->ticket_bytes : 0);
    return send_packet(to, &item->header, &payload);
}

static inline void launch(operation *op, bool eager)
{
    static const descriptor_ops rts_ops = {transmit_rts, message_sent};
    const weft_transfer *transfer = &request_of(op)->transfer;
    peer *to = op->peer;
    int64_t length = weft_cursor_left(&op->bulk.data);
    int result = !eager || transfer->synchronous ? id_assign(op) : WEFT_SUCCESS;
    if (WEFT_UNLIKELY(result)) {
        send_end(op, result);
        return;
    }
    op->stage = UNSENT;
    op->descriptor.header = envelope_of(transfer, eager ? EAGER : RTS, length, op->id);
    op->descriptor.ops = eager ? &data_ops : &rts_ops;
    to->credit -= eager ? length : 0;
    count_message(to, length);
    pending_send(to, &op->descriptor);
}

static inline bool is_short(const operation *op)
{
    return weft_cursor_left(&op->bulk.data) <= op->peer->base.link.eager_limit;
}

static inline bool lacks_credit(const operation *op)
{
    return is_short(op) && weft_cursor_left(&op->bulk.data) > op->peer->credit;
}

/* The credit that the first few blocked sends need. */
static int64_t blocked_bytes(const peer *to)
{
    enum { MAX_COUNTED = 64 };
    int64_t bytes = 0;
    descriptor *item = TAILQ_FIRST(&to->blocked);
    for (int count = 0; item && count < MAX_COUNTED; count++, item = TAILQ_NEXT(item, link))
        if (is_short(operation_of(item)))
            bytes += weft_cursor_left(&operation_of(item)->bulk.data);
    return bytes;
}

bool sends_unblock(peer *to, bool is_denied)
{
    bool worked = false;
    for (descriptor *item; (item = TAILQ_FIRST(&to->blocked)); worked = true) {
        operation *op = operation_of(item);
        int result = peer_connect(to);
        if (result == WEFT_AGAIN ||
            (result == WEFT_SUCCESS && !is_denied && lacks_credit(op) &&
             (to->awaits_grant || credit_request(to, blocked_bytes(to)) == WEFT_SUCCESS)))
            break;
        pending_remove(to, &to->blocked, item);
        if (result == WEFT_SUCCESS)
            launch(op, is_short(op) && !lacks_credit(op));
        else if (to->base.state == WEFT_PEER_EXITED) /* a short message is dropped */
            launch(op, is_short(op) || weft_cursor_left(&op->bulk.data) <= WEFT_BTL_WHOLE);
        else
            send_end(op, result);
    }
    return worked;
}

static __attribute__((noinline)) void start(weft_request *request)
{
    const weft_transfer *transfer = &request->transfer;
    operation *op = operation_in(request);
    op->id = 0;
    op->offered = op->cancelling = false;
    op->bulk.data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type);
    peer *to = op->peer = known_peer(destination_of(transfer));
    if (WEFT_LIKELY(to && accepts_sends(to) && !lacks_credit(op))) {
        launch(op, is_short(op));
    } else if ((to = op->peer = (peer *)weft_peer_get(destination_of(transfer)))) {
        op->stage = BLOCKED;
        pending_add(to, &to->blocked, &op->descriptor);
        sends_unblock(to, false);
    } else {
        send_end(op, WEFT_ERR_NO_MEM);
    }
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
    if (WEFT_UNLIKELY(to && to->credit < to->base.link.eager_limit))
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
    peer *to = op->peer;
    if (op->stage == BLOCKED) {
        pending_remove(to, &to->blocked, &op->descriptor);
        end_cancelled(op);
    } else if (op->stage == UNSENT) {
        if (header_kind(&op->descriptor.header) == EAGER)
            to->credit += header_length(&op->descriptor.header);
        pending_remove(to, &to->pending, &op->descriptor);
        end_cancelled(op);
    } else if (!op->cancelling && header_kind(&op->descriptor.header) != DATA) {
        op->cancelling = true;
        if (op->stage == AWAITS_MATCH)
            ask_to_cancel(op);
    }
}

static void send_data(operation *op, int64_t bytes, uint32_t receive_id)
{
    stop_awaiting(op);
    if (bytes < weft_cursor_left(&op->bulk.data))
        op->bulk.data.end = op->bulk.data.position + bytes;
    op->descriptor.header = header_of(DATA, 0, 0, 0, receive_id);
    op->descriptor.ops = &data_ops;
    pending_send_data(op->peer, &op->descriptor);
}

void send_take_reply(peer *from, const weft_btl_header *header)
{
    operation *op = id_find(header_id(header), from);
    if (!op || op->stage != AWAITS_MATCH)
        return;
    if (header_kind(header) == FIN)
        send_end(op, WEFT_SUCCESS);
    else if (header_kind(header) == CTS)
        send_data(op, header_length(header), (uint32_t)header_origin(header));
    else
        end_cancelled(op);
}
