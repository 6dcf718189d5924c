/* Peers: met on first contact, connected on first use, and perhaps lost. */
#include <stdlib.h>
#include <weft/tool.h>

#include "match.h"

peer **peers;
size_t peer_room;
bool any_peer_is_lost;
int64_t allowance;

typedef struct transport {
    const weft_component *btl;
    traffic sent;
    struct transport *next;
} transport;

static transport *transports;

int peers_open(int64_t budget)
{
    allowance = budget / weft_our_job->size;
    return weft_card_add("match", &allowance, sizeof allowance);
}

peer *peer_meet(weft_proc proc)
{
    if ((size_t)proc >= peer_room) {
        size_t room = 2 * (size_t)proc + 2;
        peer **grown = reallocarray(peers, room, sizeof(peer *));
        if (!grown)
            return NULL;
        memset(grown + peer_room, 0, (room - peer_room) * sizeof(peer *));
        peers = grown;
        peer_room = room;
    }
    if (!peers[proc] && (peers[proc] = malloc(sizeof(peer))))
        *peers[proc] = (peer){.credit = -1, .link.peer = proc};
    return peers[proc];
}

static int find_traffic(const weft_component *btl, traffic **sent)
{
    for (transport *known = transports; known; known = known->next)
        if (known->btl == btl) {
            *sent = &known->sent;
            return WEFT_SUCCESS;
        }
    transport *added = malloc(sizeof *added);
    if (!added)
        return weft_out_of_memory();
    *added = (transport){.btl = btl, .next = transports};
    transports = added;
    *sent = &added->sent;
    WEFT_TRY(weft_meter_add(btl, "messages", WEFT_METER_COUNT, &added->sent.messages,
                            "Messages sent through this transport"));
    return weft_meter_add(btl, "bytes", WEFT_METER_SUM, &added->sent.bytes,
                          "Bytes of the messages sent through this transport");
}

static int make_link(peer *other)
{
    size_t bytes;
    const int64_t *their_allowance = weft_card_address(other->link.peer, "match", &bytes);
    if (!their_allowance || bytes != sizeof *their_allowance || *their_allowance < 0)
        return weft_error(WEFT_ERR_OTHER, "the card of %s is not one of pml/match",
                          weft_proc_label(other->link.peer));
    const weft_component *chosen;
    const weft_btl_ops *ops;
    WEFT_TRY(weft_btl_connect(&other->link, &chosen, &ops));
    WEFT_TRY(find_traffic(chosen, &other->sent));
    other->btl = ops;
    other->mark = mark_of(chosen);
    other->send = ops->send;
    other->credit = *their_allowance;
    return WEFT_SUCCESS;
}

int peer_connect(peer *other)
{
    if (WEFT_LIKELY(other->credit >= 0))
        return WEFT_SUCCESS;
    if (!other->failure)
        WEFT_TRY(weft_card_fetch(other->link.peer));
    if (other->failure)
        return weft_error(WEFT_ERR_PROC_ABORTED, "%s", other->failure);
    return other->btl ? WEFT_SUCCESS : make_link(other); /* another thread may have been first */
}

static void fail_operation(operation *op)
{
    (op->stage == CLEARED ? rendezvous_end : send_end)(op, WEFT_ERR_PROC_ABORTED);
}

void peer_lose(weft_proc proc)
{
    static char no_memory[] = "a peer is lost, and memory has run out";
    peer *lost = peer_meet(proc);
    if (!lost || lost->failure)
        return;
    char *failure = strdup(weft_message());
    lost->failure = failure ? failure : no_memory;
    lost->credit = -1;
    any_peer_is_lost = true;
    sends_cancel_alone(lost);
    outbox_fail(lost);
    ids_fail(lost, fail_operation);
    receives_fail(lost);
}
