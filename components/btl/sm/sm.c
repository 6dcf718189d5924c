/* Messages through the memory that the processes of one job on one node share. */
#include "sm.h"

static int64_t eager_limit, max_ring_bytes;

/* Only processes with equal addresses see the same channels. */
static struct {
    uint64_t token, ring_bytes;
} address;

static int open_sm(const weft_btl_user *user)
{
    if (weft_our_job->local_size == 1)
        return weft_decline("no other rank is on this node");
    if (area_open(max_ring_bytes) != WEFT_SUCCESS)
        return WEFT_DECLINED;
    WEFT_TRY(poll_open(user));
    address.token = weft_node_token();
    address.ring_bytes = ring_bytes;
    return weft_card_add("sm", &address, sizeof address);
}

static int connect_sm(weft_btl_link *link)
{
    int local_rank = weft_proc_local_rank(link->peer);
    if (local_rank < 0)
        return weft_decline("it reaches only this job's ranks on this node");
    size_t bytes;
    const void *theirs = weft_card_address(link->peer, "sm", &bytes);
    if (!theirs)
        return weft_decline("%s does not use it", weft_proc_label(link->peer));
    if (bytes != sizeof address || memcmp(theirs, &address, bytes) != 0)
        return weft_decline("%s has other shared memory, or another btl_sm_ring_size",
                            weft_proc_label(link->peer));
    link->state = endpoint_at(local_rank);
    link->eager_limit = eager_limit < ring_bytes / 2 ? eager_limit : ring_bytes / 2;
    link->short_limit = INLINE_BYTES;
    link->whole_limit = (int)weft_min(MIN_PIECE, ring_bytes / 4);
    return WEFT_SUCCESS;
}

static const weft_param params[] = {
    {"eager_limit", WEFT_PARAM_SIZE, "32k", &eager_limit,
     "Longer messages wait for their receive, as do those over half the ring",
     .least = WEFT_BTL_WHOLE},
    {"ring_size", WEFT_PARAM_SIZE, "1m", &max_ring_bytes,
     "The buffer from one rank to another; it shrinks on a node with many ranks", .least = 16 << 10,
     .most = 2 << 20},
    {0}};

static const weft_btl_ops ops = {.open = open_sm,
                                 .connect = connect_sm,
                                 .send = sm_send,
                                 .send_short = sm_send_short,
                                 .poll = sm_poll,
                                 .arm = sm_arm,
                                 .offer = sm_offer,
                                 .fetch = sm_fetch,
                                 .withdraw = sm_withdraw};

WEFT_COMPONENT(btl, sm, .aliases = "vader", .summary = "Shared memory, within a node",
               .priority = 90, .params = params, .ops = &ops);
