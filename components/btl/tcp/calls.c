/* Listening, calling, and the choice of one connection between two processes.

   A caller tries the peer's addresses, each a little after the last, and greets with a secret from
   the peer's card; the peer answers with a second one. Several calls may get that far, in both
   directions. The process with the higher id picks the first, says so on it, and ends the rest. */
#include "addresses.h"
#include "tcp.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <unistd.h>
#include <weft/descriptor.h>

enum {
    SOCKET_TYPE = SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC,
    NEXT_ADDRESS_MS = 250,
    MOST_STRANGERS = 128,
    MOST_REDIALS = 3,
    KEEP_ALIVE_PROBES = 4,
    CHOSEN = '!',
    HUNG_UP = -1, /* stands among errno's values */
    WRONG_ANSWER = -2,
};

typedef struct secret {
    uint64_t words[2];
} secret;

typedef struct tcp_card {
    secret question, answer;
    char host[64];
    address_list addresses; /* cut to its count */
} tcp_card;

typedef struct greeting {
    secret shown;
    weft_proc_id from;
} greeting;

typedef struct tcp_dialling {
    secret question, answer;
    address_list addresses;
    uint32_t tried;
    int redials;
    int causes[MOST_ADDRESSES];
} tcp_dialling;

typedef struct call {
    watched socket;
    enum { CONNECTING, AWAITING_GREETING, AWAITING_CHOICE, OVER } stage;
    tcp_peer *peer; /* NULL until a caller has shown the secret */
    int address;    /* of a call that we make, its place in the peer's dialling; or else -1 */
    greeting heard;
    size_t heard_bytes;
    struct call *next; /* older */
} call;

static tcp_card ours;
static watched listeners[MOST_ADDRESSES];
static call *calls;
static int spare = -1;

static bool on_call(watched *socket, uint32_t events);
static bool on_dial_timer(watched *timer, uint32_t events);
static watched dial_timer = {-1, on_dial_timer};

static void set_option(int socket, int level, int name, int64_t value)
{
    setsockopt(socket, level, name, &(int){(int)value}, sizeof(int));
}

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

static int new_socket(int family)
{
    int made = weft_descriptor(socket(family, SOCKET_TYPE, 0));
    return made < 0 && raise_descriptor_limit() ? weft_descriptor(socket(family, SOCKET_TYPE, 0))
                                                : made;
}

/* Takes over the socket. Gives 0 or an errno. */
static int add_call(int socket, tcp_peer *peer, int address)
{
    int64_t interval = tcp_params.timeout / (2 * KEEP_ALIVE_PROBES);
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, tcp_params.timeout / 2);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, interval > 0 ? interval : 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, KEEP_ALIVE_PROBES);
    call *added = malloc(sizeof *added);
    if (!added)
        tcp_end_for_lack_of_memory();
    *added = (call){.socket = {socket, on_call},
                    .stage = peer ? CONNECTING : AWAITING_GREETING,
                    .peer = peer,
                    .address = address,
                    .next = calls};
    if (tcp_watch(EPOLL_CTL_ADD, &added->socket, peer ? EPOLLOUT : EPOLLIN) != 0) {
        int cause = errno;
        free(added);
        close(socket);
        return cause;
    }
    calls = added;
    tcp_open_sockets += peer != NULL;
    return 0;
}

/* Its memory stays until the end of the poll, whose events may still name it. */
static void end_call(call *ended)
{
    tcp_unwatch_and_close(&ended->socket);
    tcp_open_sockets -= ended->peer != NULL;
    ended->stage = OVER;
}

void tcp_free_ended_calls(void)
{
    for (call **place = &calls, *each; (each = *place);)
        if (each->stage == OVER) {
            *place = each->next;
            free(each);
        } else {
            place = &each->next;
        }
}

static call *find_call(const tcp_peer *peer)
{
    call *each = calls;
    while (each && (each->peer != peer || each->stage == OVER))
        each = each->next;
    return each;
}

static void stop_calling(tcp_peer *peer)
{
    for (call *each; (each = find_call(peer));)
        end_call(each);
    free(peer->dialling);
    peer->dialling = NULL;
}

/* Gives 0 or an errno. */
static int dial(tcp_peer *peer, int address)
{
    struct sockaddr_storage target;
    socklen_t bytes = tcp_to_socket_address(&peer->dialling->addresses.items[address], &target);
    int socket = new_socket(target.ss_family);
    if (socket < 0)
        return errno;
    set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, tcp_params.timeout * 1000);
    if (connect(socket, (struct sockaddr *)&target, bytes) == 0 || errno == EINPROGRESS)
        return add_call(socket, peer, address);
    int cause = errno;
    close(socket);
    return cause;
}

static bool dial_next(tcp_peer *peer)
{
    tcp_dialling *dialling = peer->dialling;
    while (dialling && dialling->tried < dialling->addresses.count) {
        int address = (int)dialling->tried++;
        if ((dialling->causes[address] = dial(peer, address)) == 0)
            return true;
    }
    return false;
}

static bool on_dial_timer(watched *timer, uint32_t events)
{
    (void)events;
    bool dialled = false;
    FOR_EACH_TCP_PEER (peer)
        dialled |= dial_next(peer);
    tcp_set_timer(timer, dialled ? NEXT_ADDRESS_MS : 0);
    return false;
}

static const char *cause_text(int cause)
{
    return cause == HUNG_UP        ? "closed without an answer"
           : cause == WRONG_ANSWER ? "another program answered"
                                   : strerror(cause);
}

static void give_up(tcp_peer *peer)
{
    const tcp_dialling *dialling = peer->dialling;
    char text[ADDRESS_TEXT_BYTES];
    weft_set_message("cannot reach %s over TCP; tried", weft_proc_label(peer->proc));
    for (uint32_t i = 0; i < dialling->addresses.count; i++)
        weft_set_message("%s%s %s (%s)", weft_message(), i ? "," : "",
                         tcp_address_text(&dialling->addresses.items[i], text),
                         cause_text(dialling->causes[i]));
    stop_calling(peer);
    tcp_lose(peer);
}

static void fail_call(call *failed, int cause)
{
    tcp_peer *peer = failed->peer;
    bool was_unanswered = failed->stage == AWAITING_GREETING;
    end_call(failed);
    tcp_dialling *dialling = peer ? peer->dialling : NULL;
    if (!dialling)
        return;
    if (failed->address >= 0) {
        dialling->causes[failed->address] = cause;
        /* If we were slow to greet, the peer may have dropped us with a crowd of strangers. */
        if (was_unanswered && (cause == HUNG_UP || cause == ECONNRESET || cause == EPIPE) &&
            dialling->redials++ < MOST_REDIALS && dial(peer, failed->address) == 0)
            return;
    }
    if (!dial_next(peer) && !find_call(peer))
        give_up(peer);
}

/* A new socket has room for these few bytes. */
static bool say(call *on, const void *words, size_t bytes)
{
    if (send(on->socket.descriptor, words, bytes, MSG_NOSIGNAL) == (ssize_t)bytes)
        return true;
    fail_call(on, errno);
    return false;
}

static bool greet(call *on, secret shown)
{
    greeting words = {shown, weft_proc_identify(weft_our_job->rank)};
    return say(on, &words, sizeof words);
}

/* Gives the number of bytes read, having failed the call if it is over. */
static size_t hear(call *on, void *words, size_t bytes)
{
    ssize_t got = recv(on->socket.descriptor, words, bytes, 0);
    if (got == 0 || (got < 0 && errno != EAGAIN))
        fail_call(on, got == 0 ? HUNG_UP : errno);
    return got > 0 ? (size_t)got : 0;
}

static void establish(call *chosen)
{
    tcp_peer *peer = chosen->peer;
    int socket = chosen->socket.descriptor;
    tcp_watch(EPOLL_CTL_DEL, &chosen->socket, 0);
    chosen->socket.descriptor = -1;
    stop_calling(peer);
    if (tcp_stream_open(peer, socket) != WEFT_SUCCESS)
        tcp_end_for_lack_of_memory();
}

static void on_connected(call *made)
{
    int cause = 0;
    getsockopt(made->socket.descriptor, SOL_SOCKET, SO_ERROR, &cause, &(socklen_t){sizeof cause});
    if (cause != 0) {
        fail_call(made, cause);
        return;
    }
    /* From here on, this limit would also end a connection whose peer is merely slow to read. */
    set_option(made->socket.descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT, 0);
    made->stage = AWAITING_GREETING;
    tcp_watch(EPOLL_CTL_MOD, &made->socket, EPOLLIN);
    greet(made, made->peer->dialling->question);
}

/* Takes the same time wherever they differ. */
static bool secrets_match(secret one, secret other)
{
    return ((one.words[0] ^ other.words[0]) | (one.words[1] ^ other.words[1])) == 0;
}

static bool admit(call *taken)
{
    weft_proc proc;
    tcp_peer *peer = NULL;
    if (secrets_match(taken->heard.shown, ours.question) &&
        weft_proc_find(taken->heard.from, &proc) == WEFT_SUCCESS && !(peer = tcp_peer_of(proc)))
        tcp_end_for_lack_of_memory();
    if (!peer || peer->state > CALLING) {
        end_call(taken);
        return false;
    }
    taken->peer = peer;
    tcp_open_sockets++;
    return greet(taken, ours.answer);
}

static bool is_answered_rightly(call *made)
{
    if (secrets_match(made->heard.shown, made->peer->dialling->answer))
        return true;
    fail_call(made, WRONG_ANSWER);
    return false;
}

static bool is_our_choice(weft_proc_id other)
{
    return other.job == weft_our_job->id ? other.rank < weft_our_job->rank
                                         : other.job < weft_our_job->id;
}

static void on_greeting(call *on)
{
    on->heard_bytes +=
        hear(on, (char *)&on->heard + on->heard_bytes, sizeof on->heard - on->heard_bytes);
    if (on->heard_bytes < sizeof on->heard || !(on->peer ? is_answered_rightly(on) : admit(on)))
        return;
    on->stage = AWAITING_CHOICE;
    if (is_our_choice(on->heard.from) && say(on, &(char){CHOSEN}, 1))
        establish(on);
}

static bool on_call(watched *socket, uint32_t events)
{
    (void)events;
    call *on = (call *)socket;
    if (on->stage == CONNECTING)
        on_connected(on);
    else if (on->stage == AWAITING_GREETING)
        on_greeting(on);
    else if (on->stage == AWAITING_CHOICE && hear(on, &(char){0}, 1))
        establish(on);
    return on->peer != NULL;
}

/* Ends the calls that have shown no secret, but for the newest. Tells whether there were any. */
static bool drop_strangers(int kept)
{
    bool dropped = false;
    for (call *each = calls; each; each = each->next)
        if (!each->peer && each->stage != OVER && kept-- <= 0) {
            end_call(each);
            dropped = true;
        }
    return dropped;
}

/* A caller that is never accepted would wait for ever, so the spare descriptor hangs up on it. */
static void turn_away(int listener)
{
    static bool has_complained;
    if (!has_complained)
        weft_log(&weft_this_component, 0, "no descriptor is left for a caller: raise ulimit -n");
    has_complained = true;
    close(spare);
    close(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
    spare = weft_descriptor(fcntl(listener, F_DUPFD_CLOEXEC, 0));
}

static bool on_listener(watched *listener, uint32_t events)
{
    (void)events;
    int socket =
        weft_descriptor(accept4(listener->descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket >= 0) {
        /* Every rank of the job may have called, and gone back to computing before it greets. */
        drop_strangers(MOST_STRANGERS + weft_our_job->size);
        return add_call(socket, NULL, -1) == 0 && on_call(&calls->socket, EPOLLIN);
    }
    if (errno == EMFILE && !raise_descriptor_limit() && !drop_strangers(0))
        turn_away(listener->descriptor);
    return false;
}

/* Gives the socket and sets the port, or else gives -1 with errno set. */
static int listen_at(tcp_address *address)
{
    struct sockaddr_storage place;
    socklen_t bytes = tcp_to_socket_address(address, &place);
    int socket = new_socket(place.ss_family);
    if (socket < 0)
        return -1;
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, address->port != 0);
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

/* An address that the kernel refuses, such as one that it is still checking, is left out. */
static int add_listener(tcp_address address)
{
    int64_t first = tcp_params.port_min, last = first ? first + tcp_params.port_range - 1 : 0;
    last = last < UINT16_MAX ? last : UINT16_MAX;
    watched *listener = &listeners[ours.addresses.count];
    *listener = (watched){-1, on_listener};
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
    ours.addresses.items[ours.addresses.count++] = address;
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

static size_t card_bytes(uint32_t addresses)
{
    return offsetof(tcp_card, addresses.items) + addresses * sizeof(tcp_address);
}

int tcp_listen(void)
{
    address_list chosen;
    WEFT_TRY(choose_addresses(&chosen));
    for (uint32_t i = 0; i < chosen.count; i++)
        WEFT_TRY(add_listener(chosen.items[i]));
    if (ours.addresses.count == 0)
        return weft_decline("there is no address to listen at");
    if ((spare = weft_descriptor(fcntl(listeners[0].descriptor, F_DUPFD_CLOEXEC, 0))) < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot listen on TCP: %m");
    if (getentropy(&ours.question, sizeof(secret)) || getentropy(&ours.answer, sizeof(secret)))
        return weft_error(WEFT_ERR_OTHER, "cannot draw a secret: %m");
    memcpy(ours.host, weft_our_job->host, sizeof ours.host);
    return weft_card_add("tcp", &ours, card_bytes(ours.addresses.count));
}

int tcp_call(tcp_peer *peer)
{
    size_t bytes;
    tcp_card theirs = {0};
    const void *published = weft_card_address(peer->proc, "tcp", &bytes);
    if (published && bytes <= sizeof theirs)
        memcpy(&theirs, published, bytes);
    if (!published || bytes != card_bytes(theirs.addresses.count))
        return weft_decline("%s does not listen on TCP", weft_proc_label(peer->proc));
    /* A launcher takes two names of one host for two nodes. */
    bool same_host = weft_proc_local_rank(peer->proc) >= 0 ||
                     memcmp(theirs.host, ours.host, sizeof ours.host) == 0;
    address_list ranked = tcp_rank_addresses(&ours.addresses, &theirs.addresses, same_host);
    if (ranked.count == 0 && !find_call(peer))
        return weft_decline("%s listens at no address that leads to its host (a job on one node "
                            "needs btl_tcp_serve_other_hosts for that)",
                            weft_proc_label(peer->proc));
    if (!(peer->dialling = malloc(sizeof *peer->dialling)))
        return weft_out_of_memory();
    *peer->dialling =
        (tcp_dialling){.question = theirs.question, .answer = theirs.answer, .addresses = ranked};
    peer->state = CALLING;
    if (!dial_next(peer) && !find_call(peer))
        give_up(peer);
    else if (peer->dialling->tried < ranked.count)
        tcp_set_timer(&dial_timer, NEXT_ADDRESS_MS);
    return WEFT_SUCCESS;
}
