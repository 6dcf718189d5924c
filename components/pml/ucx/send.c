/* Sends. */
#include "ucx.h"

/* Up to this size a copy beats a rendezvous, though UCX's own estimate may say otherwise. */
enum { MAX_COPIED = 16 << 10 };

/* UCX registers no buffer as short as this. */
enum { MAX_UNREGISTERED = 256 };

static int send_result(const tagged_op *op, ucs_status_t status)
{
    return WEFT_LIKELY(status == UCS_OK) ? WEFT_SUCCESS
                                         : weft_ucx_explain(op->to->endpoint, status);
}

static void on_sent(void *request, ucs_status_t status, void *op)
{
    weft_ucx.ucp_request_free(request);
    tagged_end_send(op, send_result(op, status));
}

/* Over verbs, UCX fails a send whose buffer it cannot register, and it cannot register read-only
   memory. Its cache keeps the registration that we try here for the send itself. */
static __attribute__((noinline)) bool must_be_copied(const void *buffer, size_t bytes)
{
    ucp_mem_h memory;
    if (bytes <= MAX_COPIED ||
        weft_ucx_register(&transport, buffer, bytes,
                          UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_REMOTE_READ,
                          &memory) != UCS_OK)
        return true;
    weft_ucx.ucp_mem_unmap(transport.context, memory);
    return false;
}

/* FAST_CMPL has UCX copy up to UCX_RNDV_SEND_NBR_THRESH. That suits a sender that waits anyway:
   both sides then copy at once, where a rendezvous leaves it all to the receiver. */
WEFT_ALWAYS_INLINE int launch_as(tagged_op *op, const weft_transfer *transfer, bool is_blocking)
{
    ucp_request_param_t param;
    param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    param.cb.send = on_sent;
    param.user_data = op;
    void *buffer = weft_cursor_address(&op->data);
    size_t count = (size_t)weft_cursor_left(&op->data);
    if (is_blocking || count <= MAX_COPIED)
        param.op_attr_mask |= UCP_OP_ATTR_FLAG_FAST_CMPL;
    if (WEFT_UNLIKELY(op->data.type) ||
        (count > MAX_UNREGISTERED && transport.uses_verbs && must_be_copied(buffer, count))) {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        param.datatype = packed_type;
        buffer = &op->data;
        count = 1;
    }
    op->handle =
        (transfer->synchronous ? weft_ucx.ucp_tag_send_sync_nbx : weft_ucx.ucp_tag_send_nbx)(
            ((ucx_endpoint *)op->to->endpoint)->handle, buffer, count, op->tag, &param);
    if (!UCS_PTR_IS_PTR(op->handle))
        return send_result(op, UCS_PTR_STATUS(op->handle));
    TAILQ_INSERT_TAIL(&op->to->active, op, link);
    return TAGGED_STARTED;
}

WEFT_ALWAYS_INLINE int launch(tagged_op *op, const weft_transfer *transfer)
{
    return launch_as(op, transfer, false);
}

WEFT_ALWAYS_INLINE int launch_blocking(tagged_op *op, const weft_transfer *transfer)
{
    return launch_as(op, transfer, true);
}

int launch_send(tagged_op *op, const weft_transfer *transfer)
{
    return launch(op, transfer);
}

void start_send(weft_request *request)
{
    int result = tagged_start_send(request, &request->transfer, &format, launch);
    if (result != TAGGED_STARTED)
        tagged_complete(request, result);
}

int try_send(const weft_transfer *transfer)
{
    static const ucp_request_param_t at_once = {.op_attr_mask = UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL};
    weft_peer *peer = weft_peer_find(weft_group_proc(transfer->comm->peers, transfer->peer));
    weft_cursor data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type);
    if (!peer || !tagged_accepts_sends(tagged_peer_of(peer)) || transfer->synchronous ||
        data.type || weft_cursor_left(&data) > MAX_UNREGISTERED)
        return WEFT_AGAIN;
    tagged_peer *to = tagged_peer_of(peer);
    to->has_news = true;
    /* After an error the general way meets it again, and reports it. */
    return weft_ucx.ucp_tag_send_nbx(((ucx_endpoint *)to->endpoint)->handle,
                                     weft_cursor_address(&data), (size_t)weft_cursor_left(&data),
                                     tag_of_send(&format, transfer), &at_once)
               ? WEFT_AGAIN
               : WEFT_SUCCESS;
}

int send_and_wait(const weft_transfer *transfer)
{
    if (try_send(transfer) == WEFT_SUCCESS)
        return WEFT_SUCCESS;
    return tagged_send_and_wait(transfer, &format, launch_blocking);
}
