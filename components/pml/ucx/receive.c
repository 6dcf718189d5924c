/* Receives and probes. */
#include "ucx.h"

#include <inttypes.h>

operation_list active_receives = TAILQ_HEAD_INITIALIZER(active_receives);

static weft_status status_of(const ucp_tag_recv_info_t *info)
{
    return (weft_status){.source = (int)((info->sender_tag & RANK_MASK) >> RANK_SHIFT),
                         .tag = (int)(info->sender_tag & TAG_MASK),
                         .bytes = (int64_t)info->length};
}

static __attribute__((cold)) int explain_receive(operation *op, ucs_status_t outcome)
{
    weft_status *status = &request_of(op)->status;
    if (outcome == UCS_ERR_CANCELED && op->has_lost_source)
        return weft_peers_check_source(&request_of(op)->transfer);
    if (outcome == UCS_ERR_CANCELED) {
        status->cancelled = true;
        return WEFT_SUCCESS;
    }
    if (outcome != UCS_OK && outcome != UCS_ERR_MESSAGE_TRUNCATED) {
        WEFT_TRY(weft_peers_check_source(&request_of(op)->transfer));
        return weft_error(WEFT_ERR_OTHER, "a receive has failed in UCX: %s",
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
    TAILQ_REMOVE(&active_receives, op, link);
    if (WEFT_LIKELY(outcome == UCS_OK || outcome == UCS_ERR_MESSAGE_TRUNCATED))
        request->status = status_of(info);
    bool is_plain = outcome == UCS_OK && request->status.bytes <= weft_cursor_left(&op->data);
    end_request(request, WEFT_LIKELY(is_plain) ? WEFT_SUCCESS : explain_receive(op, outcome));
}

static void on_received(void *ucx_request, ucs_status_t outcome, const ucp_tag_recv_info_t *info,
                        void *subject)
{
    operation *op = subject;
    op->has_ended = true;
    end_receive(op, outcome, info);
    ucx.ucp_request_free(ucx_request);
}

static void fail_if_source_is_lost(operation *op)
{
    op->has_lost_source = weft_peers_check_source(&request_of(op)->transfer) != WEFT_SUCCESS;
    if (op->has_lost_source)
        ucx.ucp_request_cancel(ucx_worker, op->ucx_request);
}

/* Only data that UCX places by itself moves without a copy, and it then stores none of a message
   that is too long. Below this size the copy is made anyway. */
enum { MIN_IN_PLACE = 4096 + 1 };

static inline __attribute__((always_inline)) void launch_receive(weft_request *request, void *claim)
{
    const weft_transfer *transfer = &request->transfer;
    operation *op = operation_in(request);
    op->data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type);
    op->is_receive = true;
    op->is_claimed = claim != NULL;
    op->has_ended = op->has_lost_source = false;
    TAILQ_INSERT_TAIL(&active_receives, op, link);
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
    void *started = claim ? ucx.ucp_tag_msg_recv_nbx(ucx_worker, buffer, count, claim, &param)
                          : ucx.ucp_tag_recv_nbx(ucx_worker, buffer, count, wanted_tag(transfer),
                                                 wanted_bits(transfer), &param);
    op->ucx_request = started;
    if (WEFT_UNLIKELY(UCS_PTR_IS_ERR(started)))
        end_receive(op, UCS_PTR_STATUS(started), &(ucp_tag_recv_info_t){0});
    else if (WEFT_UNLIKELY(weft_peers.lost_count) && !claim && !op->has_ended)
        fail_if_source_is_lost(op);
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
    weft_request request;
    weft_request_init(&request, &weft_receive_ops);
    request.transfer = *transfer;
    start_receive(&request);
    int result = weft_request_wait(&request);
    *status = request.status;
    return result;
}

int probe(const weft_transfer *pattern, weft_status *status, void **claim)
{
    ucp_tag_recv_info_t info;
    void *found = ucx.ucp_tag_probe_nb(ucx_worker, wanted_tag(pattern), wanted_bits(pattern),
                                       claim != NULL, &info);
    if (!found) {
        WEFT_TRY(weft_peers_check_source(pattern));
        return WEFT_AGAIN;
    }
    *status = status_of(&info);
    if (claim)
        *claim = found;
    return WEFT_SUCCESS;
}

void discard_messages(ucp_tag_t tag, ucp_tag_t bits)
{
    static weft_cursor nowhere;
    ucp_request_param_t param = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE,
                                 .datatype = unpacked_type};
    ucp_tag_recv_info_t info;
    for (void *found; (found = ucx.ucp_tag_probe_nb(ucx_worker, tag, bits, true, &info));) {
        void *started = ucx.ucp_tag_msg_recv_nbx(ucx_worker, &nowhere, 1, found, &param);
        if (UCS_PTR_IS_PTR(started))
            ucx.ucp_request_free(started);
    }
}

void fail_receives(void)
{
    for (operation *op = TAILQ_FIRST(&active_receives), *next; op; op = next) {
        next = TAILQ_NEXT(op, link);
        fail_if_source_is_lost(op);
    }
}

void cancel_receives(void)
{
    for (operation *op = TAILQ_FIRST(&active_receives), *next; op; op = next) {
        next = TAILQ_NEXT(op, link);
        ucx.ucp_request_cancel(ucx_worker, op->ucx_request);
    }
}
