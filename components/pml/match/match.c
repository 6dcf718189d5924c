/* MPI's matching, rendezvous and flow control, over whichever btl reaches each peer. */
#include <limits.h>

#include "queues.h"

static int64_t budget;

static int open_match(weft_pml_limits *limits)
{
    static const weft_btl_user user = {.deliver = match_deliver, .lost = peer_lose};
    *limits = (weft_pml_limits){.contexts = UINT32_C(1) << (32 - LANE_BITS),
                                .ranks = INT_MAX,
                                .largest_tag = INT_MAX,
                                .wire_version = WIRE_VERSION};
    WEFT_TRY(weft_btl_open_all(&user));
    WEFT_TRY(peers_open(budget));
    return queues_open();
}

static void cancel(weft_request *request)
{
    operation *op = operation_in(request);
    if (weft_request_is_send(request)) {
        send_cancel(op);
    } else if (op->stage == POSTED) {
        posted_remove(op);
        request->status.cancelled = true;
        receive_end(op, WEFT_SUCCESS);
    }
}

static bool flushed(void)
{
    return outbox_is_flushed() && weft_btl_all_flushed();
}

static const weft_param params[] = {
    {"budget", WEFT_PARAM_SIZE, "64m", &budget,
     "The most payload that a process holds for messages that came before their receives",
     .most = INT64_C(1) << 40},
    {0}};

static const weft_pml_ops ops = {.open = open_match,
                                 .close = weft_btl_close_all,
                                 .send = match_send,
                                 .receive = match_receive,
                                 .start_send = match_start_send,
                                 .start_receive = match_start_receive,
                                 .probe = match_probe,
                                 .start_claimed = match_start_claimed,
                                 .cancel = cancel,
                                 .forget = match_forget,
                                 .flushed = flushed,
                                 .try_send = match_try_send};

WEFT_COMPONENT(pml, match, .aliases = "ob1", .summary = "Matching by hash, over the btl transports",
               .priority = 50, .params = params, .ops = &ops);
