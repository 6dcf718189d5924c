/* What a connection reads, and what follows from each frame. */
#include "stream.h"

#include <errno.h>
#include <netinet/tcp.h>

bool tcp_delivery_stalled;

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
        return tcp_serve(stream, head->header.words[0], head->header.words[1]);
    if (head->kind == MAY_END)
        return true;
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
        stream->owes_acknowledgement |= head.kind == MAY_END || head.kind == PACKET_IN_BURST;
        if ((head.kind != PACKET && head.kind != PACKET_IN_BURST) || head.bytes > MOST_PAYLOAD) {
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

/* With an even value, the kernel then goes back to acknowledging along with our own data. */
static void acknowledge(tcp_stream *stream)
{
    stream->owes_acknowledgement = false;
    setsockopt(stream->socket.descriptor, IPPROTO_TCP, TCP_QUICKACK, &(int){2}, sizeof(int));
}

bool tcp_read_on(tcp_stream *stream)
{
    size_t held_before = held(&stream->inbox);
    int problem = held_before ? empty_inbox(stream) : 0;
    bool worked = held(&stream->inbox) != held_before;
    if (!problem) {
        ssize_t got = read_some(stream);
        if (got < 0 && errno == EAGAIN)
            return worked;
        if (got <= 0) {
            tcp_stream_end(stream, stream->error || got == 0 ? stream->error : errno);
            return true;
        }
        tcp_latest_stream = stream;
        worked = true;
        problem = empty_inbox(stream);
    }
    if (stream->owes_acknowledgement)
        acknowledge(stream);
    tcp_delivery_stalled |= problem == EAGAIN;
    if (problem == EPROTO)
        tcp_stream_end(stream, problem);
    return worked || problem == EPROTO;
}

bool tcp_retry_deliveries(void)
{
    bool worked = false;
    tcp_delivery_stalled = false;
    FOR_EACH_TCP_PEER (peer)
        worked |= peer->stream && held(&peer->stream->inbox) && tcp_read_on(peer->stream);
    return worked;
}
