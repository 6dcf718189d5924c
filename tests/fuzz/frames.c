/* The frames on a connection of btl/tcp, while one fetch and one offer are open. The input is a row
   of KIND BYTES WORD WORD, and then the number of bytes that really follow. A first WORD of 1
   stands for the offer. When the connection ends, so must the fetch. */
#include <sys/socket.h>
#include <unistd.h>

#include "btl/tcp/tcp.h"
#include "stranger.h"

enum { BULK_BYTES = 3000, MOST_FOLLOWING = 1 << 17 };

static int fetch_result;
static bool was_lost;

static int deliver(weft_proc from, const weft_btl_header *header, const void *payload, size_t bytes)
{
    (void)from, (void)header;
    REQUIRE(!memmem(payload, bytes, "no such bytes", 13)); /* it reads them all */
    return WEFT_SUCCESS;
}

static void note_loss(weft_proc peer)
{
    (void)peer;
    was_lost = true;
}

static void note_fetch(weft_btl_bulk *bulk, int result)
{
    (void)bulk;
    REQUIRE(fetch_result == WEFT_AGAIN);
    fetch_result = result;
}

static void note_offer(weft_btl_bulk *bulk, int result)
{
    (void)result;
    bulk->done = NULL;
}

static void feed(int socket, const tcp_peer *peer, const void *data, size_t bytes)
{
    const weft_btl_ops *ops = weft_this_component.ops;
    for (ssize_t sent; bytes > 0 && peer->stream; ops->poll())
        if ((sent = send(socket, data, bytes, MSG_NOSIGNAL)) > 0) {
            data = (const char *)data + sent;
            bytes -= (size_t)sent;
        }
}

static void feed_frames(int socket, const tcp_peer *peer, char *input, uint64_t offer)
{
    static const char zeros[MOST_FOLLOWING];
    while (has_number(input) && peer->stream) {
        uint64_t frame[4] = {(uint32_t)next_number(&input)};
        frame[0] |= (uint64_t)next_number(&input) << 32;
        frame[1] = (uint64_t)next_number(&input);
        frame[1] = frame[1] == 1 ? offer : frame[1];
        frame[2] = (uint64_t)next_number(&input);
        feed(socket, peer, frame, sizeof frame);
        feed(socket, peer, zeros, (uint64_t)next_number(&input) % MOST_FOLLOWING);
    }
}

static tcp_peer *connect_peer(int socket)
{
    static const weft_btl_user user = {deliver, note_loss};
    static tcp_peer *peer;
    if (!peer) {
        start_once("self");
        tcp_params = (tcp_settings){.if_include = "", .if_exclude = "", .timeout = 3600};
        REQUIRE(((const weft_btl_ops *)weft_this_component.ops)->open(&user) == WEFT_SUCCESS);
    }
    peer = tcp_peer_of(new_stranger());
    REQUIRE(tcp_stream_open(peer, socket) == WEFT_SUCCESS);
    return peer;
}

static bool accepts(char *input, size_t bytes)
{
    (void)bytes;
    const weft_btl_ops *ops = weft_this_component.ops;
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    tcp_peer *peer = connect_peer(ends[1]);
    weft_btl_link link = {.peer = peer->proc, .state = peer};
    weft_btl_bulk offered = {weft_cursor_of_bytes(calloc(1, BULK_BYTES), BULK_BYTES),
                             .done = note_offer};
    weft_btl_bulk fetched = {weft_cursor_of_bytes(calloc(1, BULK_BYTES), BULK_BYTES),
                             .done = note_fetch};
    weft_btl_ticket ticket;
    fetch_result = WEFT_AGAIN;
    was_lost = false;
    REQUIRE(ops->offer(&link, &offered, &ticket) == WEFT_SUCCESS);
    REQUIRE(ops->fetch(&link, &fetched, &ticket) == WEFT_SUCCESS);
    feed_frames(ends[0], peer, input, ticket.words[0]);
    shutdown(ends[0], SHUT_WR);
    while (peer->stream)
        ops->poll();
    REQUIRE(fetch_result != WEFT_AGAIN);
    if (offered.done)
        ops->withdraw(&link, &offered);
    close(ends[0]);
    free(offered.data.base);
    free(fetched.data.base);
    return !was_lost;
}
