/* Packets as datagrams, put back in order. */
#include "datagram.h"

#include <stdlib.h>

typedef struct held_datagram {
    TAILQ_ENTRY(held_datagram) link;
    net_datagram head;
    char payload[];
} held_datagram;

int weft_datagram_connect(net_transport *transport, weft_btl_link *link, int64_t eager_limit)
{
    if (link->peer == weft_our_job->rank)
        return weft_decline("it does not connect a process to itself");
    link->state = net_endpoint_of(transport, weft_peer_find(link->peer));
    link->eager_limit = eager_limit;
    return weft_endpoint_connect(link->state);
}

void weft_datagram_fill(net_datagram *made, const net_endpoint *to, net_notice notice,
                        const weft_btl_header *header, weft_cursor *payload, int64_t bytes)
{
    *made = (net_datagram){.from = weft_proc_identify(weft_our_job->rank),
                           .sequence = to->next_to_send,
                           .bytes = (uint32_t)bytes,
                           .notice = notice,
                           .header = *header};
    weft_cursor_pack(payload, made + 1, bytes);
}

static bool deliver(net_endpoint *from, const net_datagram *head, const void *payload)
{
    const net_transport *transport = from->transport;
    if (head->sequence != from->next_to_deliver)
        return false;
    if (head->notice) {
        weft_endpoint_receive_notice(from, head->notice);
    } else if (!transport->is_closing && from->peer->state != WEFT_PEER_LOST &&
               transport->deliver(net_proc(from), &head->header, payload, head->bytes) ==
                   WEFT_AGAIN) {
        weft_endpoint_mark_due(from);
        return false;
    }
    from->next_to_deliver++;
    return true;
}

bool weft_datagram_deliver_held(net_endpoint *from)
{
    bool worked = false;
    for (held_datagram *first = TAILQ_FIRST(&from->held), *next;
         first && deliver(from, &first->head, first->payload); first = next) {
        next = TAILQ_NEXT(first, link);
        TAILQ_REMOVE(&from->held, first, link);
        free(first);
        worked = true;
    }
    return worked;
}

static void hold(net_endpoint *from, const net_datagram *head, const void *payload)
{
    held_datagram *copy = malloc(sizeof *copy + head->bytes), *before;
    if (!copy) {
        weft_set_message("out of memory for a packet from %s", weft_proc_label(net_proc(from)));
        weft_endpoint_fail(from);
        return;
    }
    copy->head = *head;
    memcpy(copy->payload, payload, head->bytes);
    TAILQ_FOREACH_REVERSE(before, &from->held, net_held_list, link)
    if ((int32_t)(before->head.sequence - head->sequence) < 0)
        break;
    if (before)
        TAILQ_INSERT_AFTER(&from->held, before, copy, link);
    else
        TAILQ_INSERT_HEAD(&from->held, copy, link);
}

void weft_datagram_receive(net_transport *transport, const void *datagram, size_t bytes)
{
    net_datagram head;
    weft_proc proc;
    if (bytes < sizeof head)
        return;
    memcpy(&head, datagram, sizeof head);
    if (head.bytes > bytes - sizeof head || weft_proc_find(head.from, &proc) != WEFT_SUCCESS)
        return;
    weft_peer *peer = weft_peer_get(proc);
    if (!peer)
        return;
    net_endpoint *from = net_endpoint_of(transport, peer);
    const char *payload = (const char *)datagram + sizeof head;
    if (!deliver(from, &head, payload))
        hold(from, &head, payload);
    else if (!TAILQ_EMPTY(&from->held))
        weft_datagram_deliver_held(from);
}
