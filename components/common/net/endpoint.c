/* The endpoints of a transport over a network library, and their shutdown protocol. */
#include "datagram.h"

#include <weft/util.h>

/* How long an exit waits for peers that have finalized: they need nothing, and may be gone. */
static const int64_t LINGER_NS = WEFT_SECOND;

static void on_added(weft_peer *peer, void *transport)
{
    net_endpoint *added = net_endpoint_of(transport, peer);
    added->peer = peer;
    added->transport = transport;
    TAILQ_INIT(&added->held);
}

/* Nothing more is sent to it, or awaited from it. */
static void on_ended(weft_peer *peer, void *transport)
{
    net_endpoint *ended = net_endpoint_of(transport, peer);
    if (ended->received != NET_CLOSED || peer->state == WEFT_PEER_LOST)
        ended->sent = ended->received = NET_CLOSED;
}

void weft_net_open(net_transport *self, const net_ops *ops, size_t endpoint_bytes)
{
    self->ops = ops;
    self->offset = weft_peers_reserve(endpoint_bytes);
    self->listener = (weft_peer_listener){.added = on_added, .ended = on_ended, .context = self};
    STAILQ_INIT(&self->due);
    weft_peers_listen(&self->listener);
}

void weft_endpoint_mark_due(net_endpoint *self)
{
    if (!self->is_due)
        STAILQ_INSERT_TAIL(&self->transport->due, self, due_link);
    self->is_due = true;
}

int weft_endpoint_connect(net_endpoint *to)
{
    if (to->is_connected)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_card_request(to->peer));
    WEFT_TRY(to->transport->ops->connect(to));
    to->is_connected = true;
    return WEFT_SUCCESS;
}

static int send_notice(net_endpoint *to, net_notice notice)
{
    WEFT_TRY(to->transport->ops->send(to, notice, &(weft_btl_header){0}, &(weft_cursor){0}));
    if (to->sent != NET_CLOSED) /* as it is if the peer has just failed */
        to->sent = notice;
    /* While this is in flight, so may be the messages before it. */
    to->peer->packets_sent += notice == NET_FINALIZED;
    return WEFT_SUCCESS;
}

int weft_endpoint_activate(net_endpoint *to)
{
    if (to->sent != NET_ACTIVE && to->sent != NET_CLOSED && to->received != NET_CLOSED) {
        WEFT_TRY(weft_endpoint_connect(to));
        WEFT_TRY(send_notice(to, NET_ACTIVE));
    }
    if (to->peer->state == WEFT_PEER_LOST)
        return weft_peer_check(to->peer);
    return to->sent == NET_ACTIVE ? WEFT_SUCCESS : WEFT_DECLINED;
}

void weft_endpoint_receive_notice(net_endpoint *from, net_notice notice)
{
    if (notice == NET_READING) {
        from->transport->reads_served++;
        return;
    }
    from->peer->packets_received += notice == NET_FINALIZED;
    if (from->received != NET_CLOSED)
        from->received = notice;
    if (notice == NET_CLOSED)
        weft_peer_exit(net_proc(from));
    weft_endpoint_mark_due(from);
}

void weft_endpoint_fail(net_endpoint *failed)
{
    (failed->received < NET_FINALIZED ? weft_peer_lose : weft_peer_exit)(net_proc(failed));
    failed->sent = failed->received = NET_CLOSED;
}

static bool is_in_use(const net_endpoint *self)
{
    return self->sent || self->received;
}

/* Tells whether a notice was sent. */
static bool send_due_notice(net_endpoint *to)
{
    if (to->sent == NET_CLOSED || !(is_in_use(to) || to->is_watched))
        return false;
    /* The library reports the failure of a peer only once we are connected to it. */
    int result = weft_endpoint_connect(to);
    bool is_closing = to->transport->is_closing, closes = is_closing || to->received == NET_CLOSED;
    bool sends = result == WEFT_SUCCESS && (closes || (to->is_watched && !to->sent));
    if (sends)
        result = send_notice(to, closes ? NET_CLOSED : NET_ACTIVE);
    /* A peer that has exited without our acknowledgement would have us try for ever. */
    if (result == WEFT_AGAIN && (to->received != NET_CLOSED || is_closing))
        weft_endpoint_mark_due(to);
    return sends && result == WEFT_SUCCESS;
}

bool weft_net_serve_due(net_transport *self)
{
    bool worked = false;
    STAILQ_HEAD(, net_endpoint) due = STAILQ_HEAD_INITIALIZER(due);
    STAILQ_CONCAT(&due, &self->due);
    for (net_endpoint *first; (first = STAILQ_FIRST(&due));) {
        STAILQ_REMOVE_HEAD(&due, due_link);
        first->is_due = false;
        worked |= weft_datagram_deliver_held(first);
        worked |= send_due_notice(first);
    }
    return worked;
}

static bool flush(net_endpoint *to)
{
    if (to->received == NET_CLOSED || !is_in_use(to))
        return true;
    int result = weft_endpoint_connect(to);
    if (result != WEFT_SUCCESS)
        return result != WEFT_AGAIN;
    if (to->sent < NET_FINALIZED && to->packets == 0)
        (void)send_notice(to, NET_FINALIZED);
    bool is_notified = to->sent >= NET_FINALIZED && to->notices == 0;
    return to->packets == 0 && (is_notified || to->received >= NET_FINALIZED);
}

bool weft_net_flush(net_transport *self)
{
    bool is_flushed = true;
    WEFT_FOR_EACH_PEER (peer) {
        if (flush(net_endpoint_of(self, peer)))
            continue;
        weft_endpoint_mark_due(net_endpoint_of(self, peer)); /* so that we are polled again */
        is_flushed = false;
    }
    return is_flushed;
}

typedef struct closing {
    const net_transport *transport;
    int64_t deadline;
} closing;

static bool is_awaited(const closing *self, const weft_peer *peer)
{
    const net_endpoint *other = net_endpoint_of(self->transport, peer);
    if (peer->state == WEFT_PEER_LOST || !other->is_connected || !is_in_use(other))
        return false;
    bool is_closed = other->sent == NET_CLOSED && other->received == NET_CLOSED && !other->notices;
    return !is_closed && (other->received < NET_FINALIZED || weft_now() < self->deadline);
}

static bool is_closed(void *self)
{
    WEFT_FOR_EACH_PEER (peer)
        if (is_awaited(self, peer))
            return false;
    return true;
}

static void describe_closing(void *self, weft_report *report)
{
    WEFT_FOR_EACH_PEER (peer)
        if (is_awaited(self, peer))
            weft_report_add(report, peer->link.peer, "%s to acknowledge its exit",
                            weft_proc_label(peer->link.peer));
}

static int keep_polling(void)
{
    return WEFT_ARM_POLL_ME;
}

void weft_net_close(net_transport *self)
{
    weft_source source = {.poll = self->poll, .arm = keep_polling};
    self->is_closing = true;
    WEFT_FOR_EACH_PEER (peer)
        weft_endpoint_mark_due(net_endpoint_of(self, peer));
    weft_source_add(&source);
    weft_progress();
    weft_wait(&(const weft_condition){is_closed, describe_closing},
              &(closing){self, weft_now() + LINGER_NS});
    weft_source_remove(&source);
}
