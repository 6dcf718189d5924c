/* Collectives on intercommunicators. In most of them the first rank of each group is its
   leader, and an intracommunicator collective within the group does the rest. */
#include "algorithms.h"

enum { SHORT_BLOCK = 2048 }; /* longer blocks go straight between the root and each member */

static bool is_leader(const weft_collective *call)
{
    return call->team->rank == 0;
}

static void within_group(weft_plan *plan, const weft_collective *call, weft_coll_kind kind,
                         weft_blocks send, weft_span receive)
{
    weft_collective part = {.kind = kind,
                            .varying = send.table != NULL,
                            .send = send,
                            .receive = {receive, NULL},
                            .op = kind == WEFT_COLL_REDUCE ? call->op : NULL,
                            .team = call->team,
                            .levels = call->levels};
    weft_plan_wait(plan);
    plan_call(plan, &part);
}

static void bcast_within(weft_plan *plan, const weft_collective *call, weft_span data)
{
    within_group(plan, call, WEFT_COLL_BCAST, (weft_blocks){data, NULL}, data);
}

/* Gives the leader the reduction of its group's data. */
static weft_span reduce_within(weft_plan *plan, const weft_collective *call, weft_span data)
{
    weft_span result = weft_plan_scratch(plan, is_leader(call) ? data.count : 0, data.type);
    result.count = data.count;
    within_group(plan, call, WEFT_COLL_REDUCE, (weft_blocks){data, NULL}, result);
    return result;
}

static void swap_between_leaders(weft_plan *plan, const weft_collective *call, weft_span out,
                                 weft_span in)
{
    if (is_leader(call)) {
        weft_plan_send(plan, call->remote, 0, out);
        weft_plan_receive(plan, call->remote, 0, in);
    }
}

static bool goes_by_leader(const weft_collective *call, weft_span block)
{
    return !call->varying && weft_span_bytes(block) <= SHORT_BLOCK;
}

/* The first of the packed blocks of a whole group, for which only its leader has a buffer. */
static weft_span leader_blocks(weft_plan *plan, const weft_collective *call, weft_span block)
{
    int64_t bytes = weft_span_bytes(block);
    return weft_span_slice(packed_buffer(plan, is_leader(call) ? bytes * call->team->size : 0), 0,
                           bytes);
}

static void gather_to_root(weft_plan *plan, const weft_collective *call)
{
    if (!goes_by_leader(call, call->send.span)) {
        weft_plan_send(plan, call->remote, call->root, call->send.span);
        return;
    }
    weft_span blocks = leader_blocks(plan, call, call->send.span);
    within_group(plan, call, WEFT_COLL_GATHER, call->send, blocks);
    if (is_leader(call))
        weft_plan_send(plan, call->remote, call->root, run_of(blocks, 0, call->team->size));
}

static void receive_blocks(weft_plan *plan, const weft_collective *call)
{
    weft_span block = call->receive.span;
    if (goes_by_leader(call, block))
        weft_plan_receive(plan, call->remote, 0, run_of(block, 0, call->remote->size));
    else
        receive_from_each(plan, call->remote, blocks_of(&call->receive), -1);
}

static void scatter_from_root(weft_plan *plan, const weft_collective *call)
{
    if (!goes_by_leader(call, call->receive.span)) {
        weft_plan_receive(plan, call->remote, call->root, call->receive.span);
        return;
    }
    weft_span blocks = leader_blocks(plan, call, call->receive.span);
    if (is_leader(call))
        weft_plan_receive(plan, call->remote, call->root, run_of(blocks, 0, call->team->size));
    within_group(plan, call, WEFT_COLL_SCATTER, (weft_blocks){blocks, NULL}, call->receive.span);
}

static void as_root(weft_plan *plan, const weft_collective *call)
{
    if (call->kind == WEFT_COLL_BCAST)
        weft_plan_send(plan, call->remote, 0, call->send.span);
    else if (call->kind == WEFT_COLL_REDUCE)
        weft_plan_receive(plan, call->remote, 0, call->receive.span);
    else if (call->kind == WEFT_COLL_GATHER)
        receive_blocks(plan, call);
    else if (goes_by_leader(call, call->send.span))
        weft_plan_send(plan, call->remote, 0, run_of(call->send.span, 0, call->remote->size));
    else
        send_to_each(plan, call->remote, blocks_of(&call->send), -1);
}

static void barrier(weft_plan *plan, const weft_collective *call)
{
    within_group(plan, call, WEFT_COLL_GATHER, call->send, no_data());
    swap_between_leaders(plan, call, no_data(), no_data());
    bcast_within(plan, call, no_data());
}

static void bcast(weft_plan *plan, const weft_collective *call)
{
    if (is_leader(call))
        weft_plan_receive(plan, call->remote, call->root, call->receive.span);
    bcast_within(plan, call, call->receive.span);
}

/* Only the other group knows the lengths of varying blocks, so its leader collects those. */
static void allgather(weft_plan *plan, const weft_collective *call)
{
    int remote_size = call->remote->size;
    if (!call->varying) {
        weft_span ours = leader_blocks(plan, call, call->send.span);
        weft_span theirs = run_of(call->receive.span, 0, remote_size);
        within_group(plan, call, WEFT_COLL_GATHER, call->send, ours);
        swap_between_leaders(plan, call, run_of(ours, 0, call->team->size), theirs);
        bcast_within(plan, call, theirs);
        return;
    }
    weft_span packed = packed_buffer(plan, bytes_in(&call->receive, 0, remote_size));
    weft_plan_send(plan, call->remote, 0, call->send.span);
    int64_t offset = 0;
    for (int member = 0; is_leader(call) && member < remote_size; member++) {
        int64_t bytes = bytes_in(&call->receive, member, 1);
        weft_plan_receive(plan, call->remote, member, weft_span_slice(packed, offset, bytes));
        offset += bytes;
    }
    bcast_within(plan, call, packed);
    unpack_blocks(plan, &call->receive, 0, remote_size, packed);
}

static void alltoall(weft_plan *plan, const weft_collective *call)
{
    exchange(plan, call, blocks_of(&call->send), blocks_of(&call->receive));
}

static void reduce(weft_plan *plan, const weft_collective *call)
{
    weft_span result = reduce_within(plan, call, call->send.span);
    if (is_leader(call))
        weft_plan_send(plan, call->remote, call->root, result);
}

static void allreduce(weft_plan *plan, const weft_collective *call)
{
    swap_between_leaders(plan, call, reduce_within(plan, call, call->send.span),
                         call->receive.span);
    bcast_within(plan, call, call->receive.span);
}

static void reduce_scatter(weft_plan *plan, const weft_collective *call)
{
    weft_span all = weft_span_slice(call->send.span, 0, items_in(&call->send, 0, call->team->size));
    weft_span ours = reduce_within(plan, call, all);
    weft_span theirs = is_leader(call) ? buffer_like(plan, all) : ours;
    swap_between_leaders(plan, call, ours, theirs);
    weft_blocks results = call->send;
    results.span.buffer = theirs.buffer;
    within_group(plan, call, WEFT_COLL_SCATTER, results, call->receive.span);
}

void plan_intercomm(weft_plan *plan, const weft_collective *call)
{
    static algorithm *const by_kind[WEFT_COLL_KINDS] = {
        [WEFT_COLL_BARRIER] = barrier,
        [WEFT_COLL_BCAST] = bcast,
        [WEFT_COLL_GATHER] = gather_to_root,
        [WEFT_COLL_SCATTER] = scatter_from_root,
        [WEFT_COLL_ALLGATHER] = allgather,
        [WEFT_COLL_ALLTOALL] = alltoall,
        [WEFT_COLL_REDUCE] = reduce,
        [WEFT_COLL_ALLREDUCE] = allreduce,
        [WEFT_COLL_REDUCE_SCATTER] = reduce_scatter,
    };
    if (call->root == WEFT_ROOT)
        as_root(plan, call);
    else if (call->root != WEFT_PROC_NULL)
        by_kind[call->kind](plan, call);
}
