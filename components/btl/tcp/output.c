/* What a connection writes: packets, requests for bulk data, and that data. */
#include "stream.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>

enum {
    MOST_RUN = 4 << 20, /* packets wait for at most this much bulk data */
    BURST = 4,
};

bool tcp_has_bursts;

/* The offers that have not been fetched, by their address and their peer. */
static weft_table offers = WEFT_TABLE_INIT(offers);

/* A segment costs far more than a write. So after BURST short packets with no poll between them,
   Nagle's algorithm joins the next while an earlier one is unacknowledged. Their receiver
   acknowledges at once, so they arrive even if the program makes no further call. */
static void let_kernel_join(tcp_stream *stream, bool joins)
{
    setsockopt(stream->socket.descriptor, IPPROTO_TCP, TCP_NODELAY, &(int){!joins}, sizeof(int));
    tcp_has_bursts |= joins;
}

static void end_burst(tcp_stream *stream)
{
    if (stream->burst > BURST)
        let_kernel_join(stream, false);
    stream->burst = 0;
}

void tcp_end_bursts(void)
{
    tcp_has_bursts = false;
    FOR_EACH_TCP_PEER (peer)
        if (peer->stream)
            end_burst(peer->stream);
}

/* The first packet that is marked leaves at once, as the others wait for its acknowledgement. */
static bool continues_burst(tcp_stream *stream, size_t bytes)
{
    if (bytes > SHORT_PAYLOAD || stream->awaits_room || stream->poll_before_burst != tcp_polls)
        end_burst(stream);
    stream->poll_before_burst = tcp_polls;
    if (stream->burst == BURST)
        let_kernel_join(stream, true);
    stream->burst += stream->burst <= BURST;
    return stream->burst >= BURST;
}

static size_t run_left(const tcp_stream *stream)
{
    return stream->run[0].iov_len + stream->run[1].iov_len;
}

bool tcp_awaits_room(const tcp_stream *stream)
{
    return stream->awaits_room;
}

static void await_room(tcp_stream *stream, bool awaits)
{
    if (stream->awaits_room != awaits)
        tcp_watch(EPOLL_CTL_MOD, &stream->socket, awaits ? EPOLLIN | EPOLLOUT : EPOLLIN);
    stream->awaits_room = awaits;
}

/* Writes what the socket takes of two pieces, and moves them past it. Tells if that was all. */
static bool write_pieces(tcp_stream *stream, struct iovec pieces[2])
{
    int socket = stream->socket.descriptor;
    struct msghdr both = {.msg_iov = pieces, .msg_iovlen = 2};
    ssize_t sent = pieces[1].iov_len
                       ? sendmsg(socket, &both, MSG_NOSIGNAL)
                       : send(socket, pieces[0].iov_base, pieces[0].iov_len, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN)
        tcp_break_off(stream, errno);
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
            tcp_break_off(stream, ENOMEM);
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
    end_burst(stream);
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
    write_or_keep(stream, pieces);
    return WEFT_SUCCESS;
}

static bool start_run(tcp_stream *stream, weft_cursor *rest)
{
    size_t bytes = at_most(weft_cursor_left(rest), rest->type ? MOST_PAYLOAD : MOST_RUN);
    if (rest->type && !stream->staging && !(stream->staging = malloc(MOST_PAYLOAD))) {
        tcp_break_off(stream, ENOMEM);
        return false;
    }
    end_burst(stream);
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

void tcp_write_on(tcp_stream *stream)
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
    if (!take_offer(peer, (uintptr_t)bulk) && stream && take(&stream->serving, (uintptr_t)bulk))
        tcp_break_off(stream, ECANCELED); /* the peer counts on that data */
}

void tcp_stream_fetch(tcp_stream *stream, weft_btl_bulk *bulk, const weft_btl_ticket *ticket)
{
    uint64_t bytes = (uint64_t)weft_cursor_left(&bulk->data);
    enqueue(&stream->fetching, bulk, bulk->data);
    write_frame(stream, (frame){.kind = FETCH, .header = {{ticket->words[0], bytes}}});
}

bool tcp_serve(tcp_stream *stream, uint64_t offer, uint64_t bytes)
{
    weft_btl_bulk *bulk = take_offer(stream->peer, offer);
    if (!bulk)
        return false;
    weft_cursor wanted = bulk->data;
    wanted.end = wanted.position + (int64_t)at_most(weft_cursor_left(&wanted), bytes);
    enqueue(&stream->serving, bulk, wanted);
    if (!stream->awaits_room)
        tcp_write_on(stream);
    return true;
}

static bool is_drained(const tcp_stream *stream)
{
    int unacknowledged = 0;
    ioctl(stream->socket.descriptor, SIOCOUTQ, &unacknowledged);
    return !stream->awaits_room && unacknowledged == 0;
}

/* If we exit with input unread, the kernel resets the connection and stops resending our output. */
bool tcp_stream_flush(tcp_stream *stream)
{
    if (stream->awaits_room)
        return false;
    if (!stream->we_may_end)
        write_frame(stream, (frame){.kind = MAY_END});
    stream->we_may_end = true;
    return is_drained(stream);
}
