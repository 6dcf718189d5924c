/* The handshake that gives two processes exactly one connection.

   The connecting side tries the peer's addresses with staggered starts. On each socket that
   connects, it sends a hello with a secret from the peer's card, and the peer replies with a second
   secret. Several sockets may get that far, in both directions. The process with the higher id
   selects the first of them by sending one byte on it, and both sides close the others. */
#include "connect.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum {
    NEXT_ADDRESS_MS = 250,
    MAX_RETRIES = 3,
    KEEP_ALIVE_PROBES = 4,
    SELECTED = '!',
    INCOMING = -1,
    /* Two causes of failure that errno has no value for. */
    CLOSED_BY_PEER = -1,
    WRONG_SECRET = -2,
};

typedef struct hello {
    tcp_secret secret;
    weft_proc_id from;
} hello;

/* Our attempts to connect to one peer. */
typedef struct tcp_attempts {
    tcp_secrets secrets;
    address_list addresses;
    uint32_t tried;
    int retries;
    int causes[MAX_ADDRESSES];
} tcp_attempts;

/* A socket that may become the connection to a peer. */
typedef struct tcp_handshake {
    tcp_handler socket;
    enum { AWAITING_CONNECT, AWAITING_HELLO, AWAITING_SELECTION, CLOSED } stage;
    tcp_peer *peer; /* NULL until an incoming socket has presented the secret */
    int address;    /* the index in the peer's attempts, or INCOMING */
    bool has_spare; /* it has the spare descriptor, and will be rejected */
    hello received;
    size_t received_bytes;
    LIST_ENTRY(tcp_handshake) link; /* in its peer's list, or in one of the two below */
} tcp_handshake;

static LIST_HEAD(, tcp_handshake) unauthenticated, closed; /* the newest first */

static bool on_handshake(tcp_handler *socket, uint32_t events);
static bool on_next_address_timer(tcp_handler *timer, uint32_t events);
static tcp_handler next_address_timer = {-1, on_next_address_timer};

/* Takes over the socket. Returns 0 or an errno. */
static int add_handshake(int socket, tcp_peer *peer, int address)
{
    int64_t interval = tcp_params.timeout / (2 * KEEP_ALIVE_PROBES);
    tcp_set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    tcp_set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    tcp_set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, tcp_params.timeout / 2);
    tcp_set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, weft_max(interval, 1));
    tcp_set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, KEEP_ALIVE_PROBES);
    tcp_handshake *added = malloc(sizeof *added);
    if (!added)
        tcp_abort_out_of_memory();
    *added = (tcp_handshake){.socket = {socket, on_handshake},
                             .stage = peer ? AWAITING_CONNECT : AWAITING_HELLO,
                             .peer = peer,
                             .address = address};
    if (tcp_watch(EPOLL_CTL_ADD, &added->socket, peer ? EPOLLOUT : EPOLLIN) != 0) {
        int cause = errno;
        free(added);
        close(socket);
        return cause;
    }
    if (peer)
        LIST_INSERT_HEAD(&peer->handshakes, added, link);
    else
        LIST_INSERT_HEAD(&unauthenticated, added, link);
    tcp_open_sockets += peer != NULL;
    return 0;
}

/* It is freed only after the current poll, whose remaining events may still point to it. */
static void close_handshake(tcp_handshake *self)
{
    tcp_unwatch_and_close(&self->socket);
    if (self->has_spare)
        tcp_reserve_spare();
    tcp_open_sockets -= self->peer != NULL;
    self->stage = CLOSED;
    LIST_REMOVE(self, link);
    LIST_INSERT_HEAD(&closed, self, link);
}

void tcp_free_closed_handshakes(void)
{
    for (tcp_handshake *each = LIST_FIRST(&closed), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        free(each);
    }
    LIST_INIT(&closed);
}

bool tcp_close_unauthenticated(int kept)
{
    for (tcp_handshake *each = LIST_FIRST(&unauthenticated), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (--kept < 0)
            close_handshake(each);
    }
    return kept < 0;
}

static void stop_connecting(tcp_peer *peer)
{
    while (!LIST_EMPTY(&peer->handshakes))
        close_handshake(LIST_FIRST(&peer->handshakes));
    free(peer->attempts);
    peer->attempts = NULL;
}

/* Returns 0 or an errno. */
static int try_address(tcp_peer *peer, int address)
{
    struct sockaddr_storage target;
    socklen_t bytes = tcp_to_socket_address(&peer->attempts->addresses.items[address], &target);
    int socket = tcp_new_socket(target.ss_family);
    if (socket < 0)
        return errno;
    tcp_set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, tcp_params.timeout * 1000);
    if (connect(socket, (struct sockaddr *)&target, bytes) == 0 || errno == EINPROGRESS)
        return add_handshake(socket, peer, address);
    int cause = errno;
    close(socket);
    return cause;
}

static bool try_next_address(tcp_peer *peer)
{
    tcp_attempts *attempts = peer->attempts;
    while (attempts && attempts->tried < attempts->addresses.count) {
        int address = (int)attempts->tried++;
        if ((attempts->causes[address] = try_address(peer, address)) == 0)
            return true;
    }
    return false;
}

static bool on_next_address_timer(tcp_handler *timer, uint32_t events)
{
    (void)events;
    bool started = false;
    FOR_EACH_TCP_PEER (peer)
        started |= try_next_address(peer);
    tcp_set_timer(timer, started ? NEXT_ADDRESS_MS : 0);
    return false;
}

static const char *cause_text(int cause)
{
    return cause == CLOSED_BY_PEER ? "closed without an answer"
           : cause == WRONG_SECRET ? "another program answered"
                                   : strerror(cause);
}

static void report_unreachable(tcp_peer *peer)
{
    const tcp_attempts *attempts = peer->attempts;
    char text[ADDRESS_TEXT_BYTES];
    weft_set_message("cannot reach %s over TCP; tried", weft_proc_label(peer->proc));
    for (uint32_t i = 0; i < attempts->addresses.count; i++)
        weft_set_message("%s%s %s (%s)", weft_message(), i ? "," : "",
                         tcp_address_text(&attempts->addresses.items[i], text),
                         cause_text(attempts->causes[i]));
    stop_connecting(peer);
    tcp_lose(peer);
}

static void fail_handshake(tcp_handshake *self, int cause)
{
    tcp_peer *peer = self->peer;
    bool was_unanswered = self->stage == AWAITING_HELLO;
    close_handshake(self);
    tcp_attempts *attempts = peer ? peer->attempts : NULL;
    if (!attempts)
        return;
    if (self->address != INCOMING) {
        attempts->causes[self->address] = cause;
        /* If our hello was late, the peer may have closed the socket as an unauthenticated one. */
        if (was_unanswered && (cause == CLOSED_BY_PEER || cause == ECONNRESET || cause == EPIPE) &&
            attempts->retries++ < MAX_RETRIES && try_address(peer, self->address) == 0)
            return;
    }
    if (!try_next_address(peer) && LIST_EMPTY(&peer->handshakes))
        report_unreachable(peer);
}

/* A new socket's buffer always takes these few bytes. */
static bool send_bytes(tcp_handshake *self, const void *data, size_t bytes)
{
    if (send(self->socket.descriptor, data, bytes, MSG_NOSIGNAL) == (ssize_t)bytes)
        return true;
    fail_handshake(self, errno);
    return false;
}

static bool send_hello(tcp_handshake *self, tcp_secret secret)
{
    hello message = {secret, weft_proc_identify(weft_our_job->rank)};
    return send_bytes(self, &message, sizeof message);
}

/* Returns the number of bytes read. An error or the end of the stream fails the handshake. */
static size_t receive_bytes(tcp_handshake *self, void *data, size_t bytes)
{
    ssize_t got = recv(self->socket.descriptor, data, bytes, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        fail_handshake(self, got == 0 ? CLOSED_BY_PEER : errno);
    return got > 0 ? (size_t)got : 0;
}

static void establish(tcp_handshake *selected)
{
    tcp_peer *peer = selected->peer;
    int socket = selected->socket.descriptor;
    tcp_watch(EPOLL_CTL_DEL, &selected->socket, 0);
    selected->socket.descriptor = -1;
    stop_connecting(peer);
    if (tcp_stream_open(peer, socket) != WEFT_SUCCESS)
        tcp_abort_out_of_memory();
}

static void on_connected(tcp_handshake *self)
{
    int cause = 0;
    getsockopt(self->socket.descriptor, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (cause != 0) {
        fail_handshake(self, cause);
        return;
    }
    /* From here on, this limit would also end a connection whose peer is merely slow to read. */
    tcp_set_option(self->socket.descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT, 0);
    self->stage = AWAITING_HELLO;
    tcp_watch(EPOLL_CTL_MOD, &self->socket, EPOLLIN);
    send_hello(self, self->peer->attempts->secrets.connector);
}

/* The comparison takes constant time. */
static bool secrets_match(tcp_secret one, tcp_secret other)
{
    return ((one.words[0] ^ other.words[0]) | (one.words[1] ^ other.words[1])) == 0;
}

/* The peer's messages cannot arrive, unless on another socket, so waits for them must fail. */
static void report_rejected(tcp_peer *peer)
{
    if (!LIST_EMPTY(&peer->handshakes))
        return;
    weft_set_message("cannot accept a TCP connection from %s: too many open files",
                     weft_proc_label(peer->proc));
    stop_connecting(peer);
    tcp_lose(peer);
}

static bool authenticate_connector(tcp_handshake *self)
{
    weft_proc proc;
    tcp_peer *peer = NULL;
    if (secrets_match(self->received.secret, tcp_our_card.secrets.connector) &&
        weft_proc_find(self->received.from, &proc) == WEFT_SUCCESS && !(peer = tcp_peer_of(proc)))
        tcp_abort_out_of_memory();
    if (!peer || peer->state > CONNECTING) {
        close_handshake(self);
        return false;
    }
    if (self->has_spare) {
        close_handshake(self);
        report_rejected(peer);
        return false;
    }
    self->peer = peer;
    LIST_REMOVE(self, link);
    LIST_INSERT_HEAD(&peer->handshakes, self, link);
    tcp_open_sockets++;
    return send_hello(self, tcp_our_card.secrets.acceptor);
}

static bool authenticate_acceptor(tcp_handshake *self)
{
    if (secrets_match(self->received.secret, self->peer->attempts->secrets.acceptor))
        return true;
    fail_handshake(self, WRONG_SECRET);
    return false;
}

static bool has_lower_id(weft_proc_id other)
{
    return other.job == weft_our_job->id ? other.rank < weft_our_job->rank
                                         : other.job < weft_our_job->id;
}

static void receive_hello(tcp_handshake *self)
{
    self->received_bytes += receive_bytes(self, (char *)&self->received + self->received_bytes,
                                          sizeof self->received - self->received_bytes);
    if (self->received_bytes < sizeof self->received ||
        !(self->address == INCOMING ? authenticate_connector(self) : authenticate_acceptor(self)))
        return;
    self->stage = AWAITING_SELECTION;
    if (has_lower_id(self->received.from) && send_bytes(self, &(char){SELECTED}, 1))
        establish(self);
}

static bool on_handshake(tcp_handler *socket, uint32_t events)
{
    (void)events;
    tcp_handshake *self = (tcp_handshake *)socket;
    if (self->stage == AWAITING_CONNECT)
        on_connected(self);
    else if (self->stage == AWAITING_HELLO)
        receive_hello(self);
    else if (self->stage == AWAITING_SELECTION && receive_bytes(self, &(char){0}, 1))
        establish(self);
    return self->peer || self->has_spare;
}

bool tcp_start_handshake(int socket, bool has_spare)
{
    if (add_handshake(socket, NULL, INCOMING) != 0) {
        if (has_spare)
            tcp_reserve_spare();
        return false;
    }
    tcp_handshake *added = LIST_FIRST(&unauthenticated);
    added->has_spare = has_spare;
    return on_handshake(&added->socket, EPOLLIN);
}

int tcp_connect(tcp_peer *peer)
{
    size_t bytes;
    tcp_card theirs = {0};
    const void *published = weft_card_address(peer->proc, "tcp", &bytes);
    if (published && bytes <= sizeof theirs)
        memcpy(&theirs, published, bytes);
    if (!published || bytes > sizeof theirs || bytes != tcp_card_bytes(&theirs))
        return weft_decline("%s does not listen on TCP", weft_proc_label(peer->proc));
    /* A launcher takes two names of one host for two nodes. */
    bool same_host = weft_proc_local_rank(peer->proc) >= 0 ||
                     memcmp(theirs.host, tcp_our_card.host, sizeof theirs.host) == 0;
    address_list ranked = tcp_rank_addresses(&tcp_our_card.addresses, &theirs.addresses, same_host);
    if (ranked.count == 0 && LIST_EMPTY(&peer->handshakes))
        return weft_decline("%s listens at no address that leads to its host (a job on one node "
                            "needs btl_tcp_serve_other_hosts for that)",
                            weft_proc_label(peer->proc));
    if (!(peer->attempts = malloc(sizeof *peer->attempts)))
        return weft_out_of_memory();
    *peer->attempts = (tcp_attempts){.secrets = theirs.secrets, .addresses = ranked};
    peer->state = CONNECTING;
    if (!try_next_address(peer) && LIST_EMPTY(&peer->handshakes))
        report_unreachable(peer);
    else if (peer->attempts->tried < ranked.count)
        tcp_set_timer(&next_address_timer, NEXT_ADDRESS_MS);
    return WEFT_SUCCESS;
}
