/* Receives and probes, and the packets that arrive. */
#include <inttypes.h>
#include <stdlib.h>
#include <weft/util.h>

#include "queues.h"

static inline uint64_t pattern_origin(const weft_transfer *pattern)
{
    return origin_of(pattern->comm->context, pattern->lane, pattern->peer);
}

void receive_end(operation *op, int result)
{
    if (WEFT_UNLIKELY(result))
        weft_request_set_error(request_of(op), result);
    op->stage = MOVING;
    weft_request_complete(request_of(op));
}

static void fin_sent(peer *to, descriptor *item, int result)
{
    (void)to;
    receive_end(operation_of(item), result);
}

void receive_acknowledge(operation *op)
{
    static const descriptor_ops fin = {.sent = fin_sent};
    op->descriptor.header = header_of(FIN, 0, 0, 0, op->remote_id);
    op->descriptor.ops = &fin;
    pending_send(op->peer, &op->descriptor);
}

static __attribute__((cold)) void note_truncation(weft_request *request, int64_t length)
{
    const weft_status *status = &request->status;
    weft_set_message("the message from rank %d with tag %d has %" PRId64
                     " bytes, but the receive has room for %" PRId64,
                     status->source, status->tag, length, status->bytes);
    weft_request_set_error(request, WEFT_ERR_TRUNCATE);
}

/* Ties a receive to its message, and cuts the cursor to what will be stored. */
static inline void pair(operation *op, peer *from, const weft_btl_header *header)
{
    weft_request *request = request_of(op);
    weft_cursor *data = &op->bulk.data;
    int64_t length = header_length(header), capacity = weft_cursor_left(data);
    request->status.source = source_in(header_origin(header));
    request->status.tag = header_tag(header);
    request->status.bytes = length < capacity ? length : capacity;
    data->end = data->position + request->status.bytes;
    op->peer = from;
    op->remote_id = header_id(header);
    op->stage = MOVING;
    if (WEFT_UNLIKELY(length > capacity))
        note_truncation(request, length);
}

/* Stores the next piece of an EAGER message, after which `missing` bytes are still to come. */
WEFT_ALWAYS_INLINE void fill(operation *op, const void *piece, int64_t bytes, int64_t missing)
{
    int64_t capacity = weft_cursor_left(&op->bulk.data);
    weft_cursor_unpack(&op->bulk.data, piece, bytes < capacity ? bytes : capacity);
    if (WEFT_UNLIKELY(missing))
        op->peer->filling = op;
    else if (WEFT_UNLIKELY(op->remote_id))
        receive_acknowledge(op);
    else
        weft_request_complete(request_of(op));
}

static void consume(operation *op, message *item)
{
    peer *from = item->from;
    pair(op, from, &item->header);
    int64_t missing = header_length(&item->header) - item->held;
    if (header_kind(&item->header) == RTS)
        rendezvous_start(op, item->payload, (size_t)item->held);
    else if (WEFT_UNLIKELY(missing && from->base.state != WEFT_PEER_ALIVE))
        receive_end(op, weft_peer_check(&from->base));
    else
        fill(op, item->payload, item->held, missing);
    message_free(item);
}

static inline operation *begin(weft_request *request)
{
    operation *op = operation_in(request);
    const weft_transfer *transfer = &request->transfer;
    op->bulk.data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type);
    op->id = 0;
    return op;
}

void receives_fail(peer *ended)
{
    if (ended->filling)
        receive_end(ended->filling, weft_peer_check(&ended->base));
    ended->filling = NULL;
    ended->missing = 0;
    if (ended->base.state == WEFT_PEER_LOST)
        posted_fail();
}

static __attribute__((noinline)) void match_or_post(operation *op, uint64_t origin, int tag)
{
    message *waiting = unexpected.count ? unexpected_find(origin, tag) : NULL;
    if (waiting) {
        unexpected_remove(waiting);
        consume(op, waiting);
    } else if (WEFT_UNLIKELY(weft_peers.lost_count) &&
               weft_peers_check_source(&request_of(op)->transfer)) {
        receive_end(op, WEFT_ERR_PROC_ABORTED);
    } else {
        posted_add(op, origin, tag);
    }
}

/* Posting alone makes no call, and so saves no registers. */
WEFT_ALWAYS_INLINE void start(weft_request *request)
{
    operation *op = begin(request);
    uint64_t origin = pattern_origin(&request->transfer);
    if (unexpected.count || WEFT_UNLIKELY(weft_peers.lost_count))
        match_or_post(op, origin, request->transfer.tag);
    else
        posted_add(op, origin, request->transfer.tag);
}

void match_start_receive(weft_request *request)
{
    start(request);
}

int match_receive(const weft_transfer *transfer, weft_status *status)
{
    weft_request request;
    weft_request_init(&request, &weft_receive_ops);
    weft_transfer_copy(&request.transfer, transfer);
    start(&request);
    int result = weft_request_wait(&request);
    weft_status_copy(status, &request.status);
    return result;
}

void match_start_claimed(weft_request *request, void *claim)
{
    consume(begin(request), claim);
}

int match_probe(const weft_transfer *pattern, weft_status *status, void **claim)
{
    message *found = unexpected_find(pattern_origin(pattern), pattern->tag);
    if (!found)
        return weft_peers.lost_count && weft_peers_check_source(pattern) ? WEFT_ERR_PROC_ABORTED
                                                                         : WEFT_AGAIN;
    *status = (weft_status){.source = source_in(header_origin(&found->header)),
                            .tag = header_tag(&found->header),
                            .bytes = header_length(&found->header)};
    if (claim) {
        unexpected_remove(found);
        *claim = found;
    }
    return WEFT_SUCCESS;
}

/* A packet that finds no memory stays with the btl until there is some, or a receive for it. If
   neither comes, nothing behind it can arrive, and no call is at hand to return the error. */
static __attribute__((cold)) int refuse_for_now(peer *from)
{
    if (from)
        from->base.packets_received--;
    weft_note_lack_of_memory("a message");
    return WEFT_AGAIN;
}

static inline bool is_envelope(const weft_btl_header *header)
{
    return (source_in(header_origin(header)) | header_tag(header)) >= 0;
}

static __attribute__((noinline)) int keep_eager(peer *from, const weft_btl_header *header,
                                                const void *payload, size_t bytes)
{
    message *kept = unexpected_add(from, header, payload, bytes);
    if (!kept)
        return refuse_for_now(from);
    from->missing = header_length(header) - (int64_t)bytes;
    from->collecting = from->missing ? kept : NULL;
    credit_charge(from, header_length(header));
    return WEFT_SUCCESS;
}

static inline int take_eager(peer *from, const weft_btl_header *header, const void *payload,
                             size_t bytes)
{
    int64_t length = header_length(header), missing = length - (int64_t)bytes;
    if (WEFT_UNLIKELY(missing < 0 || length > from->granted || from->missing ||
                      !is_envelope(header)))
        return peer_reject(from);
    operation *op = posted_take(header_origin(header), header_tag(header));
    if (WEFT_UNLIKELY(!op))
        return keep_eager(from, header, payload, bytes);
    from->missing = missing;
    pair(op, from, header);
    fill(op, payload, (int64_t)bytes, missing);
    credit_charge(from, length);
    return WEFT_SUCCESS;
}

static int take_more(peer *from, const void *payload, int64_t bytes)
{
    if (bytes > from->missing)
        return peer_reject(from);
    from->missing -= bytes;
    operation *op = from->filling;
    message *item = from->collecting;
    from->filling = NULL;
    if (op) {
        fill(op, payload, bytes, from->missing);
    } else if (item) {
        weft_copy(item->payload + item->held, payload, bytes);
        item->held += bytes;
    }
    return WEFT_SUCCESS;
}

static int take_rts(peer *from, const weft_btl_header *header, const void *ticket, size_t bytes)
{
    if (bytes > sizeof(weft_btl_ticket) || !is_envelope(header))
        return peer_reject(from);
    operation *op = posted_take(header_origin(header), header_tag(header));
    if (!op)
        return unexpected_add(from, header, ticket, bytes) ? WEFT_SUCCESS : refuse_for_now(from);
    pair(op, from, header);
    rendezvous_start(op, ticket, bytes);
    return WEFT_SUCCESS;
}

static __attribute__((noinline)) int take_other(peer *from, const weft_btl_header *header,
                                                const void *payload, size_t bytes)
{
    if (from->base.state == WEFT_PEER_LOST)
        return WEFT_SUCCESS;
    switch (header_kind(header)) {
    case MORE:
        return take_more(from, payload, (int64_t)bytes);
    case RTS:
        return take_rts(from, header, payload, bytes);
    case DATA:
        rendezvous_take_data(from, header_id(header), payload, (int64_t)bytes);
        return WEFT_SUCCESS;
    case FIN:
    case CTS:
    case CANCELLED:
        send_take_reply(from, header);
        return WEFT_SUCCESS;
    case CREDIT:
    case CREDIT_REQUEST:
        return credit_receive(from, header) == WEFT_SUCCESS ? WEFT_SUCCESS : refuse_for_now(from);
    case CANCEL:
        unexpected_cancel(from, header);
        return WEFT_SUCCESS;
    default:
        return peer_reject(from);
    }
}

int match_deliver(weft_proc proc, const weft_btl_header *header, const void *payload, size_t bytes)
{
    peer *from = known_peer(proc);
    if (WEFT_UNLIKELY(!from) && !(from = (peer *)weft_peer_get(proc)))
        return refuse_for_now(NULL);
    from->base.packets_received++;
    if (WEFT_LIKELY(header_kind(header) == EAGER && from->base.state != WEFT_PEER_LOST))
        return take_eager(from, header, payload, bytes);
    return take_other(from, header, payload, bytes);
}
