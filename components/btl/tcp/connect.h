/* What listen.c and connect.c share. */
#ifndef TCP_CONNECT_H
#define TCP_CONNECT_H

#include "addresses.h"
#include "tcp.h"

typedef struct tcp_secret {
    uint64_t words[2];
} tcp_secret;

/* Each side of a handshake proves with one of these that it has the listening process's card. */
typedef struct tcp_secrets {
    tcp_secret connector, acceptor;
} tcp_secrets;

typedef struct tcp_card {
    tcp_secrets secrets;
    char host[64];
    address_list addresses; /* only the entries in use are published */
} tcp_card;

extern tcp_card tcp_our_card;

static inline size_t tcp_card_bytes(const tcp_card *card)
{
    return offsetof(tcp_card, addresses.items) + card->addresses.count * sizeof(tcp_address);
}

/* A nonblocking socket, or -1 with errno set. */
int tcp_new_socket(int family);

/* Takes the descriptor that is kept for rejecting connections. Returns whether that worked. */
bool tcp_reserve_spare(void);

/* Takes over an incoming socket. Returns whether it has authenticated itself already. One that has
   the spare descriptor is rejected as soon as its hello names the peer. */
bool tcp_start_handshake(int socket, bool has_spare);

/* Closes all but the newest `kept` of the incoming sockets that have not presented the secret.
   Returns whether it closed any. */
bool tcp_close_unauthenticated(int kept);

#endif
