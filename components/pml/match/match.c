/* MPI's matching, rendezvous and flow control, over whichever btl reaches each peer. */
#include <limits.h>

#include "queues.h"

static int64_t budget;

static int open_match(weft_pml_limits *limits)
{
    *limits = (weft_pml_limits){.contexts = UINT32_C(1) << (32 - LANE_BITS),
                                .ranks = INT_MAX,
                                .largest_tag = INT_MAX,
                                .wire_version = WIRE_VERSION,
                                .counts_packets = true};
    WEFT_TRY(weft_btls_open(match_deliver));
    WEFT_TRY(credit_open(budget));
    peers_open();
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

static const weft_param params[] = {
    {"budget", WEFT_PARAM_SIZE, "64m", &budget,
     "The most payload that a process holds for messages that came before their receives",
     .most = INT64_C(1) << 40},
    {0}};

static const weft_pml_ops ops = {.open = open_match,
                                 .send = match_send,
                                 .receive = match_receive,
                                 .start_send = match_start_send,
                                 .start_receive = match_start_receive,
                                 .probe = match_probe,
                                 .start_claimed = match_start_claimed,
                                 .cancel = cancel,
                                 .forget = match_forget,
                                 .flushed = pending_is_flushed,
                                 .try_send = match_try_send};

WEFT_COMPONENT(pml, match, .aliases = "ob1", .summary = "Matching by hash, over the btl transports",
               .priority = 50, .params = params, .ops = &ops);
