/* Receives and probes, and the packets that arrive. */
#include <inttypes.h>
#include <stdlib.h>
#include <support/clock.h>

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

static void acknowledgement_gone(peer *to, parcel *item, int result)
{
    (void)to;
    receive_end(WEFT_CONTAINER(item, operation, parcel), result);
}

void receive_acknowledge(operation *op)
{
    static const parcel_ops acknowledgement = {.gone = acknowledgement_gone};
    op->parcel.header = header_of(MATCHED, 0, 0, 0, op->remote_id);
    op->parcel.ops = &acknowledgement;
    int result = WEFT_LIKELY(op->peer->credit >= 0) ? WEFT_SUCCESS : peer_connect(op->peer);
    if (result == WEFT_SUCCESS)
        outbox_send(op->peer, &op->parcel);
    else
        receive_end(op, result);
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
    int64_t length = header_length(header), room = weft_cursor_left(data);
    request->status.source = source_in(header_origin(header));
    request->status.tag = header_tag(header);
    request->status.bytes = length < room ? length : room;
    data->end = data->position + request->status.bytes;
    op->peer = from;
    op->remote_id = header_id(header);
    op->stage = MOVING;
    if (WEFT_UNLIKELY(length > room))
        note_truncation(request, length);
}

/* Stores the next piece of an EAGER message, after which `missing` bytes are still to come. */
static inline void fill(operation *op, const void *piece, int64_t bytes, int64_t missing)
{
    int64_t room = weft_cursor_left(&op->bulk.data);
    weft_cursor_unpack(&op->bulk.data, piece, bytes < room ? bytes : room);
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
    if (header_kind(&item->header) == ANNOUNCE)
        rendezvous_start(op, item->payload, (size_t)item->held);
    else if (WEFT_UNLIKELY(missing && from->failure))
        receive_end(op, peer_connect(from));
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

/* Whether the message may have to come from a lost peer. If so, it says why that is lost. */
static bool is_hopeless(const weft_transfer *pattern)
{
    bool any = pattern->peer == WEFT_ANY_SOURCE;
    int last = any ? pattern->comm->peer_count - 1 : pattern->peer;
    for (int rank = any ? 0 : last; rank <= last; rank++) {
        peer *from = known_peer(weft_group_proc(pattern->comm->peers, rank));
        if (from && from->failure)
            return peer_connect(from) != WEFT_SUCCESS;
    }
    return false;
}

void receives_fail(peer *lost)
{
    if (lost->filling)
        receive_end(lost->filling, peer_connect(lost));
    lost->filling = NULL;
    lost->missing = 0;
    posted_fail(is_hopeless);
}

static inline __attribute__((always_inline)) void start(weft_request *request)
{
    operation *op = begin(request);
    uint64_t origin = pattern_origin(&request->transfer);
    int tag = request->transfer.tag;
    message *waiting = unexpected.count ? unexpected_find(origin, tag) : NULL;
    if (waiting) {
        unexpected_remove(waiting);
        consume(op, waiting);
    } else if (WEFT_UNLIKELY(any_peer_is_lost) && is_hopeless(&request->transfer)) {
        receive_end(op, WEFT_ERR_PROC_ABORTED);
    } else {
        posted_add(op, origin, tag);
    }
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
        return any_peer_is_lost && is_hopeless(pattern) ? WEFT_ERR_PROC_ABORTED : WEFT_AGAIN;
    *status = (weft_status){.source = source_in(header_origin(&found->header)),
                            .tag = header_tag(&found->header),
                            .bytes = header_length(&found->header)};
    if (claim) {
        unexpected_remove(found);
        *claim = found;
    }
    return WEFT_SUCCESS;
}

static __attribute__((cold)) int refuse(peer *from)
{
    weft_set_message("%s has sent a packet that pml/match cannot read",
                     weft_proc_label(from->link.peer));
    peer_lose(from->link.peer);
    return WEFT_SUCCESS;
}

/* A packet that finds no memory stays with the btl until there is some, or a receive for it. If
   neither comes, nothing behind it can arrive, and no call is at hand to return the error. */
static __attribute__((cold)) int put_off(void)
{
    static int64_t first, latest;
    int64_t time = now();
    if (time - latest > SECOND / 4)
        first = time;
    latest = time;
    if (latest - first < 5 * SECOND)
        return WEFT_AGAIN;
    weft_log(&weft_this_component, 0, "for 5 seconds there has been no memory for a message");
    _Exit(WEFT_ERR_NO_MEM);
}

static inline bool is_envelope(const weft_btl_header *header)
{
    return (source_in(header_origin(header)) | header_tag(header)) >= 0;
}

static __attribute__((noinline)) int keep_eager(peer *from, const weft_btl_header *header,
                                                const void *payload, size_t bytes)
{
    if (header_length(header) > allowance)
        return refuse(from);
    message *kept = unexpected_add(from, header, payload, bytes);
    if (!kept)
        return put_off();
    from->missing = header_length(header) - (int64_t)bytes;
    from->collecting = from->missing ? kept : NULL;
    return WEFT_SUCCESS;
}

static inline int take_eager(peer *from, const weft_btl_header *header, const void *payload,
                             size_t bytes)
{
    int64_t length = header_length(header), missing = length - (int64_t)bytes;
    if (WEFT_UNLIKELY(missing < 0 || from->missing || !is_envelope(header)))
        return refuse(from);
    operation *op = posted_take(header_origin(header), header_tag(header));
    if (WEFT_UNLIKELY(!op))
        return keep_eager(from, header, payload, bytes);
    from->missing = missing;
    pair(op, from, header);
    fill(op, payload, (int64_t)bytes, missing);
    return_credit(from, length);
    return WEFT_SUCCESS;
}

static int take_more(peer *from, const void *payload, int64_t bytes)
{
    if (bytes > from->missing)
        return refuse(from);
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

static int take_announcement(peer *from, const weft_btl_header *header, const void *ticket,
                             size_t bytes)
{
    if (bytes > sizeof(weft_btl_ticket) || !is_envelope(header))
        return refuse(from);
    operation *op = posted_take(header_origin(header), header_tag(header));
    if (!op)
        return unexpected_add(from, header, ticket, bytes) ? WEFT_SUCCESS : put_off();
    pair(op, from, header);
    rendezvous_start(op, ticket, bytes);
    return WEFT_SUCCESS;
}

static __attribute__((noinline)) int take_other(peer *from, const weft_btl_header *header,
                                                const void *payload, size_t bytes)
{
    if (from->failure)
        return WEFT_SUCCESS;
    switch (header_kind(header)) {
    case MORE:
        return take_more(from, payload, (int64_t)bytes);
    case ANNOUNCE:
        return take_announcement(from, header, payload, bytes);
    case DATA:
        rendezvous_take_data(from, header_id(header), payload, (int64_t)bytes);
        return WEFT_SUCCESS;
    case MATCHED:
    case CLEAR:
    case CANCELLED:
        send_hear(from, header);
        return WEFT_SUCCESS;
    case CREDIT:
        if (from->credit < 0 || header_length(header) > INT64_MAX - from->credit)
            return refuse(from);
        from->credit += header_length(header);
        return WEFT_SUCCESS;
    case CANCEL:
        unexpected_cancel(from, header);
        return WEFT_SUCCESS;
    default:
        return refuse(from);
    }
}

int match_deliver(weft_proc proc, const weft_btl_header *header, const void *payload, size_t bytes)
{
    peer *from = known_peer(proc);
    if (WEFT_UNLIKELY(!from) && !(from = peer_meet(proc)))
        return put_off();
    if (WEFT_LIKELY(header_kind(header) == EAGER && !from->failure))
        return take_eager(from, header, payload, bytes);
    return take_other(from, header, payload, bytes);
}
