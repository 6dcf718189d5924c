/* Sends. One whose peer's card has not arrived waits here, and so do those behind it. */
#include "ucx.h"

/* Up to this size a copy beats a rendezvous, though UCX's own estimate may say otherwise. */
enum { MAX_COPIED = 16 << 10 };

operation_list active_sends = TAILQ_HEAD_INITIALIZER(active_sends);

bool has_abandoned_sends;

static operation_list blocked_sends = TAILQ_HEAD_INITIALIZER(blocked_sends);

static int send_result(const operation *op, ucs_status_t status)
{
    if (WEFT_LIKELY(status == UCS_OK))
        return WEFT_SUCCESS;
    return ucx_explain(contact_proc(&op->to->base.contact), status);
}

static void end_active(operation *op, int result)
{
    ucx.ucp_request_free(op->ucx_request);
    TAILQ_REMOVE(&active_sends, op, link);
    op->to->has_news = true;
    end_request(request_of(op), result);
}

static void on_sent(void *ucx_request, ucs_status_t status, void *op)
{
    (void)ucx_request;
    end_active(op, send_result(op, status));
}

/* Gives WEFT_AGAIN if the request is now UCX's, and else the result of the send. */
static inline __attribute__((always_inline)) int launch(operation *op,
                                                        const weft_transfer *transfer)
{
    const weft_comm *comm = transfer->comm;
    op->data = weft_cursor_of(transfer->buffer, transfer->count, transfer->type);
    ucp_request_param_t param;
    param.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA;
    param.cb.send = on_sent;
    param.user_data = op;
    void *buffer = weft_cursor_address(&op->data);
    size_t count = (size_t)weft_cursor_left(&op->data);
    if (count <= MAX_COPIED)
        param.op_attr_mask |= UCP_OP_ATTR_FLAG_FAST_CMPL;
    if (WEFT_UNLIKELY(op->data.type)) {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        param.datatype = packed_type;
        buffer = &op->data;
        count = 1;
    }
    op->tag = tag_of(weft_comm_peer_context(comm, transfer->peer), transfer->lane, comm->rank,
                     transfer->tag);
    op->to->has_news = true;
    op->ucx_request = (transfer->synchronous ? ucx.ucp_tag_send_sync_nbx : ucx.ucp_tag_send_nbx)(
        op->to->endpoint, buffer, count, op->tag, &param);
    if (!UCS_PTR_IS_PTR(op->ucx_request))
        return send_result(op, UCS_PTR_STATUS(op->ucx_request));
    TAILQ_INSERT_TAIL(&active_sends, op, link);
    return WEFT_AGAIN;
}

/* Launches or ends a blocked send, unless its peer's card has still not arrived. */
static bool unblock(operation *op)
{
    weft_request *request = request_of(op);
    contact *to = &op->to->base.contact;
    int result = contact_prepare(to);
    if (result == WEFT_AGAIN)
        return false;
    TAILQ_REMOVE(&blocked_sends, op, link);
    op->to->blocked_sends--;
    if (result == WEFT_SUCCESS) {
        result = launch(op, &request->transfer);
    } else if (to->peer->state == WEFT_PEER_EXITED) { /* a short message is dropped */
        int64_t bytes = request->transfer.count * request->transfer.type->size;
        bool is_dropped = !request->transfer.synchronous && bytes <= MAX_COPIED;
        result = is_dropped ? WEFT_SUCCESS : weft_peer_check(to->peer);
    } else if (result != WEFT_ERR_NO_MEM) {
        contact_fail(to); /* it cannot answer either, so no receive may wait for it */
    }
    if (result != WEFT_AGAIN)
        end_request(request, result == WEFT_DECLINED ? WEFT_ERR_OTHER : result);
    return true;
}

static bool poll_blocked(void);

/* It is polled only while sends are blocked. The core's lookup of the card keeps us awake. */
static weft_source source = {.poll = poll_blocked};
static bool is_polled;

static bool poll_blocked(void)
{
    bool worked = false;
    for (operation *op = TAILQ_FIRST(&blocked_sends), *next; op; op = next) {
        next = TAILQ_NEXT(op, link);
        const weft_peer *to = op->to->base.contact.peer;
        worked |= (to->card || to->state != WEFT_PEER_ALIVE) && unblock(op);
    }
    is_polled = !TAILQ_EMPTY(&blocked_sends);
    if (!is_polled)
        weft_source_remove(&source);
    return worked;
}

static __attribute__((noinline)) int block(operation *op, weft_proc proc)
{
    weft_peer *peer = weft_peer_get(proc);
    if (!peer)
        return WEFT_ERR_NO_MEM;
    op->to = (ucx_peer *)contact_of(peer);
    op->ucx_request = NULL;
    TAILQ_INSERT_TAIL(&blocked_sends, op, link);
    if ((op->to->blocked_sends++ > 0 || !unblock(op)) && !is_polled) {
        weft_source_add(&source);
        is_polled = true;
    }
    return WEFT_AGAIN;
}

/* Gives WEFT_AGAIN if the request will end by itself, and else the result of the send. */
static inline __attribute__((always_inline)) int start(weft_request *request,
                                                       const weft_transfer *transfer)
{
    weft_proc proc = weft_group_proc(transfer->comm->peers, transfer->peer);
    weft_peer *peer = weft_peer_find(proc);
    operation *op = operation_in(request);
    op->is_receive = op->is_cancelling = false;
    op->to = peer ? (ucx_peer *)contact_of(peer) : NULL;
    if (WEFT_UNLIKELY(!peer || op->to->base.contact.said != TALKING || op->to->blocked_sends))
        return block(op, proc);
    return launch(op, transfer);
}

void start_send(weft_request *request)
{
    int result = start(request, &request->transfer);
    if (result != WEFT_AGAIN)
        end_request(request, result);
}

int send_and_wait(const weft_transfer *transfer)
{
    weft_request request;
    weft_request_init(&request, &weft_send_ops);
    request.transfer = *transfer;
    int result = start(&request, transfer);
    return result == WEFT_AGAIN ? weft_request_wait(&request) : result;
}

/* UCX may never end a send to a process of this node that is gone. Freeing its request is enough.
 */
static void abandon(operation *op)
{
    const weft_peer *to = op->to->base.contact.peer;
    request_of(op)->status.cancelled = op->is_cancelling;
    if (!op->is_cancelling && to->state != WEFT_PEER_LOST)
        return;
    has_abandoned_sends = true;
    end_active(op, op->is_cancelling ? WEFT_SUCCESS : weft_peer_check(to));
}

void fail_sends(const weft_peer *ended)
{
    for (operation *op = TAILQ_FIRST(&active_sends), *next; op; op = next) {
        next = TAILQ_NEXT(op, link);
        if (op->to->base.contact.peer == ended)
            abandon(op);
    }
}

/* UCX cannot take a send back once it has it. */
void cancel_send(operation *op)
{
    bool was_cancelling = op->is_cancelling;
    op->is_cancelling = true;
    if (!op->ucx_request) {
        TAILQ_REMOVE(&blocked_sends, op, link);
        op->to->blocked_sends--;
        request_of(op)->status.cancelled = true;
        end_request(request_of(op), WEFT_SUCCESS);
    } else if (op->to->base.contact.peer->state != WEFT_PEER_ALIVE) {
        abandon(op);
    } else if (!was_cancelling) {
        control_ask_to_discard(op);
    }
}

bool sends_are_flushed(void)
{
    return TAILQ_EMPTY(&blocked_sends) && contacts_flush();
}
