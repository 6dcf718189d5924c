/* Messages through the memory that the processes of one node share. */
#include "sm.h"

static int64_t eager_limit, max_ring_bytes;
static weft_btl_ops ops;

static int open_sm(const weft_btl_user *user)
{
    if (area_open(max_ring_bytes) != WEFT_SUCCESS)
        return WEFT_DECLINED;
    WEFT_TRY(poll_open(user));
    /* A rank that is alone on its node polls nothing until it meets a parent or a child. */
    if (weft_our_job->local_size == 1)
        ops.poll = NULL;
    relatives_open();
    return weft_card_add("sm", &job_ring_bytes, sizeof job_ring_bytes);
}

static int connect_sm(weft_btl_link *link)
{
    int local_rank;
    if (!weft_proc_in_family(link->peer, &local_rank))
        return weft_decline("%s shares no memory with this rank", weft_proc_label(link->peer));
    size_t bytes;
    const uint32_t *theirs = weft_card_address(link->peer, "sm", &bytes);
    if (!theirs || bytes != sizeof *theirs)
        return weft_decline("%s does not use it", weft_proc_label(link->peer));
    endpoint *other;
    if (link->peer >= weft_our_job->size)
        WEFT_TRY(relative_connect(local_rank, &other));
    else if (weft_our_job->local_size == 1)
        return weft_decline("no other rank is on this node");
    else if (*theirs != job_ring_bytes)
        return weft_decline("%s has another btl_sm_ring_size", weft_proc_label(link->peer));
    else
        other = endpoint_at(local_rank);
    link->state = other;
    link->eager_limit = weft_min(eager_limit, other->out.ring_bytes / 2);
    link->short_limit = INLINE_BYTES;
    link->whole_limit = (int)weft_min(MIN_PIECE, longest_piece(other->out.ring_bytes));
    return WEFT_SUCCESS;
}

static const weft_param params[] = {
    {"eager_limit", WEFT_PARAM_SIZE, "128k", &eager_limit,
     "Longer messages wait for their receive, as do those over half the ring",
     .least = WEFT_BTL_WHOLE},
    {"ring_size", WEFT_PARAM_SIZE, "1m", &max_ring_bytes,
     "The buffer from one rank to another; it shrinks on a node with many ranks", .least = 16 << 10,
     .most = 2 << 20},
    {0}};

static weft_btl_ops ops = {.open = open_sm,
                           .connect = connect_sm,
                           .send = sm_send,
                           .send_short = sm_send_short,
                           .poll = sm_poll,
                           .arm = sm_arm,
                           .offer = sm_offer,
                           .fetch = sm_fetch,
                           .withdraw = sm_withdraw,
                           .connects_node_at_once = true};

WEFT_COMPONENT(btl, sm, .aliases = "vader", .summary = "Shared memory, within a node",
               .priority = 90, .params = params, .ops = &ops);
