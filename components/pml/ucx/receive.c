/* Receives and probes. */
#include "ucx.h"

static __attribute__((cold)) int explain_receive(tagged_op *op, ucs_status_t outcome)
{
    if (outcome == UCS_ERR_CANCELED)
        return weft_tagged_cancelled(op);
    if (outcome == UCS_OK || outcome == UCS_ERR_MESSAGE_TRUNCATED)
        return weft_tagged_truncated(op, outcome == UCS_OK ? weft_cursor_left(&op->data) : 0);
    WEFT_TRY(weft_peers_check_source(&tagged_request(op)->transfer));
    return weft_error(WEFT_ERR_OTHER, "a receive has failed in UCX: %s",
                      weft_ucx.ucs_status_string(outcome));
}

static void on_received(void *request, ucs_status_t outcome, const ucp_tag_recv_info_t *info,
                        void *subject)
{
    tagged_op *op = subject;
    weft_status *status = &tagged_request(op)->status;
    if (WEFT_LIKELY(outcome == UCS_OK || outcome == UCS_ERR_MESSAGE_TRUNCATED))
        *status = tag_status(&format, info->sender_tag, info->length);
    bool is_plain = outcome == UCS_OK && status->bytes <= weft_cursor_left(&op->data);
    tagged_end_receive(op, WEFT_LIKELY(is_plain) ? WEFT_SUCCESS : explain_receive(op, outcome));
    weft_ucx.ucp_request_free(request);
}

/* Only data that UCX places by itself moves without a copy, and it then stores none of a message
   that is too long. Below this size the copy is made anyway. */
enum { MIN_IN_PLACE = 4096 + 1 };

WEFT_ALWAYS_INLINE void launch_receive(weft_request *request, void *claim)
{
    const weft_transfer *transfer = &request->transfer;
    tagged_op *op = tagged_begin_receive(request, claim != NULL);
    /* UCX 1.13 does not describe a message that is received at once, except to a callback. */
    ucp_request_param_t param;
    param.op_attr_mask =
        UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FLAG_NO_IMM_CMPL;
    param.cb.recv = on_received;
    param.user_data = op;
    void *buffer = weft_cursor_address(&op->data);
    size_t count = (size_t)weft_cursor_left(&op->data);
    if (op->data.type || count < MIN_IN_PLACE) {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        param.datatype = unpacked_type;
        buffer = &op->data;
        count = 1;
    }
    op->handle = claim
                     ? weft_ucx.ucp_tag_msg_recv_nbx(transport.worker, buffer, count, claim, &param)
                     : weft_ucx.ucp_tag_recv_nbx(transport.worker, buffer, count,
                                                 tag_of_receive(&format, transfer),
                                                 ~tag_ignored(&format, transfer), &param);
    if (WEFT_UNLIKELY(UCS_PTR_IS_ERR(op->handle)))
        tagged_end_receive(op, explain_receive(op, UCS_PTR_STATUS(op->handle)));
    else if (WEFT_UNLIKELY(weft_peers.lost_count) && !claim && !op->has_ended)
        weft_tagged_check_source(op);
}

void start_receive(weft_request *request)
{
    launch_receive(request, NULL);
}

void start_claimed(weft_request *request, void *claim)
{
    launch_receive(request, claim);
}

int receive_and_wait(const weft_transfer *transfer, weft_status *status)
{
    return tagged_receive_and_wait(transfer, status, start_receive);
}

void cancel_receive(tagged_op *op)
{
    weft_ucx.ucp_request_cancel(transport.worker, op->handle);
}

int probe(const weft_transfer *pattern, weft_status *status, void **claim)
{
    ucp_tag_recv_info_t info;
    void *found = weft_ucx.ucp_tag_probe_nb(transport.worker, tag_of_receive(&format, pattern),
                                            ~tag_ignored(&format, pattern), claim != NULL, &info);
    if (!found) {
        WEFT_TRY(weft_peers_check_source(pattern));
        return WEFT_AGAIN;
    }
    *status = tag_status(&format, info.sender_tag, info.length);
    if (claim)
        *claim = found;
    return WEFT_SUCCESS;
}

bool is_unexpected(uint64_t tag)
{
    return weft_ucx.ucp_tag_probe_nb(transport.worker, tag, UINT64_MAX, false,
                                     &(ucp_tag_recv_info_t){0});
}

void discard(uint64_t tag, uint64_t ignored)
{
    static weft_cursor nowhere;
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE,
                                 .datatype = unpacked_type};
    ucp_tag_recv_info_t info;
    for (void *found;
         (found = weft_ucx.ucp_tag_probe_nb(transport.worker, tag, ~ignored, true, &info));) {
        void *started = weft_ucx.ucp_tag_msg_recv_nbx(transport.worker, &nowhere, 1, found, &param);
        if (UCS_PTR_IS_PTR(started))
            weft_ucx.ucp_request_free(started);
    }
}
