/* Frames on one connection. Bulk data moves between the socket and the user's memory directly, in
   the order in which it was asked for. */
#ifndef TCP_STREAM_H
#define TCP_STREAM_H

#include "addresses.h"
#include "tcp.h"

enum {
    MAX_PAYLOAD = 64 << 10,
    INPUT_BYTES = 2 * MAX_PAYLOAD,
    SHORT_PAYLOAD = 2 << 10, /* copying this much costs less than a gathering write */
};

typedef struct frame {
    enum { PACKET = 1, PACKET_IN_BURST, FETCH, DATA, FINALIZED } kind;
    uint32_t bytes;         /* that follow */
    weft_btl_header header; /* in a FETCH: the offer, and how much of it */
} frame;

/* It lies in a bulk's scratch space while the data moves. Before that, an offer keeps its hash
   table entry there. */
typedef struct __attribute__((may_alias)) transfer {
    STAILQ_ENTRY(transfer) link;
    weft_cursor rest;
} transfer;

typedef STAILQ_HEAD(, transfer) transfer_queue;

typedef struct buffer {
    char *memory;
    size_t start, end, capacity;
} buffer;

struct tcp_stream {
    tcp_handler socket;
    tcp_peer *peer;
    tcp_address address;
    int error;       /* of a write: what has arrived is still read */
    bool is_blocked; /* the socket's buffer is full, so we wait for EPOLLOUT */
    bool was_unresponsive;
    bool sent_finalized, got_finalized; /* FINALIZED was the last frame in that direction */
    transfer_queue serving, fetching;

    /* The number of short packets sent since the poll with that number. See output.c. */
    int burst;
    uint64_t poll_before_burst;
    bool owes_acknowledgement;

    /* What is yet to be written: the rest of a DATA frame, then the backlog. */
    frame data_frame;
    struct iovec data_pieces[2];
    buffer backlog;
    char *staging; /* for data that must be packed */

    size_t data_left; /* of the DATA frame that is being read */
    buffer input;
};

static inline void enqueue(transfer_queue *queue, weft_btl_bulk *bulk, weft_cursor rest)
{
    _Static_assert(sizeof(transfer) <= sizeof bulk->scratch, "a transfer fits the scratch");
    transfer *added = (transfer *)bulk->scratch;
    added->rest = rest;
    STAILQ_INSERT_TAIL(queue, added, link);
}

/* What is left of the oldest transfer, or NULL if the queue is empty. */
static inline weft_cursor *first_cursor(transfer_queue *queue)
{
    return STAILQ_EMPTY(queue) ? NULL : &STAILQ_FIRST(queue)->rest;
}

static inline void finish_first(transfer_queue *queue, int result)
{
    weft_btl_bulk *bulk = WEFT_CONTAINER(STAILQ_FIRST(queue), weft_btl_bulk, scratch);
    STAILQ_REMOVE_HEAD(queue, link);
    bulk->done(bulk, result);
}

static inline size_t buffered(const buffer *in)
{
    return in->end - in->start;
}

/* Shuts the socket down. The next poll then closes the stream with this cause. */
void tcp_stream_fail(tcp_stream *stream, int cause);

/* Frees the stream. `cause` is an errno, or 0 if the peer has closed it. */
void tcp_stream_close(tcp_stream *stream, int cause);

/* Writes until the socket is full or nothing is left. Only inside a poll. */
void tcp_stream_write(tcp_stream *stream);

/* Starts to send the first `bytes` of an offer. Returns false if there is no such offer. */
bool tcp_stream_serve(tcp_stream *stream, uint64_t offer, uint64_t bytes);

#endif
