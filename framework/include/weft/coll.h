/* The coll framework: collective operations. Each call is offered to the components in order of
   priority. One may run it now, plan it as steps for the core's engine, or decline; and it must
   choose on facts that are equal on all ranks. */
#ifndef WEFT_COLL_H
#define WEFT_COLL_H

#include <weft/component.h>
#include <weft/request.h>

enum { weft_coll_version = 1 };

typedef struct weft_span {
    void *buffer;
    int64_t count;
    weft_datatype *type;
} weft_span;

/* One side of a collective: `span` alone, or a block for each member (see weft_block). */
typedef struct weft_blocks {
    weft_span span;
    const struct weft_block_table
        *table; /* the core's; NULL if all blocks have one count and type */
} weft_blocks;

/* The ranks that take part: all of a communicator's, or a subset. A member is an index here. */
typedef struct weft_team {
    weft_comm *comm;
    int rank, size;   /* `rank` is our member index, or WEFT_UNDEFINED */
    const int *ranks; /* NULL where member m is rank first + m * stride */
    int first, stride;
} weft_team;

/* The two-level hierarchy of a team that spans nodes. The leader of a node is its first member. */
typedef struct weft_levels {
    weft_team node, leaders;
    const int *node_of; /* each member's index in `leaders`; NULL if nodes hold consecutive ranks */
} weft_levels;

typedef struct weft_neighbours {
    int source_count, destination_count;
    const int *sources, *destinations; /* may hold WEFT_PROC_NULL */
    bool paired; /* Cartesian: what is sent from block b arrives in block b ^ 1 */
} weft_neighbours;

typedef enum weft_coll_kind {
    WEFT_COLL_BARRIER,
    WEFT_COLL_BCAST, /* both sides are the buffer */
    WEFT_COLL_GATHER,
    WEFT_COLL_SCATTER,
    WEFT_COLL_ALLGATHER,
    WEFT_COLL_ALLTOALL,
    WEFT_COLL_REDUCE,
    WEFT_COLL_ALLREDUCE,
    WEFT_COLL_REDUCE_SCATTER, /* the blocks that are sent follow one another */
    WEFT_COLL_SCAN,
    WEFT_COLL_EXSCAN,
    WEFT_COLL_NEIGHBOR_ALLGATHER,
    WEFT_COLL_NEIGHBOR_ALLTOALL,
    WEFT_COLL_KINDS,
} weft_coll_kind;

/* A call, with checked arguments; it lasts until the operation that was given it returns. A side
   that MPI ignores on this rank must not be read. */
typedef struct weft_collective {
    weft_coll_kind kind;
    int root;
    int tag;       /* the core's */
    bool varying;  /* a v or w variant, or MPI_Reduce_scatter */
    bool in_place; /* the side that was MPI_IN_PLACE now says where that data lies */
    bool failed; /* an earlier stage has failed here, so the receivers of our data must fail too */
    weft_blocks send, receive;
    const weft_op *op;
    const weft_team *team;
    const weft_team *remote;           /* only on an intercommunicator */
    const weft_levels *levels;         /* only on several nodes, of which one has several members */
    const weft_neighbours *neighbours; /* only in a neighbourhood collective */
} weft_collective;

typedef struct weft_plan weft_plan;
typedef int (*weft_planner)(void *state, const weft_collective *call, weft_plan *plan);

/* Each is optional. `run`, `start` and `plan` may decline, without a message. */
typedef struct weft_coll_ops {
    /* Sets up for an intracommunicator that has proved long-lived, before which a component with
       this operation is not asked. Called on all ranks in a blocking collective, so it may use
       <weft/collectives.h>. All ranks succeed, or all decline. */
    int (*attach)(const weft_team *team, const weft_levels *levels, void **state);
    /* Frees `state`, and does not block: other ranks may still be in their last collective. */
    void (*detach)(void *state);
    /* Carries out a blocking call, and may wait in weft_wait. */
    int (*run)(void *state, const weft_collective *call);
    /* Begins a nonblocking call without waiting, and retains what it goes on using. The request
       is from weft_request_new, and becomes the caller's. */
    int (*start)(void *state, const weft_collective *call, weft_request **request);
    /* Adds the steps of a call of any form to the core's plan, without blocking. It adds none if it
       declines. */
    weft_planner plan;
    /* Equal calls always get equal steps from `plan`, so the core may reuse a plan. */
    bool plans_repeat;
} weft_coll_ops;

/* Steps begin in order; a message is finished only after the next wait, or at the plan's end.
   Messages between two ranks match in order. A plan remembers that memory ran out, and fails. */
void weft_plan_send(weft_plan *plan, const weft_team *team, int member, weft_span data);
void weft_plan_receive(weft_plan *plan, const weft_team *team, int member, weft_span data);
void weft_plan_wait(weft_plan *plan);
void weft_plan_copy(weft_plan *plan, weft_span to, weft_span from);
/* result = left op right, with the call's operator. */
void weft_plan_reduce(weft_plan *plan, weft_span result, const void *left, const void *right);
/* A temporary buffer that lasts as long as the plan. It is NULL if memory has run out. */
weft_span weft_plan_scratch(weft_plan *plan, int64_t count, weft_datatype *type);

/* This rank's part in a call on two levels: calls for smaller teams, to be made in order. */
typedef struct weft_stages {
    int count;
    weft_collective stage[3];
    weft_team pair;
} weft_stages;

bool weft_coll_has_stages(const weft_collective *call);

/* Whether weft_coll_stage needs a temporary buffer as long as the send buffer. */
static inline bool weft_stages_need_buffer(const weft_collective *call)
{
    return call->kind == WEFT_COLL_REDUCE && call->levels->node.rank == 0 &&
           call->team->rank != call->root;
}

void weft_coll_stage(const weft_collective *call, void *buffer, weft_stages *stages);

/* Within `run`: plans and executes a part of the call, perhaps for a smaller team. */
int weft_coll_delegate(const weft_collective *part);

/* Within `run`: executes the steps that `planner` adds. It may be called twice if memory is short.
 */
int weft_coll_execute(const weft_collective *call, weft_planner planner, void *state);

/* "barrier", "bcast" and so on. */
const char *weft_coll_name(weft_coll_kind kind);

/* For a condition's `describe`: says that a collective waits for a rank in comm->peers. */
void weft_coll_describe(weft_report *report, const weft_comm *comm, int peer);

/* The error for a block of another length than its receiver said. */
int weft_coll_length_error(weft_coll_kind kind, int sender, int64_t sent, int64_t expected);

/* The index in `leaders` of a member's node leader. */
int weft_levels_node_of(const weft_levels *levels, int member);

weft_span weft_table_block(const weft_blocks *blocks, int member);

/* The bytes of the longest block in a table, all of whose blocks have one datatype. */
int64_t weft_table_longest(const weft_blocks *blocks, int members);

static inline weft_span weft_span_slice(weft_span span, int64_t first, int64_t count)
{
    /* Through integers, since MPI_BOTTOM is a null pointer. */
    uintptr_t address = (uintptr_t)span.buffer + (uintptr_t)first * (uintptr_t)span.type->extent;
    return (weft_span){(void *)address, count, span.type};
}

static inline int64_t weft_span_bytes(weft_span span)
{
    return span.count * span.type->size;
}

static inline weft_cursor weft_span_cursor(weft_span span)
{
    return weft_cursor_of(span.buffer, span.count, span.type);
}

static inline weft_span weft_block(const weft_blocks *blocks, int member)
{
    if (blocks->table)
        return weft_table_block(blocks, member);
    return weft_span_slice(blocks->span, member * blocks->span.count, blocks->span.count);
}

static inline int weft_team_rank_of(const weft_team *team, int member)
{
    return team->ranks ? team->ranks[member] : team->first + member * team->stride;
}

/* So that every component gives the same bits, all use one reduction tree: of `size` operands,
   two or more, this many are reduced on the left, the rest on the right, and then those two. */
static inline int weft_coll_left_size(int size)
{
    int power = 1 << (31 - __builtin_clz((unsigned)size));
    return size - power / 2 < power ? size - power / 2 : power;
}

#endif
