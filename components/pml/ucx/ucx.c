/* Messages matched by UCX itself. One 64-bit tag holds the context id, the lane, the sender's rank
   and MPI's tag. */
#include <inttypes.h>
#include <support/ucx.h>
#include <weft/pml.h>

enum { TAG_BITS = 24, RANK_BITS = 21, LANE_BITS = 3, CONTEXT_BITS = 16 };
enum { RANK_SHIFT = TAG_BITS, LANE_SHIFT = RANK_SHIFT + RANK_BITS };
enum { CONTEXT_SHIFT = LANE_SHIFT + LANE_BITS };
_Static_assert(WEFT_LANES <= 1 << LANE_BITS && CONTEXT_SHIFT + CONTEXT_BITS == 64, "the tag fits");

static const ucp_tag_t TAG_MASK = (UINT64_C(1) << TAG_BITS) - 1;
static const ucp_tag_t RANK_MASK = ((UINT64_C(1) << RANK_BITS) - 1) << RANK_SHIFT;

/* A request's scratch. */
typedef struct operation {
    weft_cursor data;
    void *ucx_request;
    struct operation *next, **place; /* among the receives that have not ended */
    contact *lost;                   /* for whom we have cancelled it */
    bool is_receive, has_ended;
} __attribute__((may_alias)) operation;

static ucp_datatype_t packed_type, unpacked_type;
static operation *receives;
static bool any_peer_is_lost;
static weft_source source = {.poll = ucx_poll, .arm = ucx_arm};

static operation *operation_in(weft_request *request)
{
    _Static_assert(sizeof(operation) <= sizeof request->scratch, "an operation fits the scratch");
    return (operation *)request->scratch;
}

static weft_request *request_of(operation *op)
{
    return (weft_request *)((char *)op - offsetof(weft_request, scratch));
}

/* UCX's generic datatypes: the buffer is a cursor. */

static void *start_packing(void *unused, const void *cursor, size_t count)
{
    (void)unused, (void)count;
    return (void *)cursor;
}

static void *start_unpacking(void *unused, void *cursor, size_t count)
{
    return start_packing(unused, cursor, count);
}

static size_t packed_bytes(void *cursor)
{
    return (size_t)weft_cursor_left(cursor);
}

/* UCX would copy nothing of a message that is too long, so it is told that any fits. */
static size_t boundless(void *cursor)
{
    (void)cursor;
    return INT64_MAX;
}

/* Seeks, and gives how many of `bytes` there are from that place. */
static int64_t seek(weft_cursor *cursor, size_t offset, size_t bytes)
{
    cursor->position += (int64_t)offset;
    int64_t left = weft_cursor_left(cursor);
    return left < 0 ? 0 : (size_t)left < bytes ? left : (int64_t)bytes;
}

static size_t pack(void *data, size_t offset, void *packed, size_t room)
{
    weft_cursor cursor = *(weft_cursor *)data;
    int64_t bytes = seek(&cursor, offset, room);
    if (bytes > 0)
        weft_cursor_pack(&cursor, packed, bytes);
    return (size_t)bytes;
}

static ucs_status_t unpack(void *data, size_t offset, const void *packed, size_t length)
{
    weft_cursor cursor = *(weft_cursor *)data;
    int64_t bytes = seek(&cursor, offset, length);
    if (bytes > 0)
        weft_cursor_unpack(&cursor, packed, bytes);
    return UCS_OK;
}

static void finish_packing(void *cursor)
{
    (void)cursor;
}

static ucp_tag_t tag_of(uint32_t context, uint8_t lane, int rank, int tag)
{
    return (ucp_tag_t)context << CONTEXT_SHIFT | (ucp_tag_t)lane << LANE_SHIFT |
           ((ucp_tag_t)rank << RANK_SHIFT & RANK_MASK) | ((ucp_tag_t)tag & TAG_MASK);
}

static ucp_tag_t wanted_tag(const weft_transfer *pattern)
{
    return tag_of(pattern->comm->context, pattern->lane, pattern->peer, pattern->tag);
}

static ucp_tag_t wanted_bits(const weft_transfer *pattern)
{
    return ~((pattern->peer == WEFT_ANY_SOURCE ? RANK_MASK : 0) |
             (pattern->tag == WEFT_ANY_TAG ? TAG_MASK : 0));
}

static weft_status status_of(const ucp_tag_recv_info_t *info)
{
    return (weft_status){.source = (int)((info->sender_tag & RANK_MASK) >> RANK_SHIFT),
                         .tag = (int)(info->sender_tag & TAG_MASK),
                         .bytes = (int64_t)info->length};
}

static void end(weft_request *request, int result)
{
    if (WEFT_UNLIKELY(result))
        weft_request_set_error(request, result);
    weft_request_complete(request);
}

static int send_result(const weft_transfer *transfer, ucs_status_t status)
{
    if (WEFT_LIKELY(status == UCS_OK))
        return WEFT_SUCCESS;
    return ucx_explain(weft_group_proc(transfer->comm->peers, transfer->peer), status);
}

static void on_sent(void *ucx_request, ucs_status_t status, void *subject)
{
    weft_request *request = subject;
    ucx.ucp_request_free(ucx_request);
    end(request, send_result(&request->transfer, status));
}

static __attribute__((noinline)) int prepare_peer(weft_proc proc, ucx_peer **peer)
{
    contact *to = contact_of(proc);
    if (!to)
        return weft_out_of_memory();
    *peer = (ucx_peer *)to;
    int result = contact_prepare(to);
    if (result == WEFT_DECLINED && to->heard == GOODBYE)
        return weft_error(WEFT_ERR_PROC_ABORTED, "%s has ended", weft_proc_label(proc));
    /* A peer that we cannot reach cannot answer either, so no receive may wait for it. */
    if (result != WEFT_SUCCESS && result != WEFT_ERR_NO_MEM && !to->is_reached)
        contact_fail(to);
    return result == WEFT_DECLINED ? WEFT_ERR_OTHER : result;
}

/* Up to this size a copy beats a rendezvous, though UCX's own estimate may say otherwise. */
enum { MOST_COPIED = 16 << 10 };

/* Gives WEFT_AGAIN if the request is now UCX's, and else the result of the send. */
static inline __attribute__((always_inline)) int launch_send(const weft_transfer *transfer,
                                                             weft_request *request)
{
    const weft_comm *comm = transfer->comm;
    weft_proc proc = weft_group_proc(comm->peers, transfer->peer);
    ucx_peer *peer = peer_table_find(&contacts, proc);
    if (WEFT_UNLIKELY(!peer || peer->base.contact.said != TALKING))
        WEFT_TRY(prepare_peer(proc, &peer));
    operation *op = operation_in(request);
    op->is_receive = false;
    op->data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type);
    ucp_request_param_t param;
    param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    param.cb.send = on_sent;
    param.user_data = request;
    void *buffer = weft_cursor_address(&op->data);
    size_t count = (size_t)weft_cursor_left(&op->data);
    if (count <= MOST_COPIED)
        param.op_attr_mask |= UCP_OP_ATTR_FLAG_FAST_CMPL;
    if (WEFT_UNLIKELY(op->data.type)) {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        param.datatype = packed_type;
        buffer = &op->data;
        count = 1;
    }
    ucp_tag_t tag = tag_of(weft_comm_peer_context(comm, transfer->peer), transfer->lane, comm->rank,
                           transfer->tag);
    void *started = (transfer->synchronous ? ucx.ucp_tag_send_sync_nbx : ucx.ucp_tag_send_nbx)(
        peer->endpoint, buffer, count, tag, &param);
    return UCS_PTR_IS_PTR(started) ? WEFT_AGAIN : send_result(transfer, UCS_PTR_STATUS(started));
}

static void start_send(weft_request *request)
{
    int result = launch_send(&request->transfer, request);
    if (result != WEFT_AGAIN)
        end(request, result);
}

static int send_and_wait(const weft_transfer *transfer)
{
    weft_request request;
    weft_request_init(&request, &weft_send_ops);
    request.transfer = *transfer;
    int result = launch_send(transfer, &request);
    return result == WEFT_AGAIN ? weft_request_wait(&request) : result;
}

/* The lost peer from whom the message may have to come, if any. */
static contact *lost_sender(const weft_transfer *pattern)
{
    bool any = pattern->peer == WEFT_ANY_SOURCE;
    int last = any ? pattern->comm->peer_count - 1 : pattern->peer;
    for (int rank = any ? 0 : last; rank <= last; rank++) {
        contact *from = peer_table_find(&contacts, weft_group_proc(pattern->comm->peers, rank));
        if (from && from->failure)
            return from;
    }
    return NULL;
}

static __attribute__((cold)) int explain_receive(operation *op, ucs_status_t outcome)
{
    weft_status *status = &request_of(op)->status;
    if (outcome == UCS_ERR_CANCELED && op->lost)
        return contact_failure(op->lost);
    if (outcome == UCS_ERR_CANCELED) {
        status->cancelled = true;
        return WEFT_SUCCESS;
    }
    if (outcome != UCS_OK && outcome != UCS_ERR_MESSAGE_TRUNCATED) {
        contact *lost = lost_sender(&request_of(op)->transfer);
        return lost ? contact_failure(lost)
                    : weft_error(WEFT_ERR_OTHER, "a receive has failed in UCX: %s",
                                 ucx.ucs_status_string(outcome));
    }
    int64_t length = status->bytes, room = weft_cursor_left(&op->data);
    status->bytes = outcome == UCS_OK ? room : 0;
    return weft_error(WEFT_ERR_TRUNCATE,
                      "the message from rank %d with tag %d has %" PRId64
                      " bytes, but the receive has room for %" PRId64,
                      status->source, status->tag, length, room);
}

static void end_receive(operation *op, ucs_status_t outcome, const ucp_tag_recv_info_t *info)
{
    weft_request *request = request_of(op);
    if ((*op->place = op->next))
        op->next->place = op->place;
    if (WEFT_LIKELY(outcome == UCS_OK || outcome == UCS_ERR_MESSAGE_TRUNCATED))
        request->status = status_of(info);
    bool is_plain = outcome == UCS_OK && request->status.bytes <= weft_cursor_left(&op->data);
    end(request, WEFT_LIKELY(is_plain) ? WEFT_SUCCESS : explain_receive(op, outcome));
}

static void on_received(void *ucx_request, ucs_status_t outcome, const ucp_tag_recv_info_t *info,
                        void *subject)
{
    operation *op = subject;
    op->has_ended = true;
    end_receive(op, outcome, info);
    ucx.ucp_request_free(ucx_request);
}

static void fail_if_hopeless(operation *op)
{
    if ((op->lost = lost_sender(&request_of(op)->transfer)))
        ucx.ucp_request_cancel(ucx_worker, op->ucx_request);
}

/* Only data that UCX places by itself moves without a copy, and it then stores none of a message
   that is too long. Below this size the copy is made anyway. */
enum { LEAST_IN_PLACE = 4096 + 1 };

static inline __attribute__((always_inline)) void launch_receive(weft_request *request, void *claim)
{
    const weft_transfer *transfer = &request->transfer;
    operation *op = operation_in(request);
    *op = (operation){.data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type),
                      .next = receives,
                      .place = &receives,
                      .is_receive = true};
    if (receives)
        receives->place = &op->next;
    receives = op;
    /* UCX 1.13 does not describe a message that is received at once, except to a callback. */
    ucp_request_param_t param;
    param.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    param.cb.recv = on_received;
    param.user_data = op;
    void *buffer = weft_cursor_address(&op->data);
    size_t count = (size_t)weft_cursor_left(&op->data);
    if (op->data.type || count < LEAST_IN_PLACE) {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        param.datatype = unpacked_type;
        buffer = &op->data;
        count = 1;
    }
    void *started = claim ? ucx.ucp_tag_msg_recv_nbx(ucx_worker, buffer, count, claim, &param)
                          : ucx.ucp_tag_recv_nbx(ucx_worker, buffer, count, wanted_tag(transfer),
                                                 wanted_bits(transfer), &param);
    op->ucx_request = started;
    if (WEFT_UNLIKELY(UCS_PTR_IS_ERR(started)))
        end_receive(op, UCS_PTR_STATUS(started), &(ucp_tag_recv_info_t){0});
    else if (WEFT_UNLIKELY(any_peer_is_lost) && !claim && !op->has_ended)
        fail_if_hopeless(op);
}

static void start_receive(weft_request *request)
{
    launch_receive(request, NULL);
}

static void start_claimed(weft_request *request, void *claim)
{
    launch_receive(request, claim);
}

static int receive_and_wait(const weft_transfer *transfer, weft_status *status)
{
    weft_request request;
    weft_request_init(&request, &weft_receive_ops);
    request.transfer = *transfer;
    start_receive(&request);
    int result = weft_request_wait(&request);
    *status = request.status;
    return result;
}

static int probe(const weft_transfer *pattern, weft_status *status, void **claim)
{
    ucp_tag_recv_info_t info;
    void *found = ucx.ucp_tag_probe_nb(ucx_worker, wanted_tag(pattern), wanted_bits(pattern),
                                       claim != NULL, &info);
    if (!found) {
        contact *lost = any_peer_is_lost ? lost_sender(pattern) : NULL;
        return lost ? contact_failure(lost) : WEFT_AGAIN;
    }
    *status = status_of(&info);
    if (claim)
        *claim = found;
    return WEFT_SUCCESS;
}

/* UCX cannot take a send back. */
static void cancel(weft_request *request)
{
    operation *op = operation_in(request);
    if (op->is_receive)
        ucx.ucp_request_cancel(ucx_worker, op->ucx_request);
}

static void forget(uint32_t context)
{
    static weft_cursor nowhere;
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE,
                                 .datatype = unpacked_type};
    ucp_tag_recv_info_t info;
    for (void *found; (found = ucx.ucp_tag_probe_nb(ucx_worker, tag_of(context, 0, 0, 0),
                                                    UINT64_MAX << CONTEXT_SHIFT, true, &info));) {
        void *started = ucx.ucp_tag_msg_recv_nbx(ucx_worker, &nowhere, 1, found, &param);
        if (UCS_PTR_IS_PTR(started))
            ucx.ucp_request_free(started);
    }
}

static void on_lost(weft_proc peer)
{
    (void)peer;
    any_peer_is_lost = true;
    for (operation *op = receives, *next; op; op = next) {
        next = op->next;
        fail_if_hopeless(op);
    }
}

static int open_ucx(weft_pml_limits *limits)
{
    static const ucp_generic_dt_ops_t packing = {start_packing, start_unpacking, packed_bytes,
                                                 pack,          unpack,          finish_packing};
    static const ucp_generic_dt_ops_t unpacking = {start_packing, start_unpacking, boundless,
                                                   pack,          unpack,          finish_packing};
    *limits = (weft_pml_limits){.contexts = 1 << CONTEXT_BITS,
                                .ranks = 1 << RANK_BITS,
                                .largest_tag = (int)TAG_MASK,
                                .wire_version = 1};
    WEFT_TRY(ucx_open(UCP_FEATURE_TAG, ~TAG_MASK, on_lost));
    if (ucx.ucp_dt_create_generic(&packing, NULL, &packed_type) != UCS_OK ||
        ucx.ucp_dt_create_generic(&unpacking, NULL, &unpacked_type) != UCS_OK)
        return weft_out_of_memory();
    weft_source_add(&source);
    return WEFT_SUCCESS;
}

static void close_ucx(void)
{
    weft_source_remove(&source);
    ucx_close();
}

static const weft_pml_ops ops = {.open = open_ucx,
                                 .close = close_ucx,
                                 .send = send_and_wait,
                                 .receive = receive_and_wait,
                                 .start_send = start_send,
                                 .start_receive = start_receive,
                                 .probe = probe,
                                 .start_claimed = start_claimed,
                                 .cancel = cancel,
                                 .forget = forget,
                                 .flushed = contacts_flush};

WEFT_COMPONENT(pml, ucx, .summary = "Matching by UCX, over its own transports", .priority = 10,
               .ops = &ops);
