/* Frames on one connection. Bulk data moves between the socket and the user's memory directly, in
   the order in which it was asked for. */
#include "addresses.h"
#include "tcp.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

enum {
    MOST_PAYLOAD = 64 << 10,
    INBOX_BYTES = 2 * MOST_PAYLOAD,
    SHORT_PAYLOAD = 2 << 10, /* copying this much costs less than a gathering write */
    MOST_RUN = 4 << 20,      /* packets wait for at most this much bulk data */
    PATROLS_A_TIMEOUT = 8,
};

typedef struct frame {
    enum { PACKET = 1, FETCH, DATA, MAY_END } kind;
    uint32_t bytes;         /* that follow */
    weft_btl_header header; /* in a FETCH: the offer, and how much of it */
} frame;

/* A bulk's scratch. */
typedef struct transfer {
    weft_btl_bulk *next;
    weft_cursor rest;
} __attribute__((may_alias)) transfer;

typedef struct buffer {
    char *memory;
    size_t start, end, room;
} buffer;

struct tcp_stream {
    watched socket;
    tcp_peer *peer;
    tcp_address address;
    int error; /* of a write: what has arrived is still read */
    bool awaits_room, seemed_cut;
    bool we_may_end, peer_may_end; /* MAY_END was the last frame that way */
    bulk_queue serving, fetching;

    /* What is yet to be written: the rest of a DATA frame, then the backlog. */
    frame data_frame;
    struct iovec run[2];
    buffer backlog;
    char *staging; /* for data that must be packed */

    size_t data_due; /* of the DATA frame that is being read */
    buffer inbox;
};

bool tcp_delivery_stalled;
static tcp_stream *latest;

static transfer *transfer_of(weft_btl_bulk *bulk)
{
    _Static_assert(sizeof(transfer) <= sizeof bulk->scratch, "a transfer fits the scratch");
    return (transfer *)bulk->scratch;
}

static void enqueue(bulk_queue *queue, weft_btl_bulk *bulk, weft_cursor rest)
{
    *transfer_of(bulk) = (transfer){.rest = rest};
    *(queue->first ? &transfer_of(queue->last)->next : &queue->first) = bulk;
    queue->last = bulk;
}

/* Removes the bulk at that address, if it is there. */
static weft_btl_bulk *take(bulk_queue *queue, uint64_t address)
{
    weft_btl_bulk *before = NULL, *bulk = queue->first;
    for (; bulk && (uintptr_t)bulk != address; bulk = transfer_of(bulk)->next)
        before = bulk;
    if (!bulk)
        return NULL;
    *(before ? &transfer_of(before)->next : &queue->first) = transfer_of(bulk)->next;
    if (queue->last == bulk)
        queue->last = before;
    return bulk;
}

static void finish_first(bulk_queue *queue, int result)
{
    weft_btl_bulk *bulk = take(queue, (uintptr_t)queue->first);
    bulk->done(bulk, result);
}

static size_t at_most(int64_t bytes, size_t limit)
{
    return (size_t)bytes < limit ? (size_t)bytes : limit;
}

static size_t held(const buffer *in)
{
    return in->end - in->start;
}

static size_t run_left(const tcp_stream *stream)
{
    return stream->run[0].iov_len + stream->run[1].iov_len;
}

/* The next poll finds the stream at its end. */
static void break_off(tcp_stream *stream, int cause)
{
    stream->error = stream->error ? stream->error : cause;
    shutdown(stream->socket.descriptor, SHUT_RDWR);
}

static void await_room(tcp_stream *stream, bool awaits)
{
    if (stream->awaits_room != awaits)
        tcp_watch(EPOLL_CTL_MOD, &stream->socket, awaits ? EPOLLIN | EPOLLOUT : EPOLLIN);
    stream->awaits_room = awaits;
}

/* Writes what the socket takes of two pieces, and moves them past it. Tells whether that was all.
 */
static bool write_pieces(tcp_stream *stream, struct iovec pieces[2])
{
    int socket = stream->socket.descriptor;
    struct msghdr both = {.msg_iov = pieces, .msg_iovlen = 2};
    ssize_t sent = pieces[1].iov_len
                       ? sendmsg(socket, &both, MSG_NOSIGNAL)
                       : send(socket, pieces[0].iov_base, pieces[0].iov_len, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN)
        break_off(stream, errno);
    for (struct iovec *piece = pieces; sent > 0; piece++) {
        size_t taken = at_most(sent, piece->iov_len);
        *piece = (struct iovec){(char *)piece->iov_base + taken, piece->iov_len - taken};
        sent -= (ssize_t)taken;
    }
    if (pieces[0].iov_len + pieces[1].iov_len == 0)
        return true;
    await_room(stream, true);
    return false;
}

static void add_to_backlog(tcp_stream *stream, struct iovec piece)
{
    buffer *backlog = &stream->backlog;
    if (piece.iov_len == 0)
        return;
    if (backlog->end + piece.iov_len > backlog->room) {
        size_t room = 2 * (backlog->end + piece.iov_len);
        char *grown = realloc(backlog->memory, room);
        if (!grown) {
            break_off(stream, ENOMEM);
            return;
        }
        backlog->memory = grown;
        backlog->room = room;
    }
    memcpy(backlog->memory + backlog->end, piece.iov_base, piece.iov_len);
    backlog->end += piece.iov_len;
}

static void write_or_keep(tcp_stream *stream, struct iovec pieces[2])
{
    stream->we_may_end = false;
    if (stream->awaits_room || !write_pieces(stream, pieces)) {
        add_to_backlog(stream, pieces[0]);
        add_to_backlog(stream, pieces[1]);
    }
}

static void write_frame(tcp_stream *stream, frame head)
{
    write_or_keep(stream, (struct iovec[2]){{&head, sizeof head}});
}

int tcp_stream_send(tcp_stream *stream, const weft_btl_header *header, weft_cursor *payload)
{
    static struct {
        frame head;
        char payload[MOST_PAYLOAD];
    } packet;
    /* Bulk data keeps the socket full, so some packets may queue to go between its frames. */
    if (stream->awaits_room && (!stream->serving.first || held(&stream->backlog) > MOST_PAYLOAD))
        return WEFT_AGAIN;
    size_t bytes = at_most(weft_cursor_left(payload), MOST_PAYLOAD);
    packet.head = (frame){PACKET, (uint32_t)bytes, *header};
    struct iovec pieces[2] = {{&packet, sizeof(frame)}};
    if (payload->type || bytes <= SHORT_PAYLOAD) {
        weft_cursor_pack(payload, packet.payload, (int64_t)bytes);
        pieces[0].iov_len += bytes;
    } else {
        pieces[1] = (struct iovec){weft_cursor_address(payload), bytes};
        payload->position += (int64_t)bytes;
    }
    write_or_keep(stream, pieces);
    return WEFT_SUCCESS;
}

static bool start_run(tcp_stream *stream, weft_cursor *rest)
{
    size_t bytes = at_most(weft_cursor_left(rest), rest->type ? MOST_PAYLOAD : MOST_RUN);
    if (rest->type && !stream->staging && !(stream->staging = malloc(MOST_PAYLOAD))) {
        break_off(stream, ENOMEM);
        return false;
    }
    stream->we_may_end = false;
    stream->data_frame = (frame){.kind = DATA, .bytes = (uint32_t)bytes};
    stream->run[0] = (struct iovec){&stream->data_frame, sizeof(frame)};
    stream->run[1] =
        (struct iovec){rest->type ? stream->staging : weft_cursor_address(rest), bytes};
    if (rest->type)
        weft_cursor_pack(rest, stream->staging, (int64_t)bytes);
    else
        rest->position += (int64_t)bytes;
    return true;
}

static bool write_backlog(tcp_stream *stream)
{
    buffer *backlog = &stream->backlog;
    struct iovec pieces[2] = {{backlog->memory + backlog->start, held(backlog)}};
    bool is_written = write_pieces(stream, pieces);
    backlog->start = backlog->end - pieces[0].iov_len;
    if (is_written)
        backlog->start = backlog->end = 0;
    return is_written;
}

/* Writes until the socket is full or nothing is left. Only inside a poll. */
static void write_on(tcp_stream *stream)
{
    while (!stream->error) {
        if ((run_left(stream) && !write_pieces(stream, stream->run)) ||
            (held(&stream->backlog) && !write_backlog(stream)))
            return;
        if (!stream->serving.first) {
            await_room(stream, false);
            return;
        }
        weft_cursor *rest = &transfer_of(stream->serving.first)->rest;
        if (weft_cursor_left(rest) == 0)
            finish_first(&stream->serving, WEFT_SUCCESS);
        else if (!start_run(stream, rest))
            return;
    }
}

void tcp_offer(tcp_peer *peer, weft_btl_bulk *bulk, weft_btl_ticket *ticket)
{
    enqueue(&peer->offered, bulk, bulk->data);
    ticket->words[0] = (uintptr_t)bulk;
    ticket->bytes = sizeof ticket->words[0];
}

void tcp_withdraw(tcp_peer *peer, weft_btl_bulk *bulk)
{
    tcp_stream *stream = peer->stream;
    if (!take(&peer->offered, (uintptr_t)bulk) && stream && take(&stream->serving, (uintptr_t)bulk))
        break_off(stream, ECANCELED); /* the peer counts on that data */
}

void tcp_stream_fetch(tcp_stream *stream, weft_btl_bulk *bulk, const weft_btl_ticket *ticket)
{
    uint64_t bytes = (uint64_t)weft_cursor_left(&bulk->data);
    enqueue(&stream->fetching, bulk, bulk->data);
    write_frame(stream, (frame){.kind = FETCH, .header = {{ticket->words[0], bytes}}});
}

static bool serve(tcp_stream *stream, uint64_t offer, uint64_t bytes)
{
    weft_btl_bulk *bulk = take(&stream->peer->offered, offer);
    if (!bulk)
        return false;
    weft_cursor wanted = bulk->data;
    wanted.end = wanted.position + (int64_t)at_most(weft_cursor_left(&wanted), bytes);
    enqueue(&stream->serving, bulk, wanted);
    if (!stream->awaits_room)
        write_on(stream);
    return true;
}

static weft_cursor *fetch_target(tcp_stream *stream)
{
    return &transfer_of(stream->fetching.first)->rest;
}

static void note_data(tcp_stream *stream, size_t bytes)
{
    stream->data_due -= bytes;
    if (weft_cursor_left(fetch_target(stream)) == 0)
        finish_first(&stream->fetching, WEFT_SUCCESS);
}

/* Tells whether the frame makes sense. */
static bool obey(tcp_stream *stream, const frame *head)
{
    if (head->kind == FETCH)
        return serve(stream, head->header.words[0], head->header.words[1]);
    if (head->kind == MAY_END) { /* the peer waits for our host's acknowledgement */
        setsockopt(stream->socket.descriptor, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
        return true;
    }
    stream->data_due = head->bytes;
    return head->kind == DATA && stream->fetching.first &&
           head->bytes <= weft_cursor_left(fetch_target(stream));
}

/* Acts on all that is complete in the inbox. Gives 0, EAGAIN for a refused packet, or EPROTO. */
static int empty_inbox(tcp_stream *stream)
{
    buffer *inbox = &stream->inbox;
    while (held(inbox) >= (stream->data_due ? 1 : sizeof(frame))) {
        const char *next = inbox->memory + inbox->start;
        if (stream->data_due) {
            size_t bytes = at_most((int64_t)held(inbox), stream->data_due);
            weft_cursor_unpack(fetch_target(stream), next, (int64_t)bytes);
            inbox->start += bytes;
            note_data(stream, bytes);
            continue;
        }
        frame head;
        memcpy(&head, next, sizeof head);
        stream->peer_may_end = head.kind == MAY_END;
        if (head.kind != PACKET || head.bytes > MOST_PAYLOAD) {
            if (!obey(stream, &head))
                return EPROTO;
            inbox->start += sizeof head;
        } else if (held(inbox) < sizeof head + head.bytes) {
            break;
        } else if (tcp_user->deliver(stream->peer->proc, &head.header, next + sizeof head,
                                     head.bytes) == WEFT_AGAIN) {
            return EAGAIN;
        } else {
            inbox->start += sizeof head + head.bytes;
        }
    }
    if (held(inbox) == 0 || inbox->start > INBOX_BYTES - MOST_PAYLOAD - sizeof(frame)) {
        memmove(inbox->memory, inbox->memory + inbox->start, held(inbox));
        inbox->end = held(inbox);
        inbox->start = 0;
    }
    return 0;
}

/* One read: into the user's memory as far as a DATA frame goes, and then into the inbox. */
static ssize_t read_some(tcp_stream *stream)
{
    buffer *inbox = &stream->inbox;
    struct iovec pieces[2] = {{0}, {inbox->memory + inbox->end, INBOX_BYTES - inbox->end}};
    weft_cursor *target = stream->fetching.first ? fetch_target(stream) : NULL;
    if (target && !target->type && held(inbox) < sizeof(frame)) {
        pieces[0] = (struct iovec){weft_cursor_address(target), stream->data_due};
        pieces[1].iov_len = SHORT_PAYLOAD; /* what follows may be bulk data */
    }
    int socket = stream->socket.descriptor;
    ssize_t got = pieces[0].iov_len
                      ? recvmsg(socket, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 2}, 0)
                      : recv(socket, pieces[1].iov_base, pieces[1].iov_len, 0);
    if (got <= 0)
        return got;
    size_t in_place = at_most(got, pieces[0].iov_len);
    inbox->end += (size_t)got - in_place;
    if (in_place) {
        target->position += (int64_t)in_place;
        note_data(stream, in_place);
    }
    return got;
}

static void explain_end(const tcp_stream *stream, int cause)
{
    char address[ADDRESS_TEXT_BYTES];
    weft_set_message("lost the TCP connection to %s at %s: %s", weft_proc_label(stream->peer->proc),
                     tcp_address_text(&stream->address, address),
                     cause ? strerror(cause) : "it ended without finalizing MPI");
}

static void end_stream(tcp_stream *stream, int cause)
{
    tcp_peer *peer = stream->peer;
    bool was_closed = cause == 0 || cause == ECONNRESET || cause == EPIPE;
    peer->stream = NULL;
    peer->state = ENDED;
    explain_end(stream, was_closed ? 0 : cause);
    if (!stream->peer_may_end || !was_closed)
        tcp_lose(peer);
    while (stream->fetching.first) {
        explain_end(stream, was_closed ? 0 : cause);
        finish_first(&stream->fetching, WEFT_ERR_PROC_ABORTED);
    }
    latest = latest == stream ? NULL : latest;
    tcp_open_sockets--;
    tcp_unwatch_and_close(&stream->socket);
    free(stream->inbox.memory);
    free(stream->backlog.memory);
    free(stream->staging);
    free(stream);
}

/* Tells whether anything happened, which may be that the stream was freed. */
static bool read_on(tcp_stream *stream)
{
    size_t held_before = held(&stream->inbox);
    int problem = held_before ? empty_inbox(stream) : 0;
    bool worked = held(&stream->inbox) != held_before;
    if (!problem) {
        ssize_t got = read_some(stream);
        if (got < 0 && errno == EAGAIN)
            return worked;
        if (got <= 0) {
            end_stream(stream, stream->error || got == 0 ? stream->error : errno);
            return true;
        }
        latest = stream;
        worked = true;
        problem = empty_inbox(stream);
    }
    tcp_delivery_stalled |= problem == EAGAIN;
    if (problem == EPROTO)
        end_stream(stream, problem);
    return worked || problem == EPROTO;
}

static bool on_stream(watched *socket, uint32_t events)
{
    tcp_stream *stream = (tcp_stream *)socket;
    if (events & EPOLLOUT)
        write_on(stream);
    return (events != EPOLLOUT && read_on(stream)) || (events & EPOLLOUT);
}

bool tcp_read_latest(void)
{
    return latest && read_on(latest);
}

bool tcp_retry_deliveries(void)
{
    bool worked = false;
    tcp_delivery_stalled = false;
    FOR_EACH_PEER (tcp_peer, peer, &tcp_peers)
        worked |= peer->stream && held(&peer->stream->inbox) && read_on(peer->stream);
    return worked;
}

/* If we exit with input unread, the kernel resets the connection and stops resending our output. */
bool tcp_stream_flush(tcp_stream *stream)
{
    if (stream->awaits_room)
        return false;
    if (!stream->we_may_end)
        write_frame(stream, (frame){.kind = MAY_END});
    stream->we_may_end = true;
    int unacknowledged = 0;
    ioctl(stream->socket.descriptor, SIOCOUTQ, &unacknowledged);
    return !stream->awaits_room && unacknowledged == 0;
}

/* Keep-alive covers only an idle connection, and a busy one would resend for a quarter of an hour.
   A host acknowledges for a process that is not reading, so this never blames a slow peer. */
static bool on_patrol(watched *timer, uint32_t events)
{
    (void)events;
    FOR_EACH_PEER (tcp_peer, peer, &tcp_peers) {
        tcp_stream *stream = peer->stream;
        struct tcp_info info;
        if (!stream || getsockopt(stream->socket.descriptor, IPPROTO_TCP, TCP_INFO, &info,
                                  &(socklen_t){sizeof info}) != 0)
            continue;
        bool seems_cut = (info.tcpi_retransmits > 1 || info.tcpi_probes > 1) &&
                         info.tcpi_last_ack_recv > tcp_params.timeout * 1000;
        if (seems_cut && stream->seemed_cut)
            break_off(stream, ETIMEDOUT);
        stream->seemed_cut = seems_cut;
    }
    tcp_set_timer(timer, tcp_params.timeout * 1000 / PATROLS_A_TIMEOUT);
    return false;
}

int tcp_stream_open(tcp_peer *peer, int socket)
{
    static watched patrol = {-1, on_patrol};
    struct sockaddr_storage address = {.ss_family = AF_INET};
    getpeername(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    tcp_stream *stream = malloc(sizeof *stream);
    char *inbox = malloc(INBOX_BYTES);
    if (stream)
        *stream = (tcp_stream){.socket = {socket, on_stream},
                               .peer = peer,
                               .address = tcp_from_socket_address((struct sockaddr *)&address),
                               .inbox.memory = inbox};
    if (!stream || !inbox || tcp_watch(EPOLL_CTL_ADD, &stream->socket, EPOLLIN) != 0) {
        free(stream);
        free(inbox);
        return weft_out_of_memory();
    }
    if (patrol.descriptor < 0 && !tcp_is_loopback(&stream->address))
        on_patrol(&patrol, 0);
    char text[ADDRESS_TEXT_BYTES];
    weft_log(&weft_this_component, 1, "connected to %s at %s", weft_proc_label(peer->proc),
             tcp_address_text(&stream->address, text));
    peer->stream = stream;
    peer->state = CONNECTED;
    tcp_open_sockets++;
    return WEFT_SUCCESS;
}
