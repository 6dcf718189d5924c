/* A transport over Unix sockets. Each process listens on an abstract address, and each sender makes
   its own connection there. SOCK_SEQPACKET keeps packets whole and in order, and keeps them for
   their receiver after the sender has ended. */
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <weft/btl.h>
#include <weft/descriptor.h>

enum { MAX_PAYLOAD = 64 << 10, SOCKET_TYPE = SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC };
enum { ROOM = -1 }; /* stands in an event for any socket that can take packets again */

typedef struct packet {
    weft_proc_id from;
    weft_btl_header header;
    char payload[MAX_PAYLOAD];
} packet;

typedef struct route {
    int socket;
    bool connected;
    const void *address;
    size_t address_bytes;
} route;

static int64_t packet_size;
static const weft_btl_user *user;
static int listener, events;
static bool must_retry; /* something was refused that no event will announce */
static packet incoming, outgoing;
static ssize_t undelivered; /* the length of `incoming` until the layer above has taken it */

static int watch(int operation, int socket, uint32_t kinds, int mark)
{
    return epoll_ctl(events, operation, socket, &(struct epoll_event){kinds, {.fd = mark}});
}

static int open_listener(const weft_btl_user *above)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t bytes = sizeof address;
    user = above;
    events = weft_descriptor(epoll_create1(EPOLL_CLOEXEC));
    listener = weft_descriptor(socket(AF_UNIX, SOCKET_TYPE, 0));
    /* Given only the family, the kernel picks a free abstract name. */
    if (events < 0 || listener < 0 || bind(listener, (void *)&address, sizeof(sa_family_t)) ||
        listen(listener, SOMAXCONN) || getsockname(listener, (void *)&address, &bytes) ||
        watch(EPOLL_CTL_ADD, listener, EPOLLIN, listener))
        return weft_error(WEFT_ERR_OTHER, "cannot listen on a Unix socket: %m");
    return weft_card_add("unix", &address, bytes);
}

static int plan_route(weft_btl_link *link)
{
    route way = {0};
    way.address = weft_card_address(link->peer, "unix", &way.address_bytes);
    if (!way.address || weft_proc_local_rank(link->peer) < 0)
        return weft_decline("%s has no Unix socket on this node", weft_proc_label(link->peer));
    way.socket = weft_descriptor(socket(AF_UNIX, SOCKET_TYPE, 0));
    if (way.socket < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot make a Unix socket: %m");
    link->state = malloc(sizeof way);
    if (!link->state || watch(EPOLL_CTL_ADD, way.socket, EPOLLONESHOT, ROOM)) {
        free(link->state);
        close(way.socket);
        return weft_out_of_memory();
    }
    *(route *)link->state = way;
    link->eager_limit = packet_size;
    return WEFT_SUCCESS;
}

static int send_packet(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    route *way = link->state;
    weft_cursor rest = *payload;
    int64_t bytes = weft_cursor_left(&rest) < packet_size ? weft_cursor_left(&rest) : packet_size;
    outgoing.from = weft_proc_identify(weft_our_job->rank);
    outgoing.header = *header;
    weft_cursor_pack(&rest, outgoing.payload, bytes);

    if (!way->connected)
        way->connected = connect(way->socket, way->address, (socklen_t)way->address_bytes) == 0;
    size_t length = offsetof(packet, payload) + (size_t)bytes;
    bool sent = way->connected && send(way->socket, &outgoing, length, MSG_NOSIGNAL) >= 0;
    /* A peer that has ended needs no more packets. If it died, the launcher ends the job. */
    if (sent || errno == EPIPE || errno == ECONNREFUSED || errno == ECONNRESET) {
        *payload = rest;
        return WEFT_SUCCESS;
    }
    if (errno != EAGAIN)
        return weft_error(WEFT_ERR_OTHER, "cannot send to %s: %m", weft_proc_label(link->peer));
    if (!way->connected || watch(EPOLL_CTL_MOD, way->socket, EPOLLOUT | EPOLLONESHOT, ROOM))
        must_retry = true;
    return WEFT_AGAIN;
}

/* Anyone can reach an abstract address, so only our own user is let in. */
static void admit(void)
{
    struct ucred peer;
    socklen_t bytes = sizeof peer;
    int socket = weft_descriptor(accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket < 0)
        return;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &bytes) || peer.uid != geteuid() ||
        watch(EPOLL_CTL_ADD, socket, EPOLLIN, socket))
        close(socket);
}

static bool deliver(void)
{
    weft_proc from;
    size_t bytes = (size_t)undelivered - offsetof(packet, payload);
    if (weft_proc_find(incoming.from, &from) != WEFT_SUCCESS ||
        user->deliver(from, &incoming.header, incoming.payload, bytes) == WEFT_AGAIN)
        return false;
    undelivered = 0;
    return true;
}

static void receive(int socket)
{
    ssize_t length = recv(socket, &incoming, sizeof incoming, 0);
    if (length >= (ssize_t)offsetof(packet, payload)) {
        undelivered = length;
        deliver();
    } else if (length >= 0 || errno != EAGAIN) {
        watch(EPOLL_CTL_DEL, socket, 0, socket); /* a forked child may hold the socket open */
        close(socket);
    }
}

static bool poll_sockets(void)
{
    if (undelivered)
        return deliver();
    struct epoll_event ready[16];
    int count = epoll_wait(events, ready, 16, 0);
    for (int i = 0; i < count; i++) {
        if (ready[i].data.fd == listener)
            admit();
        else if (ready[i].data.fd != ROOM && !undelivered)
            receive(ready[i].data.fd);
    }
    return count > 0;
}

static int arm(void)
{
    bool blind = must_retry || undelivered;
    must_retry = false;
    return blind ? WEFT_ARM_POLL_ME : events;
}

static const weft_param params[] = {{.name = "packet_size",
                                     .type = WEFT_PARAM_SIZE,
                                     .initial = "32k",
                                     .value = &packet_size,
                                     .help = "The maximum payload of one packet",
                                     .least = WEFT_BTL_WHOLE,
                                     .most = MAX_PAYLOAD},
                                    {0}};

static const weft_btl_ops ops = {.open = open_listener,
                                 .connect = plan_route,
                                 .send = send_packet,
                                 .poll = poll_sockets,
                                 .arm = arm};

WEFT_COMPONENT(btl, unix, .summary = "Unix sockets", .priority = 5, .params = params, .ops = &ops);
