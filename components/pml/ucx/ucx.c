/* Messages matched by UCX itself. */
#include "ucx.h"

static weft_source source = {.poll = ucx_poll, .arm = ucx_arm, .settled = control_is_settled};

static void cancel(weft_request *request)
{
    operation *op = operation_in(request);
    if (op->is_receive)
        ucx.ucp_request_cancel(ucx_worker, op->ucx_request);
    else
        cancel_send(op);
}

static void forget(uint32_t context)
{
    discard_messages(tag_of(context, 0, 0, 0), UINT64_MAX << CONTEXT_SHIFT);
}

static void on_ended(weft_peer *peer, void *unused)
{
    (void)unused;
    fail_sends(peer);
    if (peer->state == WEFT_PEER_LOST)
        fail_receives();
}

static void on_watch(weft_peer *peer, void *unused)
{
    (void)unused;
    contact_of(peer)->is_watched = contacts_need_attention = true;
}

static int open_ucx(weft_pml_limits *limits)
{
    static weft_peer_listener listener = {.ended = on_ended, .watch = on_watch};
    *limits = (weft_pml_limits){.contexts = 1 << CONTEXT_BITS,
                                .ranks = 1 << RANK_BITS,
                                .largest_tag = (int)TAG_MASK,
                                .wire_version = 2,
                                .counts_packets = true};
    WEFT_TRY(ucx_open(UCP_FEATURE_TAG, ~TAG_MASK));
    WEFT_TRY(datatypes_open());
    WEFT_TRY(control_open());
    weft_peers_listen(&listener);
    weft_source_add(&source);
    return WEFT_SUCCESS;
}

static void close_ucx(void)
{
    weft_source_remove(&source);
    contacts_close();
    /* Destroying the worker prints a warning for each request or message that it still holds. */
    if (has_abandoned_sends)
        return;
    cancel_receives();
    discard_messages(0, 0);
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
                                 .flushed = sends_are_flushed};

WEFT_COMPONENT(pml, ucx, .summary = "Matching by UCX, over its own transports", .priority = 10,
               .ops = &ops);
