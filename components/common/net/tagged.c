/* Blocked sends, cancellation and lost peers, for the pmls that leave matching to a library. */
#include "tagged.h"

#include <inttypes.h>
#include <weft/util.h>

/* A send of up to this size to a peer that has exited is dropped, as an eager one would be. */
enum { MAX_DROPPED_BYTES = 16 << 10 };

struct tagged_pml weft_tagged = {.receives = TAILQ_HEAD_INITIALIZER(weft_tagged.receives)};

static LIST_HEAD(, tagged_peer) blocked_peers;

static void add_blocked_peer(tagged_peer *to)
{
    LIST_INSERT_HEAD(&blocked_peers, to, blocked_link);
    weft_async_begin();
}

static void remove_blocked_peer(tagged_peer *to)
{
    LIST_REMOVE(to, blocked_link);
    weft_async_end();
}

static int launch(tagged_op *op)
{
    const weft_transfer *transfer = &tagged_request(op)->transfer;
    net_endpoint *to = op->to->endpoint;
    int result = weft_endpoint_activate(to);
    if (result == WEFT_SUCCESS) {
        op->to->has_news = true;
        return weft_tagged.ops->launch(op, transfer);
    }
    if (to->peer->state == WEFT_PEER_EXITED) {
        if (!transfer->synchronous && weft_cursor_left(&op->data) <= MAX_DROPPED_BYTES)
            return WEFT_SUCCESS;
        /* It waits to be cancelled, as it would had it started just before the exit. */
        op->handle = NULL;
        TAILQ_INSERT_TAIL(&op->to->active, op, link);
        return TAGGED_STARTED;
    }
    if (result != WEFT_AGAIN && result != WEFT_ERR_NO_MEM)
        weft_endpoint_fail(to); /* it cannot reach us either, so no receive may wait for it */
    return result == WEFT_DECLINED ? WEFT_ERR_OTHER : result;
}

/* Launches a peer's blocked sends in order, and tells whether the library took any. */
static bool unblock(tagged_peer *to)
{
    bool worked = false;
    for (tagged_op *first; (first = TAILQ_FIRST(&to->blocked)); worked = true) {
        TAILQ_REMOVE(&to->blocked, first, link);
        int result = launch(first);
        first->is_blocked = result == WEFT_AGAIN;
        if (first->is_blocked) {
            TAILQ_INSERT_HEAD(&to->blocked, first, link);
            return worked;
        }
        if (result != TAGGED_STARTED)
            tagged_complete(tagged_request(first), result);
    }
    remove_blocked_peer(to);
    return worked;
}

static bool poll_blocked(void);

static int arm_blocked(void)
{
    return WEFT_ARM_POLL_ME;
}

/* It is polled only while sends are blocked. */
static weft_source source = {.poll = poll_blocked, .arm = arm_blocked};

static bool poll_blocked(void)
{
    bool worked = false;
    for (tagged_peer *to = LIST_FIRST(&blocked_peers), *next; to; to = next) {
        next = LIST_NEXT(to, blocked_link);
        worked |= unblock(to);
    }
    if (LIST_EMPTY(&blocked_peers))
        weft_source_remove(&source);
    return worked;
}

int weft_tagged_block(tagged_op *send, weft_proc proc)
{
    weft_peer *peer = weft_peer_get(proc);
    if (!peer)
        return WEFT_ERR_NO_MEM;
    tagged_peer *to = send->to = tagged_peer_of(peer);
    if (TAILQ_EMPTY(&to->blocked)) {
        int result = launch(send);
        if (result != WEFT_AGAIN)
            return result;
        add_blocked_peer(to);
        weft_source_add(&source);
    }
    send->is_blocked = true;
    TAILQ_INSERT_TAIL(&to->blocked, send, link);
    return TAGGED_STARTED;
}

/* The library may never complete a send to a peer that is gone. */
static void abandon(tagged_op *send)
{
    const weft_peer *to = send->to->endpoint->peer;
    tagged_request(send)->status.cancelled = send->is_cancelling;
    if (!send->is_cancelling && to->state != WEFT_PEER_LOST)
        return;
    if (send->handle)
        weft_tagged.ops->abandon(send);
    tagged_end_send(send, send->is_cancelling ? WEFT_SUCCESS : weft_peer_check(to));
}

/* A library cannot take a send back once it has it. */
static void cancel_send(tagged_op *send)
{
    bool was_cancelling = send->is_cancelling;
    send->is_cancelling = true;
    if (send->is_blocked) {
        TAILQ_REMOVE(&send->to->blocked, send, link);
        if (TAILQ_EMPTY(&send->to->blocked))
            remove_blocked_peer(send->to);
        tagged_request(send)->status.cancelled = true;
        weft_request_complete(tagged_request(send));
    } else if (send->to->endpoint->peer->state != WEFT_PEER_ALIVE) {
        abandon(send);
    } else if (!was_cancelling) {
        weft_tagged_ask_to_discard(send);
    }
}

void weft_tagged_cancel(weft_request *request)
{
    tagged_op *op = tagged_op_in(request);
    (op->is_receive ? weft_tagged.ops->cancel_receive : cancel_send)(op);
}

void weft_tagged_forget(uint32_t context)
{
    int shift = tag_context_shift(&weft_tagged.format);
    weft_tagged.ops->discard((uint64_t)context << shift, (UINT64_C(1) << shift) - 1);
}

bool weft_tagged_flushed(void)
{
    return LIST_EMPTY(&blocked_peers) && weft_tagged_control_is_flushed() &&
           weft_net_flush(weft_tagged.transport);
}

void weft_tagged_check_source(tagged_op *receive)
{
    receive->has_lost_source =
        weft_peers_check_source(&tagged_request(receive)->transfer) != WEFT_SUCCESS;
    if (receive->has_lost_source)
        weft_tagged.ops->cancel_receive(receive);
}

int weft_tagged_cancelled(tagged_op *receive)
{
    weft_request *request = tagged_request(receive);
    request->status.cancelled = !receive->has_lost_source;
    return receive->has_lost_source ? weft_peers_check_source(&request->transfer) : WEFT_SUCCESS;
}

int weft_tagged_truncated(tagged_op *receive, int64_t stored)
{
    weft_status *status = &tagged_request(receive)->status;
    int64_t length = status->bytes, capacity = weft_cursor_left(&receive->data);
    status->bytes = stored;
    return weft_error(WEFT_ERR_TRUNCATE,
                      "the message from rank %d with tag %d has %s%" PRId64
                      " bytes, but the receive has room for %" PRId64,
                      status->source, status->tag, length > capacity ? "" : "more than ",
                      weft_max(length, capacity), capacity);
}

static void on_added(weft_peer *peer, void *transport)
{
    tagged_peer *added = tagged_peer_of(peer);
    added->endpoint = net_endpoint_of(transport, peer);
    TAILQ_INIT(&added->active);
    TAILQ_INIT(&added->blocked);
}

static void on_ended(weft_peer *peer, void *transport)
{
    (void)transport;
    for (tagged_op *op = TAILQ_FIRST(&tagged_peer_of(peer)->active), *next; op; op = next) {
        next = TAILQ_NEXT(op, link);
        abandon(op);
    }
    if (peer->state != WEFT_PEER_LOST)
        return;
    for (tagged_op *op = TAILQ_FIRST(&weft_tagged.receives), *next; op; op = next) {
        next = TAILQ_NEXT(op, link);
        weft_tagged_check_source(op);
    }
}

static void on_watch(weft_peer *peer, void *transport)
{
    net_endpoint *watched = net_endpoint_of(transport, peer);
    if (!watched->is_watched)
        weft_endpoint_mark_due(watched);
    watched->is_watched = true;
}

void weft_tagged_open(net_transport *transport, const tagged_ops *ops, tag_format format,
                      weft_pml_limits *limits)
{
    static weft_peer_listener listener = {.added = on_added, .ended = on_ended, .watch = on_watch};
    listener.context = weft_tagged.transport = transport;
    weft_tagged.ops = ops;
    weft_tagged.format = format;
    weft_peers_listen(&listener);
    *limits = (weft_pml_limits){.contexts = 1U << format.context_bits,
                                .ranks = 1 << format.rank_bits,
                                .largest_tag = (int)tag_mask(&format),
                                .counts_packets = true};
}
