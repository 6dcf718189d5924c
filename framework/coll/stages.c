/* A collective across nodes, as stages: within each node, among the leaders, and within again. */
#include "coll/dispatch.h"

static weft_collective *add(weft_stages *stages, const weft_collective *call, weft_coll_kind kind,
                            const weft_team *team, int root)
{
    /* A rank outside the team fills in the next entry, but does not count it. */
    weft_collective *stage = &stages->stage[stages->count];
    stages->count += team->rank != WEFT_UNDEFINED;
    *stage = *call;
    stage->kind = kind;
    stage->team = team;
    stage->root = root;
    stage->levels = NULL;
    return stage;
}

static void set_data(weft_collective *stage, weft_span send, weft_span receive)
{
    stage->send = (weft_blocks){send, NULL};
    stage->receive = (weft_blocks){receive, NULL};
    stage->in_place = send.buffer == receive.buffer;
}

static bool is_on_our_node(const weft_collective *call, int member)
{
    return weft_levels_node_of(call->levels, member) ==
           weft_levels_node_of(call->levels, call->team->rank);
}

static void stage_barrier(weft_stages *stages, const weft_collective *call)
{
    add(stages, call, WEFT_COLL_GATHER, &call->levels->node, 0);
    add(stages, call, WEFT_COLL_BARRIER, &call->levels->leaders, 0);
    add(stages, call, WEFT_COLL_BCAST, &call->levels->node, 0);
}

static void stage_bcast(weft_stages *stages, const weft_collective *call)
{
    const weft_levels *levels = call->levels;
    int root = is_on_our_node(call, call->root) ? weft_team_find(&levels->node, call->root) : 0;
    if (root != 0)
        add(stages, call, WEFT_COLL_BCAST, &levels->node, root);
    add(stages, call, WEFT_COLL_BCAST, &levels->leaders, weft_levels_node_of(levels, call->root));
    if (root == 0)
        add(stages, call, WEFT_COLL_BCAST, &levels->node, 0);
}

static void stage_allreduce(weft_stages *stages, const weft_collective *call)
{
    const weft_levels *levels = call->levels;
    weft_span result = call->receive.span;
    add(stages, call, WEFT_COLL_REDUCE, &levels->node, 0);
    set_data(add(stages, call, WEFT_COLL_ALLREDUCE, &levels->leaders, 0), result, result);
    set_data(add(stages, call, WEFT_COLL_BCAST, &levels->node, 0), result, result);
}

static void stage_reduce(weft_stages *stages, const weft_collective *call, void *buffer)
{
    const weft_levels *levels = call->levels;
    int rank = call->team->rank, root = call->root, node = weft_levels_node_of(levels, root);
    weft_span result = call->receive.span;
    if (rank != root)
        result.buffer = buffer;
    set_data(add(stages, call, WEFT_COLL_REDUCE, &levels->node, 0), call->send.span, result);
    set_data(add(stages, call, WEFT_COLL_REDUCE, &levels->leaders, node), result, result);

    int leader = weft_team_rank_of(&levels->leaders, node);
    if (leader != root && (rank == leader || rank == root)) {
        stages->pair = (weft_team){call->team->comm, rank == root, 2, NULL, leader, root - leader};
        set_data(add(stages, call, WEFT_COLL_BCAST, &stages->pair, 0), result, result);
    }
}

static void stage_allgather(weft_stages *stages, const weft_collective *call)
{
    const weft_levels *levels = call->levels;
    weft_span block = call->receive.span;
    weft_span ours = weft_block(&call->receive, levels->node.first);
    add(stages, call, WEFT_COLL_GATHER, &levels->node, 0)->receive.span = ours;
    ours.count = block.count *= levels->node.size;
    weft_collective *among_leaders = add(stages, call, WEFT_COLL_ALLGATHER, &levels->leaders, 0);
    set_data(among_leaders, ours, block);
    among_leaders->in_place = true;
    block.count *= levels->leaders.size;
    set_data(add(stages, call, WEFT_COLL_BCAST, &levels->node, 0), block, block);
}

bool weft_coll_has_stages(const weft_collective *call)
{
    const weft_levels *levels = call->levels;
    if (!levels || call->remote)
        return false;
    switch (call->kind) {
    case WEFT_COLL_BARRIER:
    case WEFT_COLL_BCAST:
        return true;
    case WEFT_COLL_REDUCE:
    case WEFT_COLL_ALLREDUCE:
        return !call->op->user || !levels->node_of; /* ranks may differ on whether it commutes */
    case WEFT_COLL_ALLGATHER: /* where each node holds equally many consecutive ranks */
        return !call->varying && !levels->node_of && !levels->leaders.ranks &&
               levels->leaders.size * levels->leaders.stride == call->team->size;
    default:
        return false;
    }
}

void weft_coll_stage(const weft_collective *call, void *buffer, weft_stages *stages)
{
    stages->count = 0;
    if (call->kind == WEFT_COLL_BARRIER)
        stage_barrier(stages, call);
    else if (call->kind == WEFT_COLL_BCAST)
        stage_bcast(stages, call);
    else if (call->kind == WEFT_COLL_REDUCE)
        stage_reduce(stages, call, buffer);
    else if (call->kind == WEFT_COLL_ALLREDUCE)
        stage_allreduce(stages, call);
    else
        stage_allgather(stages, call);
}
