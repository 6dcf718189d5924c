/* The receiving side of a connection. */
#include "stream.h"

#include <errno.h>
#include <netinet/tcp.h>

bool tcp_delivery_stalled;

static weft_cursor *fetch_target(tcp_stream *stream)
{
    return first_cursor(&stream->fetching);
}

static void count_data(tcp_stream *stream, size_t bytes)
{
    stream->data_left -= bytes;
    if (weft_cursor_left(fetch_target(stream)) == 0)
        finish_first(&stream->fetching, WEFT_SUCCESS);
}

/* Returns whether the frame is valid. */
static bool handle_control_frame(tcp_stream *stream, const frame *head)
{
    if (head->kind == FETCH)
        return tcp_stream_serve(stream, head->header.words[0], head->header.words[1]);
    if (head->kind == FINALIZED)
        return true;
    stream->data_left = head->bytes;
    return head->kind == DATA && fetch_target(stream) &&
           head->bytes <= weft_cursor_left(fetch_target(stream));
}

/* Handles all complete frames in the input buffer. Returns 0, EAGAIN for a refused packet, or
 * EPROTO. */
static int process_input(tcp_stream *stream)
{
    buffer *input = &stream->input;
    while (buffered(input) >= (stream->data_left ? 1 : sizeof(frame))) {
        const char *next = input->memory + input->start;
        if (stream->data_left) {
            size_t bytes = (size_t)weft_min((int64_t)buffered(input), (int64_t)stream->data_left);
            weft_cursor_unpack(fetch_target(stream), next, (int64_t)bytes);
            input->start += bytes;
            count_data(stream, bytes);
            continue;
        }
        frame head;
        memcpy(&head, next, sizeof head);
        stream->got_finalized = head.kind == FINALIZED;
        stream->owes_acknowledgement |= head.kind == FINALIZED || head.kind == PACKET_IN_BURST;
        if ((head.kind != PACKET && head.kind != PACKET_IN_BURST) || head.bytes > MAX_PAYLOAD) {
            if (!handle_control_frame(stream, &head))
                return EPROTO;
            input->start += sizeof head;
        } else if (buffered(input) < sizeof head + head.bytes) {
            break;
        } else if (tcp_user->deliver(stream->peer->proc, &head.header, next + sizeof head,
                                     head.bytes) == WEFT_AGAIN) {
            return EAGAIN;
        } else {
            input->start += sizeof head + head.bytes;
        }
    }
    if (buffered(input) == 0 || input->start > INPUT_BYTES - MAX_PAYLOAD - sizeof(frame)) {
        memmove(input->memory, input->memory + input->start, buffered(input));
        input->end = buffered(input);
        input->start = 0;
    }
    return 0;
}

/* One read: into the user's memory as far as a DATA frame goes, and then into the input buffer. */
static ssize_t read_some(tcp_stream *stream)
{
    buffer *input = &stream->input;
    struct iovec pieces[2] = {{0}, {input->memory + input->end, INPUT_BYTES - input->end}};
    weft_cursor *target = fetch_target(stream);
    if (target && !target->type && buffered(input) < sizeof(frame)) {
        pieces[0] = (struct iovec){weft_cursor_address(target), stream->data_left};
        pieces[1].iov_len = SHORT_PAYLOAD; /* what follows may be bulk data */
    }
    int socket = stream->socket.descriptor;
    ssize_t got = pieces[0].iov_len
                      ? recvmsg(socket, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = 2}, 0)
                      : recv(socket, pieces[1].iov_base, pieces[1].iov_len, 0);
    if (got <= 0)
        return got;
    size_t in_place = (size_t)weft_min(got, (int64_t)pieces[0].iov_len);
    input->end += (size_t)got - in_place;
    if (in_place) {
        target->position += (int64_t)in_place;
        count_data(stream, in_place);
    }
    return got;
}

/* Sends the ACK now. An even value makes the kernel return to delayed ACKs afterwards. */
static void acknowledge(tcp_stream *stream)
{
    stream->owes_acknowledgement = false;
    tcp_set_option(stream->socket.descriptor, IPPROTO_TCP, TCP_QUICKACK, 2);
}

bool tcp_stream_read(tcp_stream *stream)
{
    size_t buffered_before = buffered(&stream->input);
    int problem = buffered_before ? process_input(stream) : 0;
    bool worked = buffered(&stream->input) != buffered_before;
    if (!problem) {
        ssize_t got = read_some(stream);
        if (got < 0 && errno == EAGAIN)
            return worked;
        if (got <= 0) {
            tcp_stream_close(stream, stream->error || got == 0 ? stream->error : errno);
            return true;
        }
        tcp_latest_stream = stream;
        worked = true;
        problem = process_input(stream);
    }
    if (stream->owes_acknowledgement)
        acknowledge(stream);
    tcp_delivery_stalled |= problem == EAGAIN;
    if (problem == EPROTO)
        tcp_stream_close(stream, problem);
    return worked || problem == EPROTO;
}

bool tcp_retry_deliveries(void)
{
    bool worked = false;
    tcp_delivery_stalled = false;
    FOR_EACH_TCP_PEER (peer)
        worked |= peer->stream && buffered(&peer->stream->input) && tcp_stream_read(peer->stream);
    return worked;
}
