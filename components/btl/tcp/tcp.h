/* What the parts of btl/tcp share. Two processes have one connection, which carries both ways. */
#ifndef TCP_TCP_H
#define TCP_TCP_H

#include <stdlib.h>
#include <sys/epoll.h>
#include <weft/peer.h>
#include <weft/table.h>
#include <weft/util.h>

typedef struct tcp_settings {
    const char *if_include, *if_exclude;
    int64_t port_min, port_range, eager_limit, timeout;
    bool serve_other_hosts;
} tcp_settings;

extern tcp_settings tcp_params;
extern const weft_btl_user *tcp_user;

/* A descriptor in our epoll set. `ready` returns whether it made progress for the layer above. */
typedef struct tcp_handler {
    int descriptor;
    bool (*ready)(struct tcp_handler *handler, uint32_t events);
} tcp_handler;

/* epoll_ctl, with its result. */
int tcp_watch(int operation, tcp_handler *subject, uint32_t events);
void tcp_unwatch_and_close(tcp_handler *subject);

void tcp_set_option(int socket, int level, int name, int64_t value);

/* Starts a one-shot timer, or stops it if the time is 0. Its descriptor must start as -1. */
void tcp_set_timer(tcp_handler *timer, int64_t milliseconds);

/* The sockets that belong to a peer. While there are any, every poll checks them. */
extern int tcp_open_sockets;

typedef struct tcp_peer {
    weft_proc proc;
    enum { UNCONNECTED, CONNECTING, CONNECTED, ENDED, LOST } state;
    struct tcp_attempts *attempts; /* while we try its addresses */
    LIST_HEAD(, tcp_handshake) handshakes;
    struct tcp_stream *stream; /* while it is connected */
} tcp_peer;

extern size_t tcp_peers_offset;

#define FOR_EACH_TCP_PEER(name)                                                                    \
    WEFT_FOR_EACH_PEER (name##_entry)                                                              \
        for (tcp_peer *name = weft_peer_data(name##_entry, tcp_peers_offset); name; name = NULL)

/* NULL where memory has run out. */
tcp_peer *tcp_peer_of(weft_proc proc);

/* Reports a peer as lost, for the cause in this thread's message. */
void tcp_lose(tcp_peer *peer);

/* Connections are set up inside polls, where no caller can take an error. Dropping one silently
   could make its peer wait for ever. */
_Noreturn void tcp_abort_out_of_memory(void);

/* listen.c and connect.c set up connections. */

int tcp_listen(void);
int tcp_connect(tcp_peer *peer);
void tcp_free_closed_handshakes(void);

/* stream.c, input.c and output.c carry packets and bulk data over them. */

typedef struct tcp_stream tcp_stream;

/* Takes over the socket, unless it fails. */
int tcp_stream_open(tcp_peer *peer, int socket);
int tcp_stream_send(tcp_stream *stream, const weft_btl_header *header, weft_cursor *payload);
void tcp_stream_fetch(tcp_stream *stream, weft_btl_bulk *bulk, const weft_btl_ticket *ticket);
void tcp_offer(tcp_peer *peer, weft_btl_bulk *bulk, weft_btl_ticket *ticket);
void tcp_withdraw(tcp_peer *peer, weft_btl_bulk *bulk);

bool tcp_stream_is_blocked(const tcp_stream *stream);

/* Tells the peer that we have finalized. Returns whether its host has acknowledged all our data. */
bool tcp_stream_flush(tcp_stream *stream);

/* Returns whether it made progress. It may close and free the stream. */
bool tcp_stream_read(tcp_stream *stream);

extern uint64_t tcp_polls;

/* Whether Nagle's algorithm is on for some stream. The function turns it off for all. */
extern bool tcp_has_bursts;
void tcp_end_bursts(void);

/* The stream that last received data, or NULL. */
extern tcp_stream *tcp_latest_stream;

/* Whether the layer above has refused a packet. The function delivers such packets again. */
extern bool tcp_delivery_stalled;
bool tcp_retry_deliveries(void);

#endif
