/* Collectives as point-to-point messages, on any communicator: the choice of an algorithm. */
#include "algorithms.h"

enum {
    FEW_MEMBERS = 4,       /* up to here, a message to each member is as fast as a tree */
    SHORT_BLOCK = 2 << 10, /* worth copying to save a message */
    TINY_BLOCK = 256,      /* worth sending several times to save a message */
    LONG_DATA = 16 << 10,  /* worth twice the rounds to send it only once */
    LONG_SHARE = 32 << 10, /* worth a message of its own to each member */
    CHAIN_SHARE = 16 << 10 /* fills a pipeline through all members */
};

/* By kind: 0 for "auto", or else the index of the parameter's value. */
static int forced[WEFT_COLL_KINDS];

static algorithm *const named[WEFT_COLL_KINDS][3] = {
    [WEFT_COLL_BCAST] = {bcast_binomial, bcast_scatter_bruck, bcast_scatter_ring},
    [WEFT_COLL_GATHER] = {gather_binomial, gather_direct},
    [WEFT_COLL_SCATTER] = {scatter_binomial, scatter_direct},
    [WEFT_COLL_ALLGATHER] = {allgather_bruck, allgather_ring, allgather_direct},
    [WEFT_COLL_ALLTOALL] = {alltoall_bruck, alltoall_direct},
    [WEFT_COLL_REDUCE] = {reduce_binomial, reduce_rabenseifner, reduce_direct},
    [WEFT_COLL_ALLREDUCE] = {allreduce_recursive_doubling, allreduce_rabenseifner,
                             allreduce_direct},
    [WEFT_COLL_REDUCE_SCATTER] = {reduce_scatter_recursive_halving, reduce_scatter_direct},
    [WEFT_COLL_SCAN] = {scan_recursive_doubling, scan_chain},
    [WEFT_COLL_EXSCAN] = {scan_recursive_doubling, scan_chain},
};

#define ALGORITHMS(name, kind, words)                                                              \
    {                                                                                              \
        name, WEFT_PARAM_CHOICE, "auto", &forced[WEFT_COLL_##kind],                                \
            .help = "The algorithm of " name, .choices = "auto," words                             \
    }

static const weft_param params[] = {
    ALGORITHMS("bcast", BCAST, "tree,halving,ring"),
    ALGORITHMS("gather", GATHER, "tree,direct"),
    ALGORITHMS("scatter", SCATTER, "tree,direct"),
    ALGORITHMS("allgather", ALLGATHER, "doubling,ring,direct"),
    ALGORITHMS("alltoall", ALLTOALL, "doubling,direct"),
    ALGORITHMS("reduce", REDUCE, "tree,halving,direct"),
    ALGORITHMS("allreduce", ALLREDUCE, "doubling,halving,direct"),
    ALGORITHMS("reduce_scatter", REDUCE_SCATTER, "halving,direct"),
    ALGORITHMS("scan", SCAN, "doubling,chain"),
    ALGORITHMS("exscan", EXSCAN, "doubling,chain"),
    {0},
};

static bool gathers_by_tree(const weft_collective *call)
{
    return call->team->size > FEW_MEMBERS && weft_span_bytes(own_block(call)) <= SHORT_BLOCK;
}

static algorithm *choose_bcast(const weft_collective *call)
{
    int size = call->team->size;
    int64_t bytes = weft_span_bytes(call->send.span);
    if (size <= FEW_MEMBERS || bytes < 2 * LONG_SHARE)
        return bcast_binomial;
    return bytes / size < 8 * LONG_SHARE ? bcast_scatter_bruck : bcast_scatter_ring;
}

static algorithm *choose_allgather(const weft_collective *call)
{
    int size = call->team->size;
    if (size <= FEW_MEMBERS)
        return allgather_direct;
    return bytes_in(&call->receive, 0, size) / size < LONG_DATA ? allgather_bruck : allgather_ring;
}

/* The three algorithms are for short data, for long data, and for long shares of each member. */
static algorithm *choose_reduction(const weft_collective *call)
{
    int size = call->team->size;
    int64_t bytes = weft_span_bytes(call->send.span);
    bool halves_evenly = (size & (size - 1)) == 0;
    if (bytes < LONG_DATA * (size == 2 ? 4 : 1) || call->send.span.count < size)
        return named[call->kind][0];
    return named[call->kind][halves_evenly || bytes / size < LONG_SHARE ? 1 : 2];
}

static algorithm *choose(const weft_collective *call)
{
    int size = call->team->size;
    switch (call->kind) {
    case WEFT_COLL_BARRIER:
        return barrier_dissemination;
    case WEFT_COLL_BCAST:
        return choose_bcast(call);
    case WEFT_COLL_GATHER:
        return gathers_by_tree(call) ? gather_binomial : gather_direct;
    case WEFT_COLL_SCATTER:
        return gathers_by_tree(call) ? scatter_binomial : scatter_direct;
    case WEFT_COLL_ALLGATHER:
        return choose_allgather(call);
    case WEFT_COLL_ALLTOALL:
        return size > 2 * FEW_MEMBERS && weft_span_bytes(call->receive.span) <= TINY_BLOCK
                   ? alltoall_bruck
                   : alltoall_direct;
    case WEFT_COLL_REDUCE:
    case WEFT_COLL_ALLREDUCE:
        return choose_reduction(call);
    case WEFT_COLL_REDUCE_SCATTER:
        return size <= FEW_MEMBERS || bytes_in(&call->send, 0, size) / size >= LONG_SHARE
                   ? reduce_scatter_direct
                   : reduce_scatter_recursive_halving;
    default:
        return weft_span_bytes(call->send.span) / size >= CHAIN_SHARE ? scan_chain
                                                                      : scan_recursive_doubling;
    }
}

static void single_member(weft_plan *plan, const weft_collective *call)
{
    if (call->kind != WEFT_COLL_EXSCAN)
        weft_plan_copy(plan, weft_block(&call->receive, 0), weft_block(&call->send, 0));
}

static void in_stages(weft_plan *plan, const weft_collective *call)
{
    void *buffer = weft_stages_need_buffer(call) ? buffer_like(plan, call->send.span).buffer : NULL;
    weft_stages stages;
    weft_coll_stage(call, buffer, &stages);
    for (int i = 0; i < stages.count; i++)
        plan_call(plan, &stages.stage[i]);
}

static algorithm *algorithm_for(const weft_collective *call)
{
    if (call->neighbours)
        return neighbours_direct;
    if (call->remote)
        return plan_intercomm;
    if (call->team->size == 1)
        return single_member;
    if (call->levels && weft_coll_has_stages(call))
        return in_stages;
    /* Only the two ends know the length of these blocks, so nobody else can forward them. */
    if (call->varying && !call->op && call->kind != WEFT_COLL_ALLGATHER)
        return named[call->kind][1];
    return forced[call->kind] ? named[call->kind][forced[call->kind] - 1] : choose(call);
}

void plan_call(weft_plan *plan, const weft_collective *call)
{
    algorithm_for(call)(plan, call);
    weft_plan_wait(plan);
}

static int plan(void *state, const weft_collective *call, weft_plan *steps)
{
    (void)state;
    plan_call(steps, call);
    return WEFT_SUCCESS;
}

WEFT_COMPONENT(coll, p2p, .summary = "Collectives as point-to-point messages", .priority = 10,
               .params = params, .ops = &(const weft_coll_ops){.plan = plan, .plans_repeat = true});
