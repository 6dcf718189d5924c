/* The transport over TCP: its parameters, its operations and its one epoll set. */
#include "tcp.h"

#include <sys/socket.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>
#include <weft/descriptor.h>

enum { EVENTS_PER_POLL = 32, READS_PER_EPOLL = 8 };

tcp_settings tcp_params;
const weft_btl_user *tcp_user;
size_t tcp_peers_offset;
int tcp_open_sockets;
uint64_t tcp_polls;

static int events = -1;
static bool awaits_acknowledgement;
static bool may_have_slept;

int tcp_watch(int operation, tcp_handler *subject, uint32_t kinds)
{
    return epoll_ctl(events, operation, subject->descriptor,
                     &(struct epoll_event){kinds, {.ptr = subject}});
}

/* Closing alone would leave it in the set while a forked child holds it. */
void tcp_unwatch_and_close(tcp_handler *subject)
{
    if (subject->descriptor < 0)
        return;
    tcp_watch(EPOLL_CTL_DEL, subject, 0);
    close(subject->descriptor);
    subject->descriptor = -1;
}

void tcp_set_option(int socket, int level, int name, int64_t value)
{
    setsockopt(socket, level, name, &(int){(int)value}, sizeof(int));
}

void tcp_set_timer(tcp_handler *timer, int64_t milliseconds)
{
    if (timer->descriptor < 0) {
        timer->descriptor =
            weft_descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC));
        tcp_watch(EPOLL_CTL_ADD, timer, EPOLLIN);
    }
    struct itimerspec when = {.it_value = {milliseconds / 1000, milliseconds % 1000 * 1000000}};
    timerfd_settime(timer->descriptor, 0, &when, NULL);
}

tcp_peer *tcp_peer_of(weft_proc proc)
{
    weft_peer *entry = weft_peer_get(proc);
    tcp_peer *peer = entry ? weft_peer_data(entry, tcp_peers_offset) : NULL;
    if (peer)
        peer->proc = proc;
    return peer;
}

_Noreturn void tcp_abort_out_of_memory(void)
{
    weft_runtime_abort(WEFT_ERR_NO_MEM, "btl/tcp: no memory is left for a connection");
}

void tcp_lose(tcp_peer *peer)
{
    peer->state = LOST;
    tcp_user->lost(peer->proc);
}

static int open_tcp(const weft_btl_user *user)
{
    tcp_user = user;
    tcp_peers_offset = weft_peers_reserve(sizeof(tcp_peer));
    if ((events = weft_descriptor(epoll_create1(EPOLL_CLOEXEC))) < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot make an epoll set: %m");
    return tcp_listen();
}

static int connect_link(weft_btl_link *link)
{
    if (link->peer == weft_our_job->rank)
        return weft_decline("it does not connect a process to itself");
    tcp_peer *peer = tcp_peer_of(link->peer);
    if (!peer)
        return weft_out_of_memory();
    if (peer->state == UNCONNECTED)
        WEFT_TRY(tcp_connect(peer));
    link->state = peer;
    link->eager_limit = tcp_params.eager_limit;
    link->finishes_offers = true;
    return WEFT_SUCCESS;
}

static int send_packet(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    tcp_peer *peer = link->state;
    if (WEFT_LIKELY(peer->stream))
        return tcp_stream_send(peer->stream, header, payload);
    if (peer->state != ENDED)
        return peer->state == LOST ? weft_peer_check(weft_peer_find(peer->proc)) : WEFT_AGAIN;
    payload->position = payload->end; /* the peer has finalized, so the packet is dropped */
    return WEFT_SUCCESS;
}

static int offer(weft_btl_link *link, weft_btl_bulk *bulk, weft_btl_ticket *ticket)
{
    tcp_offer(link->state, bulk, ticket);
    return WEFT_SUCCESS;
}

static int fetch(weft_btl_link *link, weft_btl_bulk *bulk, const weft_btl_ticket *ticket)
{
    tcp_peer *peer = link->state;
    if (!peer->stream)
        return weft_decline("there is no connection to %s", weft_proc_label(peer->proc));
    tcp_stream_fetch(peer->stream, bulk, ticket);
    return WEFT_SUCCESS;
}

static void withdraw(weft_btl_link *link, weft_btl_bulk *bulk)
{
    tcp_withdraw(link->state, bulk);
}

/* With no connection, a system call in every poll would only slow shared memory down. So the
   listeners are checked once a tick of the coarse clock, which is cheaper to read than weft_now. */
static bool is_time_to_poll_listeners(void)
{
    static long last_tick;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    bool is_time = may_have_slept || now.tv_nsec != last_tick;
    last_tick = now.tv_nsec;
    return is_time;
}

static bool poll_events(void)
{
    struct epoll_event ready[EVENTS_PER_POLL];
    bool worked = false;
    int count = epoll_wait(events, ready, EVENTS_PER_POLL, 0);
    for (int i = 0; i < count; i++) {
        tcp_handler *subject = ready[i].data.ptr;
        worked |= subject->ready(subject, ready[i].events);
    }
    tcp_free_closed_handshakes();
    return worked;
}

/* With one connection, asking epoll first would only add a system call to each message. */
static bool can_skip_epoll(void)
{
    return tcp_latest_stream && tcp_open_sockets == 1 &&
           !tcp_stream_is_blocked(tcp_latest_stream) && !may_have_slept &&
           tcp_polls % READS_PER_EPOLL != 0;
}

static bool poll_tcp(void)
{
    bool worked = false;
    tcp_polls++;
    if (tcp_has_bursts)
        tcp_end_bursts();
    if (can_skip_epoll())
        worked = tcp_stream_read(tcp_latest_stream);
    else if (tcp_open_sockets > 0 || is_time_to_poll_listeners())
        worked = poll_events();
    may_have_slept = false;
    if (WEFT_UNLIKELY(tcp_delivery_stalled))
        worked |= tcp_retry_deliveries();
    return worked;
}

static int arm(void)
{
    bool needs_polling = tcp_delivery_stalled || awaits_acknowledgement;
    awaits_acknowledgement = false;
    may_have_slept = true;
    return needs_polling ? WEFT_ARM_POLL_ME : events;
}

static bool flushed(void)
{
    awaits_acknowledgement = false;
    FOR_EACH_TCP_PEER (peer)
        awaits_acknowledgement |= peer->stream && !tcp_stream_flush(peer->stream);
    return !awaits_acknowledgement;
}

static const weft_param params[] = {
    {"if_include", WEFT_PARAM_STRING, "", &tcp_params.if_include,
     .help = "Between hosts, use only these interfaces or CIDR ranges, as in eth0,10.1.0.0/16"},
    {"if_exclude", WEFT_PARAM_STRING, "", &tcp_params.if_exclude,
     .help = "Never use these interfaces or CIDR ranges between hosts"},
    {"port_min", WEFT_PARAM_INT, "0", &tcp_params.port_min,
     "The first port to listen on; with 0 the kernel picks one", .most = UINT16_MAX},
    {"port_range", WEFT_PARAM_INT, "1024", &tcp_params.port_range,
     "How many ports to try, from btl_tcp_port_min", .least = 1, .most = UINT16_MAX},
    {"serve_other_hosts", WEFT_PARAM_BOOL, "false", &tcp_params.serve_other_hosts,
     .help = "Listen beyond loopback in a job on one node, so that jobs elsewhere can connect"},
    {"timeout", WEFT_PARAM_INT, "60", &tcp_params.timeout,
     "Seconds after which a host whose kernel does not answer is lost", .least = 2, .most = 36000},
    {"eager_limit", WEFT_PARAM_SIZE, "64k", &tcp_params.eager_limit,
     "Longer messages wait for their receive, and then arrive in place", .least = WEFT_BTL_WHOLE},
    {0}};

static const weft_btl_ops ops = {.open = open_tcp,
                                 .connect = connect_link,
                                 .send = send_packet,
                                 .poll = poll_tcp,
                                 .arm = arm,
                                 .flushed = flushed,
                                 .offer = offer,
                                 .fetch = fetch,
                                 .withdraw = withdraw};

WEFT_COMPONENT(btl, tcp, .summary = "TCP over IPv4 and IPv6", .priority = 10, .params = params,
               .ops = &ops);
