/* A network in which each packet to a peer comes back as a packet from that peer. So the pml plays
   both ends of its own protocols, and the simulation need not know them. */
#include "simulation.h"

#include <sys/queue.h>
#include <weft/btl.h>

typedef struct packet {
    STAILQ_ENTRY(packet) link;
    weft_proc peer;
    weft_btl_header header;
    int64_t bytes;
    char payload[];
} packet;

static STAILQ_HEAD(, packet) in_flight = STAILQ_HEAD_INITIALIZER(in_flight);
static const weft_btl_user *above;

static int open_mirror(const weft_btl_user *user)
{
    above = user;
    return WEFT_SUCCESS;
}

static int connect_link(weft_btl_link *link)
{
    link->eager_limit = 64 << 10;
    return WEFT_SUCCESS;
}

static int send_packet(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    int64_t bytes = weft_cursor_left(payload);
    packet *sent = simulator_memory(sizeof *sent + (size_t)bytes);
    *sent = (packet){.peer = link->peer, .header = *header, .bytes = bytes};
    weft_cursor_pack(payload, sent->payload, bytes);
    STAILQ_INSERT_TAIL(&in_flight, sent, link);
    return WEFT_SUCCESS;
}

static bool poll_mirror(void)
{
    const packet *first = STAILQ_FIRST(&in_flight);
    if (first &&
        above->deliver(first->peer, &first->header, first->payload, (size_t)first->bytes) == 0)
        STAILQ_REMOVE_HEAD(&in_flight, link);
    return first != NULL;
}

WEFT_COMPONENT(btl, mirror, .summary = "Returns each packet to its sender",
               .ops = &(const weft_btl_ops){.open = open_mirror,
                                            .connect = connect_link,
                                            .send = send_packet,
                                            .poll = poll_mirror});
