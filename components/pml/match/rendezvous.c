/* The receiver's side of a rendezvous: it fetches the data in bulk, or sends CTS for packets. */
#include "match.h"

void rendezvous_end(operation *op, int result)
{
    id_release(op);
    receive_end(op, result);
}

static void cts_sent(peer *to, descriptor *item, int result)
{
    operation *op = operation_of(item);
    if (result || (result = weft_peer_check(&to->base)))
        rendezvous_end(op, result);
    else
        op->stage = AWAITS_DATA;
}

static int send_cts(operation *op)
{
    static const descriptor_ops cts = {.sent = cts_sent};
    WEFT_TRY(id_assign(op));
    op->descriptor.header =
        header_of(CTS, weft_cursor_left(&op->bulk.data), op->id, 0, op->remote_id);
    op->descriptor.ops = &cts;
    pending_send(op->peer, &op->descriptor);
    return WEFT_SUCCESS;
}

static void fetched(weft_btl_bulk *bulk, int result)
{
    operation *op = WEFT_CONTAINER(bulk, operation, bulk);
    weft_peer *from = &op->peer->base;
    from->fetches--;
    if (result == WEFT_DECLINED && (result = send_cts(op)) == WEFT_SUCCESS)
        return;
    id_release(op);
    weft_request_set_error(request_of(op), result);
    if (from->link.finishes_offers) {
        from->packets_sent++; /* the btl's word to the sender stands for a FIN */
        receive_end(op, result);
    } else {
        receive_acknowledge(op);
    }
}

static bool try_to_fetch(operation *op, const void *marked, size_t bytes)
{
    weft_peer *from = &op->peer->base;
    if (bytes <= MARK_BYTES || (!op->peer->is_ready && peer_connect(op->peer) != WEFT_SUCCESS) ||
        memcmp(marked, &op->peer->mark, MARK_BYTES) != 0 || !from->btl->fetch)
        return false;
    weft_btl_ticket ticket;
    memcpy(&ticket, marked, bytes);
    ticket.bytes = bytes - MARK_BYTES;
    op->bulk.done = fetched;
    from->fetches++;
    int result = from->btl->fetch(&from->link, &op->bulk, &ticket);
    from->fetches -= result < 0;
    if (result > 0)
        fetched(&op->bulk, result);
    return result >= 0;
}

void rendezvous_start(operation *op, const void *ticket, size_t ticket_bytes)
{
    int result = WEFT_SUCCESS;
    if (weft_cursor_left(&op->bulk.data) == 0)
        receive_acknowledge(op);
    else if (!try_to_fetch(op, ticket, ticket_bytes))
        result = send_cts(op);
    if (result != WEFT_SUCCESS)
        rendezvous_end(op, result);
}

void rendezvous_take_data(peer *from, uint32_t id, const void *payload, int64_t bytes)
{
    operation *op = id_find(id, from);
    if (!op || op->stage != AWAITS_DATA)
        return;
    int64_t capacity = weft_cursor_left(&op->bulk.data);
    weft_cursor_unpack_piece(&op->bulk.data, payload, bytes < capacity ? bytes : capacity);
    if (bytes >= capacity)
        rendezvous_end(op, WEFT_SUCCESS);
}
