/* The sending side of a connection: packets, requests for bulk data, and that data. */
#include "stream.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

enum {
    MAX_DATA_FRAME = 4 << 20, /* packets wait for at most this much bulk data */
    BURST = 4,
};

bool tcp_has_bursts;

/* The offers that have not been fetched, by their address and their peer. */
static weft_table offers = WEFT_TABLE_INIT(offers);

/* A segment costs far more than a write. So after BURST short packets with no poll between them,
   Nagle's algorithm coalesces further ones while an earlier one is unacknowledged. The receiver
   acknowledges at once, so they arrive even if the program makes no further call. */
static void set_nagle(tcp_stream *stream, bool enabled)
{
    tcp_set_option(stream->socket.descriptor, IPPROTO_TCP, TCP_NODELAY, !enabled);
    tcp_has_bursts |= enabled;
}

static void end_burst(tcp_stream *stream)
{
    if (stream->burst > BURST)
        set_nagle(stream, false);
    stream->burst = 0;
}

void tcp_end_bursts(void)
{
    tcp_has_bursts = false;
    FOR_EACH_TCP_PEER (peer)
        if (peer->stream)
            end_burst(peer->stream);
}

/* The first PACKET_IN_BURST is sent before Nagle is turned on, since its ACK releases the rest. */
static bool continues_burst(tcp_stream *stream, size_t bytes)
{
    if (bytes > SHORT_PAYLOAD || stream->is_blocked || stream->poll_before_burst != tcp_polls)
        end_burst(stream);
    stream->poll_before_burst = tcp_polls;
    if (stream->burst == BURST)
        set_nagle(stream, true);
    stream->burst += stream->burst <= BURST;
    return stream->burst >= BURST;
}

static size_t data_frame_left(const tcp_stream *stream)
{
    return stream->data_pieces[0].iov_len + stream->data_pieces[1].iov_len;
}

bool tcp_stream_is_blocked(const tcp_stream *stream)
{
    return stream->is_blocked;
}

static void set_blocked(tcp_stream *stream, bool is_blocked)
{
    if (stream->is_blocked == is_blocked)
        return;
    tcp_watch(EPOLL_CTL_MOD, &stream->socket, is_blocked ? EPOLLIN | EPOLLOUT : EPOLLIN);
    (is_blocked ? weft_async_begin : weft_async_end)(); /* the sends behind it may have ended */
    stream->is_blocked = is_blocked;
}

/* Writes what the socket takes of two pieces, and moves them past it. Returns whether that was all.
 */
static bool write_pieces(tcp_stream *stream, struct iovec pieces[2])
{
    int socket = stream->socket.descriptor;
    struct msghdr both = {.msg_iov = pieces, .msg_iovlen = 2};
    ssize_t sent = pieces[1].iov_len
                       ? sendmsg(socket, &both, MSG_NOSIGNAL)
                       : send(socket, pieces[0].iov_base, pieces[0].iov_len, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN)
        tcp_stream_fail(stream, errno);
    for (struct iovec *piece = pieces; sent > 0; piece++) {
        size_t taken = (size_t)weft_min(sent, (int64_t)piece->iov_len);
        *piece = (struct iovec){(char *)piece->iov_base + taken, piece->iov_len - taken};
        sent -= (ssize_t)taken;
    }
    if (pieces[0].iov_len + pieces[1].iov_len == 0)
        return true;
    set_blocked(stream, true);
    return false;
}

static void add_to_backlog(tcp_stream *stream, struct iovec piece)
{
    buffer *backlog = &stream->backlog;
    if (piece.iov_len == 0)
        return;
    if (backlog->end + piece.iov_len > backlog->capacity) {
        size_t capacity = 2 * (backlog->end + piece.iov_len);
        char *grown = realloc(backlog->memory, capacity);
        if (!grown) {
            tcp_stream_fail(stream, ENOMEM);
            return;
        }
        backlog->memory = grown;
        backlog->capacity = capacity;
    }
    memcpy(backlog->memory + backlog->end, piece.iov_base, piece.iov_len);
    backlog->end += piece.iov_len;
}

static void write_or_buffer(tcp_stream *stream, struct iovec pieces[2])
{
    stream->sent_finalized = false;
    if (stream->is_blocked || !write_pieces(stream, pieces)) {
        add_to_backlog(stream, pieces[0]);
        add_to_backlog(stream, pieces[1]);
    }
}

static void write_frame(tcp_stream *stream, frame head)
{
    end_burst(stream);
    write_or_buffer(stream, (struct iovec[2]){{&head, sizeof head}});
}

int tcp_stream_send(tcp_stream *stream, const weft_btl_header *header, weft_cursor *payload)
{
    static struct {
        frame head;
        char payload[MAX_PAYLOAD];
    } packet;
    /* Bulk data keeps the socket full, so some packets may queue to go between its frames. */
    if (stream->is_blocked &&
        (STAILQ_EMPTY(&stream->serving) || buffered(&stream->backlog) > MAX_PAYLOAD))
        return WEFT_AGAIN;
    size_t bytes = (size_t)weft_min(weft_cursor_left(payload), MAX_PAYLOAD);
    packet.head = (frame){continues_burst(stream, bytes) ? PACKET_IN_BURST : PACKET,
                          (uint32_t)bytes, *header};
    struct iovec pieces[2] = {{&packet, sizeof(frame)}};
    if (payload->type || bytes <= SHORT_PAYLOAD) {
        weft_cursor_pack(payload, packet.payload, (int64_t)bytes);
        pieces[0].iov_len += bytes;
    } else {
        pieces[1] = (struct iovec){weft_cursor_address(payload), bytes};
        payload->position += (int64_t)bytes;
    }
    write_or_buffer(stream, pieces);
    return WEFT_SUCCESS;
}

static bool start_data_frame(tcp_stream *stream, weft_cursor *rest)
{
    size_t bytes =
        (size_t)weft_min(weft_cursor_left(rest), rest->type ? MAX_PAYLOAD : MAX_DATA_FRAME);
    if (rest->type && !stream->staging && !(stream->staging = malloc(MAX_PAYLOAD))) {
        tcp_stream_fail(stream, ENOMEM);
        return false;
    }
    end_burst(stream);
    stream->sent_finalized = false;
    stream->data_frame = (frame){.kind = DATA, .bytes = (uint32_t)bytes};
    stream->data_pieces[0] = (struct iovec){&stream->data_frame, sizeof(frame)};
    stream->data_pieces[1] =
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
    struct iovec pieces[2] = {{backlog->memory + backlog->start, buffered(backlog)}};
    bool is_written = write_pieces(stream, pieces);
    backlog->start = backlog->end - pieces[0].iov_len;
    if (is_written)
        backlog->start = backlog->end = 0;
    return is_written;
}

void tcp_stream_write(tcp_stream *stream)
{
    while (!stream->error) {
        if ((data_frame_left(stream) && !write_pieces(stream, stream->data_pieces)) ||
            (buffered(&stream->backlog) && !write_backlog(stream)))
            return;
        weft_cursor *rest = first_cursor(&stream->serving);
        if (!rest) {
            set_blocked(stream, false);
            return;
        }
        if (weft_cursor_left(rest) == 0)
            finish_first(&stream->serving, WEFT_SUCCESS);
        else if (!start_data_frame(stream, rest))
            return;
    }
}

/* Removes the offer at that address, if it is there. */
static weft_btl_bulk *take_offer(const tcp_peer *peer, uint64_t address)
{
    weft_table_entry *found = weft_table_find(&offers, address, peer->proc);
    if (!found)
        return NULL;
    weft_table_remove(&offers, found);
    return WEFT_CONTAINER(found, weft_btl_bulk, scratch);
}

void tcp_offer(tcp_peer *peer, weft_btl_bulk *bulk, weft_btl_ticket *ticket)
{
    _Static_assert(sizeof(weft_table_entry) <= sizeof bulk->scratch, "an entry fits the scratch");
    weft_table_add(&offers, (weft_table_entry *)bulk->scratch, (uintptr_t)bulk, peer->proc);
    ticket->words[0] = (uintptr_t)bulk;
    ticket->bytes = sizeof ticket->words[0];
}

void tcp_withdraw(tcp_peer *peer, weft_btl_bulk *bulk)
{
    tcp_stream *stream = peer->stream;
    if (take_offer(peer, (uintptr_t)bulk) || !stream)
        return;
    transfer *each;
    STAILQ_FOREACH (each, &stream->serving, link)
        if (each == (transfer *)bulk->scratch) {
            STAILQ_REMOVE(&stream->serving, each, transfer, link);
            tcp_stream_fail(stream, ECANCELED); /* the peer would wait for the rest of the data */
            return;
        }
}

void tcp_stream_fetch(tcp_stream *stream, weft_btl_bulk *bulk, const weft_btl_ticket *ticket)
{
    uint64_t bytes = (uint64_t)weft_cursor_left(&bulk->data);
    enqueue(&stream->fetching, bulk, bulk->data);
    write_frame(stream, (frame){.kind = FETCH, .header = {{ticket->words[0], bytes}}});
}

bool tcp_stream_serve(tcp_stream *stream, uint64_t offer, uint64_t bytes)
{
    weft_btl_bulk *bulk = take_offer(stream->peer, offer);
    if (!bulk)
        return false;
    weft_cursor wanted = bulk->data;
    uint64_t left = (uint64_t)weft_cursor_left(&wanted);
    wanted.end = wanted.position + (int64_t)(bytes < left ? bytes : left);
    enqueue(&stream->serving, bulk, wanted);
    if (!stream->is_blocked)
        tcp_stream_write(stream);
    return true;
}

static bool is_drained(const tcp_stream *stream)
{
    int unacknowledged = 0;
    ioctl(stream->socket.descriptor, SIOCOUTQ, &unacknowledged);
    return !stream->is_blocked && unacknowledged == 0;
}

/* If we exit with input unread, the kernel resets the connection and stops resending our output. */
bool tcp_stream_flush(tcp_stream *stream)
{
    if (stream->is_blocked)
        return false;
    if (!stream->sent_finalized)
        write_frame(stream, (frame){.kind = FINALIZED});
    stream->sent_finalized = true;
    return is_drained(stream);
}
