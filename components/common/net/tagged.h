/* What the pmls share that leave matching to a network library: the tag format, sends that cannot
   start yet, cancellation, lost peers, and the facts that prove a deadlock. */
#ifndef COMMON_NET_TAGGED_H
#define COMMON_NET_TAGGED_H

#include <common/net/endpoint.h>
#include <weft/pml.h>
#include <weft/util.h>

/* From the lowest bit, a tag holds MPI's tag, the sender's rank, the lane and the context id. */
typedef struct tag_format {
    int tag_bits, rank_bits, context_bits;
} tag_format;

enum { TAG_LANE_BITS = 3 };
_Static_assert(WEFT_LANES <= 1 << TAG_LANE_BITS, "a lane fits its field");

#define TAG_FORMAT_64                                                                              \
    {                                                                                              \
        .tag_bits = 24, .rank_bits = 21, .context_bits = 16                                        \
    }

static inline uint64_t tag_mask(const tag_format *format)
{
    return (UINT64_C(1) << format->tag_bits) - 1;
}

static inline uint64_t tag_rank_mask(const tag_format *format)
{
    return ((UINT64_C(1) << format->rank_bits) - 1) << format->tag_bits;
}

static inline int tag_context_shift(const tag_format *format)
{
    return format->tag_bits + format->rank_bits + TAG_LANE_BITS;
}

static inline uint64_t tag_make(const tag_format *format, uint32_t context, uint8_t lane, int rank,
                                int tag)
{
    return ((uint64_t)context << TAG_LANE_BITS | lane) << (format->tag_bits + format->rank_bits) |
           ((uint64_t)rank << format->tag_bits & tag_rank_mask(format)) |
           ((uint64_t)tag & tag_mask(format));
}

static inline uint64_t tag_of_send(const tag_format *format, const weft_transfer *send)
{
    return tag_make(format, weft_comm_peer_context(send->comm, send->peer), send->lane,
                    send->comm->rank, send->tag);
}

static inline uint64_t tag_of_receive(const tag_format *format, const weft_transfer *pattern)
{
    return tag_make(format, pattern->comm->context, pattern->lane, pattern->peer, pattern->tag);
}

/* The bits that a receive's wildcards leave out of matching. */
static inline uint64_t tag_ignored(const tag_format *format, const weft_transfer *pattern)
{
    return (pattern->peer == WEFT_ANY_SOURCE ? tag_rank_mask(format) : 0) |
           (pattern->tag == WEFT_ANY_TAG ? tag_mask(format) : 0);
}

static inline weft_status tag_status(const tag_format *format, uint64_t tag, size_t bytes)
{
    return (weft_status){.source = (int)((tag & tag_rank_mask(format)) >> format->tag_bits),
                         .tag = (int)(tag & tag_mask(format)),
                         .bytes = (int64_t)bytes};
}

/* A request's scratch. */
typedef struct tagged_op {
    weft_cursor data;
    void *handle;                /* the component's; NULL if the library never had the send */
    TAILQ_ENTRY(tagged_op) link; /* among the active or the blocked */
    struct tagged_peer *to;      /* of a send, like the next two */
    uint64_t tag;
    uint32_t ack_id; /* not 0 if the send waits for weft_tagged_acknowledge at its receiver */
    bool is_receive, is_blocked, is_claimed, is_cancelling, has_ended;
    bool has_lost_source; /* so we have cancelled the receive ourselves */
} __attribute__((may_alias)) tagged_op;

typedef TAILQ_HEAD(tagged_op_list, tagged_op) tagged_op_list;

/* What such a pml keeps in the peer table. */
typedef struct tagged_peer {
    net_endpoint *endpoint;
    tagged_op_list active, blocked; /* sends that the library has, and that it does not have yet */
    LIST_ENTRY(tagged_peer) blocked_link;
    bool has_news;     /* a send to it has started or ended since our latest summary */
    uint64_t *summary; /* the tags of its unfinished sends to us */
    size_t summary_count;
} tagged_peer;

/* What `launch` gives if the library now has the send, which is then in op->to->active. */
enum { TAGGED_STARTED = -3 };

typedef struct tagged_ops {
    /* Sends op->data with op->tag. Gives TAGGED_STARTED, WEFT_AGAIN, or the result of the send. */
    int (*launch)(tagged_op *send, const weft_transfer *transfer);
    /* Detaches a send to a peer that is gone from its request. */
    void (*abandon)(tagged_op *send);
    void (*cancel_receive)(tagged_op *receive);
    /* Whether an unexpected message has this tag. */
    bool (*is_unexpected)(uint64_t tag);
    /* Drops the unexpected messages that have this tag, apart from the ignored bits. */
    void (*discard)(uint64_t tag, uint64_t ignored);
    /* Only where sends have an ack_id. It may be called again for a send that has ended. */
    void (*acknowledged)(uint32_t ack_id);
} tagged_ops;

/* A process has one pml. */
extern struct tagged_pml {
    const tagged_ops *ops;
    net_transport *transport;
    tag_format format;
    tagged_op_list receives; /* that have not ended, in the order of their posting */
} weft_tagged;

/* After the transport has opened, with weft_tagged_deliver as its `deliver`. Fills `limits`, apart
   from the wire version. */
void weft_tagged_open(net_transport *transport, const tagged_ops *ops, tag_format format,
                      weft_pml_limits *limits);
weft_btl_deliver weft_tagged_deliver;

/* As in weft_pml_ops and weft_source. */
void weft_tagged_cancel(weft_request *request);
void weft_tagged_forget(uint32_t context);
bool weft_tagged_flushed(void);
bool weft_tagged_settled(void);

static inline tagged_op *tagged_op_in(weft_request *request)
{
    _Static_assert(sizeof(tagged_op) <= sizeof request->scratch, "an operation fits the scratch");
    return (tagged_op *)request->scratch;
}

static inline weft_request *tagged_request(tagged_op *op)
{
    return WEFT_CONTAINER(op, weft_request, scratch);
}

static inline tagged_peer *tagged_peer_of(weft_peer *peer)
{
    _Static_assert(sizeof(tagged_peer) <= WEFT_PEER_PML_BYTES, "it fits the peer table");
    return (tagged_peer *)(peer + 1);
}

static inline void tagged_complete(weft_request *request, int result)
{
    if (WEFT_UNLIKELY(result))
        weft_request_set_error(request, result);
    weft_request_complete(request);
}

static inline bool tagged_accepts_sends(const tagged_peer *to)
{
    return to->endpoint->sent == NET_ACTIVE && TAILQ_EMPTY(&to->blocked);
}

/* Queues a send until the library can take it. Gives TAGGED_STARTED, or an error. */
int weft_tagged_block(tagged_op *send, weft_proc to);

/* Starts request->transfer, of which `transfer` is a copy. `launch` is that of tagged_ops, and is
   given here so that it is inlined. Gives TAGGED_STARTED, or the result of the send. */
WEFT_ALWAYS_INLINE int tagged_start_send(weft_request *request, const weft_transfer *transfer,
                                         const tag_format *format,
                                         int (*launch)(tagged_op *, const weft_transfer *))
{
    weft_proc proc = weft_group_proc(transfer->comm->peers, transfer->peer);
    weft_peer *peer = weft_peer_find(proc);
    tagged_op *op = tagged_op_in(request);
    op->is_receive = op->is_blocked = op->is_cancelling = false;
    op->ack_id = 0;
    op->data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type);
    op->tag = tag_of_send(format, transfer);
    if (WEFT_UNLIKELY(!peer))
        return weft_tagged_block(op, proc);
    tagged_peer *to = op->to = tagged_peer_of(peer);
    if (WEFT_UNLIKELY(!tagged_accepts_sends(to)))
        return weft_tagged_block(op, proc);
    to->has_news = true;
    int result = launch(op, transfer);
    return WEFT_UNLIKELY(result == WEFT_AGAIN) ? weft_tagged_block(op, proc) : result;
}

WEFT_ALWAYS_INLINE int tagged_send_and_wait(const weft_transfer *transfer, const tag_format *format,
                                            int (*launch)(tagged_op *, const weft_transfer *))
{
    weft_request request;
    weft_request_init(&request, &weft_send_ops);
    weft_transfer_copy(&request.transfer, transfer);
    int result = tagged_start_send(&request, transfer, format, launch);
    return result == TAGGED_STARTED ? weft_request_wait(&request) : result;
}

/* Ends a send that `launch` has started. */
static inline void tagged_end_send(tagged_op *op, int result)
{
    TAILQ_REMOVE(&op->to->active, op, link);
    op->to->has_news = true;
    tagged_complete(tagged_request(op), result);
}

static inline tagged_op *tagged_begin_receive(weft_request *request, bool is_claimed)
{
    const weft_transfer *transfer = &request->transfer;
    tagged_op *op = tagged_op_in(request);
    op->data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type);
    op->is_receive = true;
    op->is_claimed = is_claimed;
    op->has_ended = op->has_lost_source = false;
    TAILQ_INSERT_TAIL(&weft_tagged.receives, op, link);
    return op;
}

static inline void tagged_end_receive(tagged_op *op, int result)
{
    TAILQ_REMOVE(&weft_tagged.receives, op, link);
    op->has_ended = true;
    tagged_complete(tagged_request(op), result);
}

static inline int tagged_receive_and_wait(const weft_transfer *transfer, weft_status *status,
                                          void (*start_receive)(weft_request *))
{
    weft_request request;
    weft_request_init(&request, &weft_receive_ops);
    weft_transfer_copy(&request.transfer, transfer);
    start_receive(&request);
    int result = weft_request_wait(&request);
    weft_status_copy(status, &request.status);
    return result;
}

/* Cancels a posted receive whose message may have to come from a lost peer. */
void weft_tagged_check_source(tagged_op *receive);

/* These give the result of a receive that the library has cancelled or truncated. For the second,
   the request's status has the length of the message, if the library tells it. */
int weft_tagged_cancelled(tagged_op *receive);
int weft_tagged_truncated(tagged_op *receive, int64_t stored);

/* Tells a sender that its synchronous send has matched. */
void weft_tagged_acknowledge(weft_proc sender, uint32_t ack_id);

/* Between tagged.c and control.c. */
void weft_tagged_ask_to_discard(const tagged_op *send);
bool weft_tagged_control_is_flushed(void);

#endif
