/* Frames on one connection. Bulk data moves between the socket and the user's memory directly, in
   the order in which it was asked for. */
#ifndef TCP_STREAM_H
#define TCP_STREAM_H

#include "addresses.h"
#include "tcp.h"

enum {
    MOST_PAYLOAD = 64 << 10,
    INBOX_BYTES = 2 * MOST_PAYLOAD,
    SHORT_PAYLOAD = 2 << 10, /* copying this much costs less than a gathering write */
};

typedef struct frame {
    enum { PACKET = 1, PACKET_IN_BURST, FETCH, DATA, MAY_END } kind;
    uint32_t bytes;         /* that follow */
    weft_btl_header header; /* in a FETCH: the offer, and how much of it */
} frame;

/* A bulk's scratch once it is being sent or fetched. Until then, an offer has a table entry there.
 */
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

    /* Short packets in a row, since that poll. See output.c. */
    int burst;
    uint64_t poll_before_burst;
    bool owes_acknowledgement;

    /* What is yet to be written: the rest of a DATA frame, then the backlog. */
    frame data_frame;
    struct iovec run[2];
    buffer backlog;
    char *staging; /* for data that must be packed */

    size_t data_due; /* of the DATA frame that is being read */
    buffer inbox;
};

static inline transfer *transfer_of(weft_btl_bulk *bulk)
{
    _Static_assert(sizeof(transfer) <= sizeof bulk->scratch, "a transfer fits the scratch");
    return (transfer *)bulk->scratch;
}

static inline void enqueue(bulk_queue *queue, weft_btl_bulk *bulk, weft_cursor rest)
{
    *transfer_of(bulk) = (transfer){.rest = rest};
    *(queue->first ? &transfer_of(queue->last)->next : &queue->first) = bulk;
    queue->last = bulk;
}

/* Removes the bulk at that address, if it is there. */
static inline weft_btl_bulk *take(bulk_queue *queue, uint64_t address)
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

static inline void finish_first(bulk_queue *queue, int result)
{
    weft_btl_bulk *bulk = take(queue, (uintptr_t)queue->first);
    bulk->done(bulk, result);
}

static inline size_t at_most(int64_t bytes, size_t limit)
{
    return (size_t)bytes < limit ? (size_t)bytes : limit;
}

static inline size_t held(const buffer *in)
{
    return in->end - in->start;
}

/* The next poll finds the stream at its end. */
void tcp_break_off(tcp_stream *stream, int cause);

/* Frees the stream. `cause` is an errno, or 0 if the peer has closed it. */
void tcp_stream_end(tcp_stream *stream, int cause);

/* Writes until the socket is full or nothing is left. Only inside a poll. */
void tcp_write_on(tcp_stream *stream);

/* Starts to send so many bytes of an offer, and tells whether there is such an offer. */
bool tcp_serve(tcp_stream *stream, uint64_t offer, uint64_t bytes);

#endif
