/* Collectives directly in the memory that a node's ranks share: set-up, and the choice of an
   algorithm. Every choice depends only on facts that are equal on all ranks. */
#include "sm.h"
#include <stdio.h>
#include <stdlib.h>
#include <weft/collectives.h>

/* A reader reduces this much of others' operands faster than a second step would take. */
enum { REDUNDANT_BYTES = 4096 };

static int64_t flat_ranks, max_block, radix;

static const weft_param params[] = {
    {"flat_ranks", WEFT_PARAM_INT, "32", &flat_ranks,
     .help = "Up to this many ranks on a node read each other's data directly; more use a tree"},
    {"longest_block", WEFT_PARAM_SIZE, "32k", &max_block,
     .help = "Longer blocks with one reader each go as messages, except in a blocking allgather or "
             "alltoall of two ranks"},
    {"radix", WEFT_PARAM_INT, "8", &radix, .help = "Subtrees that the tree joins at a time",
     .least = 2, .most = MAX_MEMBERS},
    {0},
};

typedef struct state {
    segment blocking;
    queue nonblocking;
    weft_segment mapping;
    tree *tree;
    const weft_team *node;
    bool spans_jobs;
    int local_ranks[]; /* of all members, and then of all but us */
} state;

static int find_members(state *ours)
{
    const weft_team *node = ours->node;
    for (int member = 0; member < node->size; member++) {
        weft_proc proc = weft_group_proc(node->comm->group, weft_team_rank_of(node, member));
        if (!weft_proc_in_family(proc, &ours->local_ranks[member]))
            return weft_decline("%s shares no memory with this rank", weft_proc_label(proc));
        ours->spans_jobs |= proc >= weft_our_job->size;
        if (member != node->rank)
            ours->local_ranks[node->size + index_among_others(member, node->rank)] =
                ours->local_ranks[member];
    }
    if (node->size > MAX_MEMBERS)
        return weft_decline("a node has more than %d of its ranks", MAX_MEMBERS);
    return WEFT_SUCCESS;
}

static void init_segment(const state *ours, segment *shared, int index)
{
    const weft_team *node = ours->node;
    region *regions = (region *)ours->mapping.memory + index * node->size;
    *shared = (segment){regions,
                        &regions[node->rank],
                        node->rank,
                        node->size,
                        .step = 1,
                        .pair_region = node->rank,
                        .team = node,
                        .local_ranks = ours->local_ranks,
                        .other_ranks = ours->local_ranks + node->size};
}

/* The kernel places a page near the process that touches it first, which would often be a reader
   that polls. Chunks are always written first. Slot 0 carries our locality to the other members. */
static void prepare_region(state *ours)
{
    region *own = ours->blocking.ours;
    if (ours->node->size == 2 && ours->node->rank == 0)
        own->is_crowded = weft_node_is_crowded();
    if (ours->node->size <= flat_ranks)
        return;
    memset(own->slots, 0, sizeof own->slots);
    weft_locality locality = weft_node_locality();
    memcpy(own->slots[0].data, &locality, sizeof locality);
}

/* The first rank of each node makes the memory, and the others attach to it. */
static int share_memory(state *ours, uint64_t *names, int node_count, int our_node)
{
    const weft_team *node = ours->node;
    size_t bytes = 2 * (size_t)node->size * sizeof(region);
    int result = WEFT_SUCCESS;
    if (node->rank == 0) {
        result = (ours->spans_jobs ? weft_family_segment_create
                                   : weft_segment_create)(bytes, node->size, &ours->mapping);
        names[our_node] = ours->mapping.name;
    }
    WEFT_TRY(weft_allreduce(WEFT_IN_PLACE, names, node_count, WEFT_TYPE(UINT64_T), WEFT_OP(BOR),
                            node->comm, NULL));
    if (node->rank != 0 && names[our_node])
        result = weft_segment_attach(names[our_node], bytes, &ours->mapping);
    if (ours->mapping.memory) {
        init_segment(ours, &ours->blocking, 0);
        init_segment(ours, &ours->nonblocking.shared, 1);
        STAILQ_INIT(&ours->nonblocking.calls);
        prepare_region(ours);
    }
    return weft_agree(result == WEFT_SUCCESS ? result : WEFT_DECLINED, node->comm);
}

static int build_tree(state *ours)
{
    const weft_team *node = ours->node;
    if (node->size <= flat_ranks)
        return WEFT_SUCCESS;
    weft_locality *localities = calloc((size_t)node->size, sizeof *localities);
    for (int member = 0; localities && member < node->size; member++)
        memcpy(&localities[member], ours->blocking.regions[member].slots[0].data,
               sizeof *localities);
    if (localities)
        ours->blocking.tree = ours->tree = tree_new(localities, node->size, node->rank, (int)radix);
    free(localities);
    return ours->tree ? WEFT_SUCCESS : weft_decline("memory has run out");
}

static void detach(void *memory)
{
    state *ours = memory;
    if (ours) {
        weft_segment_detach(&ours->mapping);
        free(ours->tree);
    }
    free(ours);
}

static int attach(const weft_team *team, const weft_levels *levels, void **attached)
{
    const weft_team *node = levels ? &levels->node : team;
    int node_count = levels ? levels->leaders.size : 1;
    state *ours = calloc(1, sizeof *ours + 2 * (size_t)node->size * sizeof(int));
    uint64_t *names = calloc((size_t)node_count, sizeof *names);
    if (ours)
        ours->node = node;
    int result = weft_agree(ours && names ? find_members(ours) : weft_decline("memory has run out"),
                            team->comm);
    if (result == WEFT_SUCCESS && ours && names) {
        result = share_memory(ours, names, node_count,
                              levels ? weft_levels_node_of(levels, team->rank) : 0);
        if (result == WEFT_SUCCESS && team->size > flat_ranks)
            result = weft_agree(build_tree(ours), team->comm);
    }
    free(names);
    if (result == WEFT_SUCCESS)
        *attached = ours;
    else
        detach(ours);
    return result;
}

/* With a user's operator the ranks' datatypes may differ, so they could not all choose alike. */
static inline bool can_reduce(const weft_collective *call)
{
    const weft_datatype *type = call->send.span.type;
    return !call->op->user && type->contiguous && type->true_lb == 0 && type->size > 0 &&
           type->size <= MAX_ITEM;
}

typedef enum algorithm { NONE, FLAT, SHARES, VARYING, HIERARCHY } algorithm;

static inline algorithm flat_if(bool suits)
{
    return suits ? FLAT : NONE;
}

/* Whether a cell for each member holds an item of a reduction. */
static inline bool items_fit(const weft_collective *call)
{
    return call->send.span.type->size * call->team->size <= CHUNK;
}

WEFT_ALWAYS_INLINE algorithm choose_reduction(const weft_collective *call)
{
    int size = call->team->size;
    if (!can_reduce(call))
        return NONE;
    if (call->kind == WEFT_COLL_REDUCE_SCATTER)
        return flat_if(items_fit(call) && longest_block(call) <= max_block);
    int64_t bytes = weft_span_bytes(call->send.span);
    if (bytes * (size - 2) <= REDUNDANT_BYTES)
        return FLAT;
    if (call->kind == WEFT_COLL_SCAN || call->kind == WEFT_COLL_EXSCAN)
        return NONE;
    return bytes < (int64_t)MAX_ITEM * size ? FLAT : SHARES;
}

WEFT_ALWAYS_INLINE algorithm choose_in_small_team(const weft_collective *call)
{
    switch (call->kind) {
    case WEFT_COLL_BARRIER:
        return FLAT;
    case WEFT_COLL_BCAST:
        return flat_if(call->team->size > 2 || weft_span_bytes(call->send.span) <= max_block);
    case WEFT_COLL_ALLGATHER:
        return flat_if(call->team->size > 2 || longest_block(call) <= max_block);
    case WEFT_COLL_GATHER:
    case WEFT_COLL_SCATTER:
    case WEFT_COLL_ALLTOALL:
        if (!call->varying)
            return flat_if(longest_block(call) <= max_block);
        return call->in_place && call->kind == WEFT_COLL_ALLTOALL ? NONE : VARYING;
    default:
        return call->op ? choose_reduction(call) : NONE;
    }
}

/* Two ranks that wait for each other's blocks swap chunks (see pair.h), which is faster than
   messages at any length, as long as both are running. */
static inline bool is_swap(const segment *shared, const weft_collective *call)
{
    return shared->size == 2 && !shared->regions[0].is_crowded && !call->varying &&
           (call->kind == WEFT_COLL_ALLGATHER || call->kind == WEFT_COLL_ALLTOALL);
}

/* What the tree does not serve goes as messages, in a logarithmic number of rounds. So does a long
   reduction, in which Rabenseifner's algorithm spreads the arithmetic over all ranks. */
static __attribute__((noinline)) algorithm choose_in_large_team(const weft_collective *call)
{
    switch (call->kind) {
    case WEFT_COLL_BARRIER:
    case WEFT_COLL_BCAST:
        return HIERARCHY;
    case WEFT_COLL_GATHER:
    case WEFT_COLL_ALLGATHER:
        return !call->varying && longest_block(call) <= max_block ? HIERARCHY : NONE;
    case WEFT_COLL_REDUCE:
    case WEFT_COLL_ALLREDUCE:
        return can_reduce(call) && items_fit(call) && weft_span_bytes(call->send.span) <= CHUNK
                   ? HIERARCHY
                   : NONE;
    case WEFT_COLL_ALLTOALL:
        return flat_if(!call->varying && longest_block(call) <= max_block);
    default:
        return NONE;
    }
}

WEFT_ALWAYS_INLINE int run_on_node(segment *shared, const weft_collective *call)
{
    algorithm chosen = shared->tree ? choose_in_large_team(call) : choose_in_small_team(call);
    if (WEFT_LIKELY(chosen == FLAT) || (chosen == NONE && is_swap(shared, call)))
        return flat[call->kind].run(shared, call);
    if (chosen == VARYING)
        return varying_run(shared, call, max_block);
    if (chosen == SHARES)
        return reduce_in_shares(shared, call);
    return chosen == HIERARCHY ? hierarchy_run(shared, call) : WEFT_DECLINED;
}

static __attribute__((noinline)) int run_stage(state *ours, const weft_collective *stage)
{
    bool is_local = stage->team == ours->node && ours->node->size > 1;
    int result = is_local ? run_on_node(&ours->blocking, stage) : WEFT_DECLINED;
    return result == WEFT_DECLINED ? weft_coll_delegate(stage) : result;
}

/* The stages after an error touch no data, and make the ranks that depend on them fail. */
static __attribute__((cold)) int fail_stages(state *ours, weft_stages *stages, int first, int error)
{
    char cause[512];
    snprintf(cause, sizeof cause, "%s", weft_message());
    for (int i = first; i < stages->count; i++) {
        stages->stage[i].failed = true;
        (void)run_stage(ours, &stages->stage[i]);
    }
    return weft_error(error, "%s", cause);
}

static __attribute__((noinline)) int run_in_stages(state *ours, const weft_collective *call)
{
    if (!weft_coll_has_stages(call) || (call->op && !can_reduce(call)))
        return WEFT_DECLINED;
    void *buffer = NULL;
    int result = WEFT_SUCCESS, done = 0;
    if (weft_stages_need_buffer(call) &&
        !(buffer = malloc((size_t)weft_span_bytes(call->send.span) + 1)))
        result = weft_out_of_memory();
    weft_stages stages;
    weft_coll_stage(call, buffer, &stages);
    while (result == WEFT_SUCCESS && done < stages.count)
        result = run_stage(ours, &stages.stage[done++]);
    free(buffer);
    return result == WEFT_SUCCESS ? result : fail_stages(ours, &stages, done, result);
}

static int run(void *memory, const weft_collective *call)
{
    state *ours = memory;
    return call->levels ? run_in_stages(ours, call) : run_on_node(&ours->blocking, call);
}

/* The arrays of a v variant would have to be copied, so those calls are planned instead. */
static int start(void *memory, const weft_collective *call, weft_request **request)
{
    state *ours = memory;
    if (call->levels || ours->tree || call->varying || choose_in_small_team(call) != FLAT)
        return WEFT_DECLINED;
    return nonblocking_start(&ours->nonblocking, call, request);
}

WEFT_COMPONENT(coll, sm, .summary = "Collectives in the memory that a node's ranks share",
               .priority = 50, .params = params,
               .ops = &(const weft_coll_ops){
                   .attach = attach, .detach = detach, .run = run, .start = start});
