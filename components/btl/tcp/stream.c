/* Opens and closes a connection, and detects a host that no longer responds. */
#include "stream.h"

#include <errno.h>
#include <netinet/tcp.h>

enum { CHECKS_PER_TIMEOUT = 8 };

tcp_stream *tcp_latest_stream;

void tcp_stream_fail(tcp_stream *stream, int cause)
{
    stream->error = stream->error ? stream->error : cause;
    shutdown(stream->socket.descriptor, SHUT_RDWR);
}

static void explain_end(const tcp_stream *stream, int cause)
{
    char address[ADDRESS_TEXT_BYTES];
    weft_set_message("lost the TCP connection to %s at %s: %s", weft_proc_label(stream->peer->proc),
                     tcp_address_text(&stream->address, address),
                     cause ? strerror(cause) : "it ended without finalizing MPI");
}

void tcp_stream_close(tcp_stream *stream, int cause)
{
    tcp_peer *peer = stream->peer;
    bool was_closed = cause == 0 || cause == ECONNRESET || cause == EPIPE;
    peer->stream = NULL;
    peer->state = ENDED;
    explain_end(stream, was_closed ? 0 : cause);
    if (!stream->got_finalized || !was_closed)
        tcp_lose(peer);
    else
        weft_peer_exit(peer->proc);
    while (!STAILQ_EMPTY(&stream->fetching)) {
        explain_end(stream, was_closed ? 0 : cause);
        finish_first(&stream->fetching, WEFT_ERR_PROC_ABORTED);
    }
    if (tcp_latest_stream == stream)
        tcp_latest_stream = NULL;
    if (stream->is_blocked)
        weft_async_end();
    tcp_open_sockets--;
    tcp_unwatch_and_close(&stream->socket);
    free(stream->input.memory);
    free(stream->backlog.memory);
    free(stream->staging);
    free(stream);
}

static bool on_stream(tcp_handler *socket, uint32_t events)
{
    tcp_stream *stream = (tcp_stream *)socket;
    if (events & EPOLLOUT)
        tcp_stream_write(stream);
    return (events != EPOLLOUT && tcp_stream_read(stream)) || (events & EPOLLOUT);
}

/* Keep-alive covers only an idle connection, and a busy one would retransmit for a quarter of an
   hour. The peer's kernel acknowledges even while its process is not reading, so a slow peer is
   safe. */
static bool check_liveness(tcp_handler *timer, uint32_t events)
{
    (void)events;
    FOR_EACH_TCP_PEER (peer) {
        tcp_stream *stream = peer->stream;
        struct tcp_info info;
        if (!stream || getsockopt(stream->socket.descriptor, IPPROTO_TCP, TCP_INFO, &info,
                                  &(socklen_t){sizeof info}) != 0)
            continue;
        bool is_unresponsive = (info.tcpi_retransmits > 1 || info.tcpi_probes > 1) &&
                               info.tcpi_last_ack_recv > tcp_params.timeout * 1000;
        if (is_unresponsive && stream->was_unresponsive)
            tcp_stream_fail(stream, ETIMEDOUT);
        stream->was_unresponsive = is_unresponsive;
    }
    tcp_set_timer(timer, tcp_params.timeout * 1000 / CHECKS_PER_TIMEOUT);
    return false;
}

int tcp_stream_open(tcp_peer *peer, int socket)
{
    static tcp_handler liveness_timer = {-1, check_liveness};
    struct sockaddr_storage address = {.ss_family = AF_INET};
    getpeername(socket, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    tcp_stream *stream = malloc(sizeof *stream);
    char *input = malloc(INPUT_BYTES);
    if (stream)
        *stream = (tcp_stream){.socket = {socket, on_stream},
                               .peer = peer,
                               .address = tcp_from_socket_address((struct sockaddr *)&address),
                               .input.memory = input};
    if (!stream || !input || tcp_watch(EPOLL_CTL_ADD, &stream->socket, EPOLLIN) != 0) {
        free(stream);
        free(input);
        return weft_out_of_memory();
    }
    STAILQ_INIT(&stream->serving);
    STAILQ_INIT(&stream->fetching);
    if (liveness_timer.descriptor < 0 && !tcp_is_loopback(&stream->address))
        check_liveness(&liveness_timer, 0);
    char text[ADDRESS_TEXT_BYTES];
    weft_log(&weft_this_component, 1, "connected to %s at %s", weft_proc_label(peer->proc),
             tcp_address_text(&stream->address, text));
    peer->stream = stream;
    peer->state = CONNECTED;
    tcp_open_sockets++;
    return WEFT_SUCCESS;
}
