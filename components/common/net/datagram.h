/* Packets as datagrams, for libraries that neither name the sender nor promise to complete receives
   in order. */
#ifndef COMMON_NET_DATAGRAM_H
#define COMMON_NET_DATAGRAM_H

#include <common/net/endpoint.h>

/* The payload follows it. */
typedef struct net_datagram {
    weft_proc_id from;
    uint32_t sequence;
    uint32_t bytes : 29, notice : 3; /* a notice has no header or payload */
    weft_btl_header header;
} net_datagram;

/* Fills a datagram, and packs `bytes` of the payload after it. Advance to->next_to_send once it has
   been sent. */
void weft_datagram_fill(net_datagram *made, const net_endpoint *to, net_notice notice,
                        const weft_btl_header *header, weft_cursor *payload, int64_t bytes);

/* Delivers a datagram of at most `bytes`, which may be unaligned, or copies it for later. */
void weft_datagram_receive(net_transport *transport, const void *datagram, size_t bytes);

/* Tells whether it delivered any. */
bool weft_datagram_deliver_held(net_endpoint *from);

/* As `connect` in a btl. link->state becomes the endpoint. */
int weft_datagram_connect(net_transport *transport, weft_btl_link *link, int64_t eager_limit);

/* As `send` in a btl. A packet to a peer that has exited is dropped. */
static inline int net_send_packet(net_endpoint *to, const weft_btl_header *header,
                                  weft_cursor *payload)
{
    int result = WEFT_LIKELY(to->sent == NET_ACTIVE) ? WEFT_SUCCESS : weft_endpoint_activate(to);
    if (WEFT_LIKELY(result == WEFT_SUCCESS))
        return to->transport->ops->send(to, NET_NO_NOTICE, header, payload);
    if (result != WEFT_DECLINED)
        return result;
    payload->position = payload->end;
    return WEFT_SUCCESS;
}

#endif
