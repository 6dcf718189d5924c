/* Messages matched by UCX itself. */
#include "ucx.h"

static bool poll_ucx(void)
{
    return ucx_poll(&transport);
}

static int arm(void)
{
    return weft_ucx_arm(&transport);
}

ucx_transport transport = {.net = {.deliver = weft_tagged_deliver, .poll = poll_ucx},
                           .card_name = "ucx tagged",
                           .features = UCP_FEATURE_TAG,
                           .packet_size = WEFT_BTL_WHOLE};

static weft_source source = {.poll = poll_ucx, .arm = arm, .settled = weft_tagged_settled};
static bool has_abandoned_sends;

/* UCX calls nobody back for a request that has been freed. */
static void abandon(tagged_op *send)
{
    weft_ucx.ucp_request_free(send->handle);
    has_abandoned_sends = true;
}

static int open_ucx(weft_pml_limits *limits)
{
    static const tagged_ops ops = {.launch = launch_send,
                                   .abandon = abandon,
                                   .cancel_receive = cancel_receive,
                                   .is_unexpected = is_unexpected,
                                   .discard = discard};
    transport.tag_sender_mask = ~tag_mask(&format);
    WEFT_TRY(weft_ucx_open(&transport));
    WEFT_TRY(datatypes_open());
    weft_tagged_open(&transport.net, &ops, format, limits);
    limits->wire_version = 3;
    weft_source_add(&source);
    return WEFT_SUCCESS;
}

static void close_ucx(void)
{
    weft_source_remove(&source);
    weft_net_close(&transport.net);
    /* Destroying the worker prints a warning for each request or message that it still holds. */
    if (has_abandoned_sends)
        return;
    for (tagged_op *op = TAILQ_FIRST(&weft_tagged.receives), *next; op; op = next) {
        next = TAILQ_NEXT(op, link);
        cancel_receive(op);
    }
    discard(0, UINT64_MAX);
    weft_ucx_close(&transport);
}

static const weft_pml_ops ops = {.open = open_ucx,
                                 .close = close_ucx,
                                 .send = send_and_wait,
                                 .try_send = try_send,
                                 .receive = receive_and_wait,
                                 .start_send = start_send,
                                 .start_receive = start_receive,
                                 .probe = probe,
                                 .start_claimed = start_claimed,
                                 .cancel = weft_tagged_cancel,
                                 .forget = weft_tagged_forget,
                                 .flushed = weft_tagged_flushed};

WEFT_COMPONENT(pml, ucx, .summary = "Matching by UCX, over its own transports", .priority = 10,
               .ops = &ops);
