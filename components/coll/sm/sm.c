/* Collectives directly in the memory that a node's ranks share: set-up, and what is served how. */
#include "sm.h"
#include <stdlib.h>
#include <weft/collectives.h>

enum { WHOLE_BYTES = 4096 }; /* that a reader reduces sooner than it would wait for shares */

static int64_t flat_ranks, longest_exchange;

static const weft_param params[] = {
    {"flat_ranks", WEFT_PARAM_INT, "32", &flat_ranks,
     .help = "Up to this many ranks each read all others' data in a barrier or short allreduce"},
    {"longest_block", WEFT_PARAM_SIZE, "32k", &longest_exchange,
     .help = "Longer blocks with one reader each go as messages"},
    {0},
};

typedef struct state {
    board blocking;
    queue nonblocking;
    weft_segment segment;
    const weft_team *node;
    int local_ranks[];
} state;

static size_t segment_bytes(int members)
{
    return (size_t)members * (member_bytes_for(CHUNK) + member_bytes_for(PENDING_CHUNK));
}

static board board_at(const state *ours, char *memory, size_t data_bytes)
{
    return (board){memory,           slot_bytes_for(data_bytes), member_bytes_for(data_bytes),
                   ours->node->rank, ours->node->size,           ours->local_ranks,
                   .step = 1};
}

static int find_members(state *ours)
{
    const weft_team *node = ours->node;
    for (int member = 0; member < node->size; member++) {
        weft_proc proc = weft_group_proc(node->comm->group, weft_team_rank_of(node, member));
        ours->local_ranks[member] = weft_proc_local_rank(proc);
        if (ours->local_ranks[member] < 0)
            return weft_decline("its ranks are each on a node of their own, or in several jobs");
        if (!weft_node_has_joined(ours->local_ranks[member]))
            return weft_decline("%s shares no memory with this rank", weft_proc_label(proc));
    }
    return node->size <= CHUNK ? WEFT_SUCCESS : weft_decline("a node has too many of its ranks");
}

/* The first rank of each node makes the memory, and the others attach to it. */
static int share_memory(state *ours, uint64_t *names, int node_count, int our_node)
{
    const weft_team *node = ours->node;
    size_t bytes = segment_bytes(node->size);
    int result = WEFT_SUCCESS;
    if (node->rank == 0) {
        result = weft_segment_create(bytes, node->size, &ours->segment);
        names[our_node] = ours->segment.name;
    }
    WEFT_TRY(weft_allreduce(WEFT_IN_PLACE, names, node_count, WEFT_TYPE(UINT64_T), WEFT_OP(BOR),
                            node->comm, NULL));
    if (node->rank != 0 && names[our_node])
        result = weft_segment_attach(names[our_node], bytes, &ours->segment);
    return weft_agree(result == WEFT_SUCCESS ? result : WEFT_DECLINED, node->comm);
}

static void detach(void *memory)
{
    state *ours = memory;
    if (ours)
        weft_segment_detach(&ours->segment);
    free(ours);
}

static int attach(const weft_team *team, const weft_levels *levels, void **attached)
{
    const weft_team *node = levels ? &levels->node : team;
    int node_count = levels ? levels->leaders.size : 1;
    state *ours = calloc(1, sizeof *ours + (size_t)node->size * sizeof(int));
    uint64_t *names = calloc((size_t)node_count, sizeof *names);
    if (ours)
        ours->node = node;
    int result = weft_agree(ours && names ? find_members(ours) : weft_decline("memory has run out"),
                            team->comm);
    if (result == WEFT_SUCCESS && ours && names)
        result = share_memory(ours, names, node_count,
                              levels ? weft_levels_node_of(levels, team->rank) : 0);
    free(names);
    if (result != WEFT_SUCCESS || !ours) {
        detach(ours);
        return result;
    }
    char *memory = ours->segment.memory;
    ours->nonblocking.shared = board_at(ours, memory, PENDING_CHUNK);
    memory += (size_t)node->size * member_bytes_for(PENDING_CHUNK);
    ours->blocking = board_at(ours, memory, CHUNK);
    *attached = ours;
    return WEFT_SUCCESS;
}

/* With a user's operator the ranks' datatypes may differ, so no rank could speak for all. */
static bool can_reduce(const weft_collective *call)
{
    const weft_datatype *type = call->send.span.type;
    return !call->op->user && type->contiguous && type->true_lb == 0 && type->size > 0 &&
           type->size <= LARGEST_ITEM;
}

/* Among many ranks, one reads what all have posted, and they read only its answer. */
static int through_first(board *shared, const weft_collective *call)
{
    weft_collective half = *call;
    half.kind = call->op ? WEFT_COLL_REDUCE : WEFT_COLL_GATHER;
    int result = call->op ? reduce_whole(shared, &half) : move(shared, &half);
    half.kind = WEFT_COLL_BCAST;
    half.send = half.receive;
    half.failed = result != WEFT_SUCCESS;
    int second = move(shared, &half);
    return result == WEFT_SUCCESS ? second : result;
}

static int reduce(board *shared, const weft_collective *call)
{
    int64_t bytes = weft_span_bytes(call->send.span);
    if (!can_reduce(call))
        return WEFT_DECLINED;
    if (bytes * (shared->size - 2) > WHOLE_BYTES && bytes >= (int64_t)LARGEST_ITEM * shared->size)
        return reduce_in_shares(shared, call);
    if (call->kind == WEFT_COLL_ALLREDUCE && shared->size > flat_ranks)
        return through_first(shared, call);
    return reduce_whole(shared, call);
}

static int run_on_node(board *shared, const weft_collective *call)
{
    switch (call->kind) {
    case WEFT_COLL_BARRIER:
        return shared->size > flat_ranks ? through_first(shared, call) : barrier(shared, call);
    case WEFT_COLL_REDUCE:
    case WEFT_COLL_ALLREDUCE:
        return reduce(shared, call);
    case WEFT_COLL_BCAST:
    case WEFT_COLL_ALLGATHER:
        return shared->size > 2 || longest_block(call) <= longest_exchange ? move(shared, call)
                                                                           : WEFT_DECLINED;
    case WEFT_COLL_GATHER:
    case WEFT_COLL_SCATTER:
    case WEFT_COLL_ALLTOALL:
        return !call->varying && longest_block(call) <= longest_exchange ? move(shared, call)
                                                                         : WEFT_DECLINED;
    default:
        return WEFT_DECLINED;
    }
}

static int run_in_stages(state *ours, const weft_collective *call)
{
    if (!weft_coll_has_stages(call) || (call->op && !can_reduce(call)))
        return WEFT_DECLINED;
    void *room = NULL;
    if (weft_stages_need_buffer(call) &&
        !(room = malloc((size_t)weft_span_bytes(call->send.span) + 1)))
        return weft_out_of_memory();
    weft_stages stages;
    weft_coll_stage(call, room, &stages);
    int result = WEFT_SUCCESS;
    for (weft_collective *stage = stages.stage; stage < stages.stage + stages.count; stage++) {
        stage->failed = result != WEFT_SUCCESS;
        bool shared = stage->team == ours->node && ours->node->size > 1;
        int outcome = shared ? run_on_node(&ours->blocking, stage) : WEFT_DECLINED;
        if (outcome == WEFT_DECLINED)
            outcome = weft_coll_delegate(stage);
        result = outcome == WEFT_SUCCESS ? result : outcome;
    }
    free(room);
    return result;
}

static int run(void *memory, const weft_collective *call)
{
    state *ours = memory;
    return call->levels ? run_in_stages(ours, call) : run_on_node(&ours->blocking, call);
}

static int start(void *memory, const weft_collective *call, weft_request **request)
{
    state *ours = memory;
    bool suits =
        call->kind == WEFT_COLL_BARRIER || (call->kind == WEFT_COLL_ALLREDUCE && can_reduce(call) &&
                                            weft_span_bytes(call->send.span) <= PENDING_CHUNK);
    if (!suits || call->levels || call->team->size > flat_ranks)
        return WEFT_DECLINED;
    return start_pending(&ours->nonblocking, call, request);
}

WEFT_COMPONENT(coll, sm, .summary = "Collectives in the memory that a node's ranks share",
               .priority = 50, .params = params,
               .ops = &(const weft_coll_ops){
                   .attach = attach, .detach = detach, .run = run, .start = start});
