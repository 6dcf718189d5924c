/* The receiver's side of an announced message: it fetches the data, or has it sent as packets. */
#include "match.h"

static void settle(operation *op)
{
    id_release(op);
    if (op->raced)
        race_end(op);
}

void rendezvous_end(operation *op, int result)
{
    settle(op);
    receive_end(op, result);
}

static void clearance_gone(peer *to, parcel *item, int result)
{
    (void)to;
    operation *op = WEFT_CONTAINER(item, operation, parcel);
    if (result)
        rendezvous_end(op, result);
    else
        op->stage = CLEARED;
}

static int ask_for_packets(operation *op)
{
    static const parcel_ops clearance = {.gone = clearance_gone};
    WEFT_TRY(id_assign(op));
    op->parcel.header =
        header_of(CLEAR, weft_cursor_left(&op->bulk.data), op->id, 0, op->remote_id);
    op->parcel.ops = &clearance;
    outbox_send(op->peer, &op->parcel);
    return WEFT_SUCCESS;
}

static void fetched(weft_btl_bulk *bulk, int result)
{
    operation *op = WEFT_CONTAINER(bulk, operation, bulk);
    if (result == WEFT_DECLINED && (result = ask_for_packets(op)) == WEFT_SUCCESS)
        return;
    settle(op);
    weft_request_set_error(request_of(op), result);
    if (op->peer->link.finishes_offers)
        receive_end(op, result);
    else
        receive_acknowledge(op);
}

static bool try_to_fetch(operation *op, const void *marked, size_t bytes)
{
    peer *from = op->peer;
    if (bytes <= MARK_BYTES || memcmp(marked, &from->mark, MARK_BYTES) != 0 || !from->btl->fetch)
        return false;
    if (from->link.bulk_may_lose && !op->bulk.data.type && !race_start(op))
        return false;
    weft_btl_ticket ticket;
    memcpy(&ticket, marked, bytes);
    ticket.bytes = bytes - MARK_BYTES;
    op->bulk.done = fetched;
    int result = from->btl->fetch(&from->link, &op->bulk, &ticket);
    if (result > 0)
        fetched(&op->bulk, result);
    return result >= 0;
}

void rendezvous_start(operation *op, const void *ticket, size_t ticket_bytes)
{
    op->raced = false;
    int result = peer_connect(op->peer);
    if (result == WEFT_SUCCESS && weft_cursor_left(&op->bulk.data) == 0)
        receive_acknowledge(op);
    else if (result == WEFT_SUCCESS && !try_to_fetch(op, ticket, ticket_bytes))
        result = ask_for_packets(op);
    if (result != WEFT_SUCCESS)
        rendezvous_end(op, result);
}

void rendezvous_take_data(peer *from, uint32_t id, const void *payload, int64_t bytes)
{
    operation *op = id_find(id, from);
    if (!op || op->stage != CLEARED)
        return;
    int64_t room = weft_cursor_left(&op->bulk.data);
    weft_cursor_unpack_piece(&op->bulk.data, payload, bytes < room ? bytes : room);
    if (bytes >= room)
        rendezvous_end(op, WEFT_SUCCESS);
}
