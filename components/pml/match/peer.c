/* Connects peers on first use, and ends the operations of those that have ended. */
#include <weft/tool.h>

#include "match.h"

enum { MAX_COUNTED_BTLS = 16 };

/* Statistics never fail a connection: without memory, a later one adds the variables. */
static traffic *traffic_through(const weft_component *btl)
{
    static struct transport {
        const weft_component *btl;
        traffic traffic;
        bool has_pvars;
    } transports[MAX_COUNTED_BTLS + 1];
    struct transport *each = transports;
    while (each->btl && each->btl != btl)
        each++;
    if (each == &transports[MAX_COUNTED_BTLS])
        return &each->traffic;
    each->btl = btl;
    each->has_pvars =
        each->has_pvars ||
        (weft_pvar_add(btl, "messages", WEFT_PVAR_COUNT, &each->traffic.messages,
                       "Messages sent through this transport") == WEFT_SUCCESS &&
         weft_pvar_add(btl, "bytes", WEFT_PVAR_SUM, &each->traffic.bytes,
                       "Bytes of the messages sent through this transport") == WEFT_SUCCESS);
    return &each->traffic;
}

/* The substitutes for a btl's `send`. */

static int connect_and_send(weft_btl_link *link, const weft_btl_header *header,
                            weft_cursor *payload)
{
    peer *to = known_peer(link->peer);
    int result = peer_connect(to);
    if (result == WEFT_SUCCESS)
        return to->send(link, header, payload);
    return to->base.state == WEFT_PEER_EXITED ? WEFT_AGAIN : result; /* on_ended is about to run */
}

static int refuse_packet(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    (void)header, (void)payload;
    return weft_peer_check(weft_peer_find(link->peer));
}

/* A peer that has finalized and exited needs nothing more. */
static int discard_packet(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    (void)link, (void)header;
    payload->position = payload->end;
    return WEFT_SUCCESS;
}

int peer_connect(peer *other)
{
    WEFT_TRY(weft_peer_connect(&other->base));
    if (other->send != connect_and_send)
        return WEFT_SUCCESS;
    other->traffic = traffic_through(other->base.btl_component);
    WEFT_TRY(credit_connect(other));
    other->mark = mark_of(other->base.btl_component);
    other->send = other->base.btl->send;
    pending_update_ready(other);
    return WEFT_SUCCESS;
}

int peer_reject(peer *from)
{
    weft_proc proc = from->base.link.peer;
    weft_set_message("%s has sent a packet that pml/match cannot read", weft_proc_label(proc));
    weft_peer_lose(proc);
    return WEFT_SUCCESS;
}

static void on_added(weft_peer *entry, void *unused)
{
    (void)unused;
    static traffic unconnected;
    peer *added = (peer *)entry;
    added->send = connect_and_send;
    added->short_limit = added->whole_limit = -1;
    added->traffic = &unconnected;
    TAILQ_INIT(&added->pending);
    TAILQ_INIT(&added->data);
    TAILQ_INIT(&added->blocked);
    credit_add_peer(added);
}

static void end_operation(operation *op)
{
    if (op->stage == AWAITS_DATA)
        rendezvous_end(op, weft_peer_check(&op->peer->base));
    else
        send_abandon(op);
}

static void on_ended(weft_peer *entry, void *unused)
{
    (void)unused;
    peer *ended = (peer *)entry;
    ended->send = entry->state == WEFT_PEER_LOST ? refuse_packet : discard_packet;
    pending_update_ready(ended);
    pending_flush(ended);
    ids_visit(ended, end_operation);
    receives_fail(ended);
}

/* A transport watches the peers that it has sent something to. */
static void on_watch(weft_peer *entry, void *unused)
{
    (void)unused;
    if (entry->packets_sent == 0)
        (void)credit_request((peer *)entry, 0);
}

void peers_open(void)
{
    static weft_peer_listener listener = {.added = on_added, .ended = on_ended, .watch = on_watch};
    weft_peers_listen(&listener);
}
