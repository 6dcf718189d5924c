/* The endpoints of a transport over a network library, and their shutdown protocol.

   Such a library cannot tell an exit from a crash, and may drop what it has not yet read from a
   peer that is gone. So peers tell each other their state in notices, and at exit a process stays
   until the peers that still use MPI have acknowledged its NET_CLOSED. */
#ifndef COMMON_NET_ENDPOINT_H
#define COMMON_NET_ENDPOINT_H

#include <weft/peer.h>

typedef enum net_notice {
    NET_NO_NOTICE,
    NET_ACTIVE,    /* before the first message, and before the first after NET_FINALIZED */
    NET_FINALIZED, /* MPI is finalized, so an exit is orderly; a new session may follow */
    NET_CLOSED,    /* the last one: sent at exit, or to acknowledge the peer's */
    NET_READING,   /* not a state: the peer has started an RMA read of our memory */
} net_notice;

typedef struct net_transport net_transport;

/* The first member of what a transport keeps in the peer table. */
typedef struct net_endpoint {
    weft_peer *peer;
    net_transport *transport;
    net_notice sent, received; /* the latest state in each direction */
    bool is_connected, is_watched, is_due;
    int packets, notices; /* in flight; the transport counts them */
    uint32_t next_to_send, next_to_deliver;
    TAILQ_HEAD(net_held_list, held_datagram) held; /* not yet delivered, by sequence number */
    STAILQ_ENTRY(net_endpoint) due_link;
} net_endpoint;

typedef struct net_ops {
    /* Prepares to send to a peer whose card is here, or declines. */
    int (*connect)(net_endpoint *to);
    /* Sends one datagram, or gives WEFT_AGAIN. The cursor moves past what was sent. */
    int (*send)(net_endpoint *to, net_notice notice, const weft_btl_header *header,
                weft_cursor *payload);
} net_ops;

/* A process may have several, since two btls can be open at once. */
struct net_transport {
    /* The component sets these. */
    weft_btl_deliver *deliver;
    bool (*poll)(void);

    const net_ops *ops;
    size_t offset; /* of an endpoint in the peer table */
    weft_peer_listener listener;
    STAILQ_HEAD(, net_endpoint) due; /* with a notice to send, or a datagram to deliver again */
    int reads_served;                /* NET_READING notices whose transfers have not ended */
    bool is_closing;                 /* nothing more goes to the layer above */
};

void weft_net_open(net_transport *self, const net_ops *ops, size_t endpoint_bytes);

/* As `flushed` in a btl or pml. */
bool weft_net_flush(net_transport *self);

/* At exit. */
void weft_net_close(net_transport *self);

static inline bool net_has_due(const net_transport *self)
{
    return !STAILQ_EMPTY(&self->due);
}

/* At the end of a poll, if net_has_due. Tells whether it did anything. No event announces such
   work, so `arm` must ask to be polled while there is some. */
bool weft_net_serve_due(net_transport *self);

static inline net_endpoint *net_endpoint_of(const net_transport *self, const weft_peer *peer)
{
    return weft_peer_data(peer, self->offset);
}

static inline weft_proc net_proc(const net_endpoint *self)
{
    return self->peer->link.peer;
}

void weft_endpoint_mark_due(net_endpoint *self);

/* WEFT_AGAIN until the peer's card is here. */
int weft_endpoint_connect(net_endpoint *to);

/* Before a message, unless `sent` is NET_ACTIVE. WEFT_DECLINED: the peer has exited. */
int weft_endpoint_activate(net_endpoint *to);

void weft_endpoint_receive_notice(net_endpoint *from, net_notice notice);

/* The library has failed on this peer, as this thread's message says. The peer is lost, unless it
   had finalized. */
void weft_endpoint_fail(net_endpoint *failed);

#endif
