/* The listening sockets, and the card that tells other processes about them. */
#include "connect.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>
#include <weft/descriptor.h>

enum { MAX_UNAUTHENTICATED = 128 };

tcp_card tcp_our_card;

static tcp_handler listeners[MAX_ADDRESSES];
static int spare_descriptor = -1;

/* A large job needs more descriptors than the usual soft limit. */
static bool raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (errno != EMFILE || getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
        limit.rlim_cur == limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

int tcp_new_socket(int family)
{
    int type = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC;
    int made = weft_descriptor(socket(family, type, 0));
    return made < 0 && raise_descriptor_limit() ? weft_descriptor(socket(family, type, 0)) : made;
}

bool tcp_reserve_spare(void)
{
    spare_descriptor = weft_descriptor(fcntl(listeners[0].descriptor, F_DUPFD_CLOEXEC, 0));
    return spare_descriptor >= 0;
}

static int accept_socket(int listener)
{
    return weft_descriptor(accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
}

/* If a connection were never accepted, both sides would wait for ever. So we free a spare
   descriptor, and accept the connection with it for long enough to learn whose it is. */
static bool reject_connection(int listener)
{
    static bool has_warned;
    if (!has_warned)
        weft_log(&weft_this_component, 0,
                 "cannot accept a TCP connection: too many open files (ulimit -n is %ld)",
                 sysconf(_SC_OPEN_MAX));
    has_warned = true;
    close(spare_descriptor);
    spare_descriptor = -1;
    int socket = accept_socket(listener);
    if (socket >= 0)
        return tcp_start_handshake(socket, true);
    tcp_reserve_spare();
    return false;
}

static bool on_listener(tcp_handler *listener, uint32_t events)
{
    (void)events;
    int socket = accept_socket(listener->descriptor);
    if (socket >= 0) {
        /* Every rank of the job may have connected, and then left MPI before sending its hello. */
        tcp_close_unauthenticated(MAX_UNAUTHENTICATED + weft_our_job->size);
        return tcp_start_handshake(socket, false);
    }
    if (errno == EMFILE && !raise_descriptor_limit() && !tcp_close_unauthenticated(0))
        return reject_connection(listener->descriptor);
    return false;
}

/* Gives the socket and sets the port, or else gives -1 with errno set. */
static int listen_at(tcp_address *address)
{
    struct sockaddr_storage place;
    socklen_t bytes = tcp_to_socket_address(address, &place);
    int socket = tcp_new_socket(place.ss_family);
    if (socket < 0)
        return -1;
    tcp_set_option(socket, SOL_SOCKET, SO_REUSEADDR, address->port != 0);
    if (bind(socket, (struct sockaddr *)&place, bytes) != 0 || listen(socket, SOMAXCONN) != 0 ||
        getsockname(socket, (struct sockaddr *)&place, &bytes) != 0) {
        int cause = errno;
        close(socket);
        errno = cause;
        return -1;
    }
    address->port = tcp_from_socket_address((struct sockaddr *)&place).port;
    return socket;
}

/* An address that the kernel refuses, such as an IPv6 address that is still tentative, is left out.
 */
static int add_listener(tcp_address address)
{
    int64_t first = tcp_params.port_min, last = first ? first + tcp_params.port_range - 1 : 0;
    last = weft_min(last, UINT16_MAX);
    tcp_handler *listener = &listeners[tcp_our_card.addresses.count];
    *listener = (tcp_handler){-1, on_listener};
    for (int64_t port = first; listener->descriptor < 0; port++) {
        if (port > last)
            return weft_error(WEFT_ERR_OTHER,
                              "no TCP port from %d to %d is free (%m): each rank of a host needs "
                              "one, so change btl_tcp_port_min or btl_tcp_port_range",
                              (int)first, (int)last);
        address.port = (uint16_t)port;
        listener->descriptor = listen_at(&address);
        if (listener->descriptor < 0 && (errno == EMFILE || errno == ENFILE))
            return weft_error(WEFT_ERR_OTHER, "cannot listen on TCP: %m");
        if (listener->descriptor < 0 && errno != EADDRINUSE && (errno != EACCES || !first)) {
            char text[ADDRESS_TEXT_BYTES];
            weft_log(&weft_this_component, 1, "cannot listen at %s: %m",
                     tcp_address_text(&address, text));
            return WEFT_SUCCESS;
        }
    }
    if (tcp_watch(EPOLL_CTL_ADD, listener, EPOLLIN) != 0)
        return weft_error(WEFT_ERR_OTHER, "cannot watch a TCP socket: %m");
    tcp_our_card.addresses.items[tcp_our_card.addresses.count++] = address;
    return WEFT_SUCCESS;
}

static int choose_addresses(address_list *chosen)
{
    const char *include = tcp_params.if_include, *exclude = tcp_params.if_exclude;
    *chosen = (address_list){1, {{.bytes = {IN_LOOPBACKNET, 0, 0, 1}, .version = 4, .prefix = 8}}};
    WEFT_TRY(tcp_check_filters(include, exclude));
    if (weft_our_job->node_count == 1 && !tcp_params.serve_other_hosts)
        return WEFT_SUCCESS;
    WEFT_TRY(tcp_add_interfaces(include, exclude, chosen));
    if (chosen->count == 1 && (*include || *exclude))
        return weft_error(WEFT_ERR_OTHER,
                          "no live interface of %s, loopback aside, passes btl_tcp_if_include "
                          "(\"%s\") and btl_tcp_if_exclude (\"%s\")",
                          weft_our_job->host, include, exclude);
    return WEFT_SUCCESS;
}

int tcp_listen(void)
{
    address_list chosen;
    WEFT_TRY(choose_addresses(&chosen));
    for (uint32_t i = 0; i < chosen.count; i++)
        WEFT_TRY(add_listener(chosen.items[i]));
    if (tcp_our_card.addresses.count == 0)
        return weft_decline("there is no address to listen at");
    if (!tcp_reserve_spare())
        return weft_error(WEFT_ERR_OTHER, "cannot listen on TCP: %m");
    if (getentropy(&tcp_our_card.secrets, sizeof tcp_our_card.secrets) != 0)
        return weft_error(WEFT_ERR_OTHER, "cannot get random bytes: %m");
    memcpy(tcp_our_card.host, weft_our_job->host, sizeof tcp_our_card.host);
    return weft_card_add("tcp", &tcp_our_card, tcp_card_bytes(&tcp_our_card));
}
