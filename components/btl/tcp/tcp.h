/* What the parts of btl/tcp share. Two processes have one connection, which carries both ways. */
#ifndef TCP_TCP_H
#define TCP_TCP_H

#include <stdlib.h>
#include <sys/epoll.h>
#include <weft/peer.h>
#include <weft/table.h>

typedef struct tcp_settings {
    const char *if_include, *if_exclude;
    int64_t port_min, port_range, eager_limit, timeout;
    bool serve_other_hosts;
} tcp_settings;

extern tcp_settings tcp_params;
extern const weft_btl_user *tcp_user;

/* A descriptor in our epoll set. `ready` tells whether it did anything for the layer above. */
typedef struct watched {
    int descriptor;
    bool (*ready)(struct watched *watched, uint32_t events);
} watched;

/* epoll_ctl, with its result. */
int tcp_watch(int operation, watched *subject, uint32_t events);
void tcp_unwatch_and_close(watched *subject);

/* Makes a timer ready after so long, or never for 0. Its descriptor starts as -1. */
void tcp_set_timer(watched *timer, int64_t milliseconds);

/* Counts the sockets that need polling at full speed. */
extern int tcp_open_sockets;

typedef struct bulk_queue {
    weft_btl_bulk *first, *last;
} bulk_queue;

typedef struct tcp_peer {
    weft_proc proc;
    enum { UNTRIED, CALLING, CONNECTED, ENDED, LOST } state;
    struct tcp_dialling *dialling; /* while we try its addresses */
    struct tcp_stream *stream;     /* while it is connected */
} tcp_peer;

extern size_t tcp_peers_offset;

#define FOR_EACH_TCP_PEER(name)                                                                    \
    WEFT_FOR_EACH_PEER (name##_entry)                                                              \
        for (tcp_peer *name = weft_peer_data(name##_entry, tcp_peers_offset); name; name = NULL)

/* NULL where memory has run out. */
tcp_peer *tcp_peer_of(weft_proc proc);

/* Gives a peer up, for the reason in this thread's message. */
void tcp_lose(tcp_peer *peer);

/* A connection is made in the background. If it were dropped, its peer might wait for ever, and no
   call of ours is at hand to return the error. */
_Noreturn void tcp_end_for_lack_of_memory(void);

/* calls.c makes connections. */

int tcp_listen(void);
int tcp_call(tcp_peer *peer);
void tcp_free_ended_calls(void);

/* stream.c, input.c and output.c carry packets and bulk data over them. */

typedef struct tcp_stream tcp_stream;

/* Takes over the socket, unless it fails. */
int tcp_stream_open(tcp_peer *peer, int socket);
int tcp_stream_send(tcp_stream *stream, const weft_btl_header *header, weft_cursor *payload);
void tcp_stream_fetch(tcp_stream *stream, weft_btl_bulk *bulk, const weft_btl_ticket *ticket);
void tcp_offer(tcp_peer *peer, weft_btl_bulk *bulk, weft_btl_ticket *ticket);
void tcp_withdraw(tcp_peer *peer, weft_btl_bulk *bulk);

bool tcp_awaits_room(const tcp_stream *stream);

/* Tells the peer that our exit would be orderly, and whether its host has all that we sent. */
bool tcp_stream_flush(tcp_stream *stream);

/* Tells whether anything happened, which may be that the stream was freed. */
bool tcp_read_on(tcp_stream *stream);

extern uint64_t tcp_polls;

/* Whether the kernel may be holding packets back to join them, and the end of that. */
extern bool tcp_has_bursts;
void tcp_end_bursts(void);

/* The one that was last heard from, or NULL. */
extern tcp_stream *tcp_latest_stream;

/* Whether the layer above has refused a packet, and the new offer of all such. */
extern bool tcp_delivery_stalled;
bool tcp_retry_deliveries(void);

#endif
