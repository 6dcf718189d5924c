/* What the files of coll/sm share. */
#ifndef COLL_SM_SM_H
#define COLL_SM_SM_H

#include "segment.h"
#include <sys/queue.h>

#pragma GCC visibility push(hidden)

enum {
    MAX_ITEM = 64,            /* bytes in one item of a reduction */
    MAX_MEMBERS = CHUNK / 16, /* each needs a cell of a chunk */
};

/* flat.c: every reader reads its writers' slots directly. */

/* How far a nonblocking call has come. */
typedef struct flat_state {
    int64_t done; /* bytes of each block */
    int writers;  /* whom it waits for, once it has posted */
    bool has_posted;
} flat_state;

typedef struct flat_algorithm {
    int (*run)(segment *shared, const weft_collective *call);
    /* Takes the steps that need no waiting. Returns WEFT_AGAIN while some remain. */
    int (*advance)(segment *shared, const weft_collective *call, flat_state *state);
} flat_algorithm;

extern const flat_algorithm flat[WEFT_COLL_KINDS];

/* varying.c: gatherv, scatterv, alltoallv and alltoallw. Longer blocks go as messages. */
int varying_run(segment *shared, const weft_collective *call, int64_t max_block);

/* hierarchy.c: barrier, bcast, gather, allgather, reduce and allreduce along the tree. */
int hierarchy_run(segment *shared, const weft_collective *call);

/* reduce.c. The operator is predefined, and the items have no gaps. */

/* The reduction of `count` consecutive members' operands. */
typedef struct operand {
    const char *data;
    int count;
} operand;

/* For one member's operands. Nothing releases the lock while it is in use. */
extern operand operands[MAX_MEMBERS];

/* Reduces `bytes` of the operands that cover `members` members, from `first` on, and returns the
   next operand. `result` may be one of the operands. */
const operand *reduce_operands(const weft_collective *call, const operand *first, int members,
                               int64_t bytes, char *result);

/* A long reduce or allreduce, as a reduce-scatter and a gather or allgather of each chunk. */
int reduce_in_shares(segment *shared, const weft_collective *call);

/* nonblocking.c: nonblocking calls have a segment of their own, and run on it in order. */

typedef struct queue {
    segment shared;
    STAILQ_HEAD(, pending) calls;
    flat_state state; /* of the first call */
    LIST_ENTRY(queue) link;
} queue;

int nonblocking_start(queue *waiting, const weft_collective *call, weft_request **request);

#pragma GCC visibility pop

/* Of a call with uniform blocks, or one whose varying lengths all ranks know. */
static inline int64_t longest_block(const weft_collective *call)
{
    bool receives = call->kind == WEFT_COLL_SCATTER || call->kind == WEFT_COLL_ALLGATHER;
    const weft_blocks *blocks = receives ? &call->receive : &call->send;
    return call->varying ? weft_table_longest(blocks, call->team->size)
                         : weft_span_bytes(blocks->span);
}

/* A root is never negative. Saying so lets the compiler drop the branches for other sets. */
WEFT_ALWAYS_INLINE int root_of(const weft_collective *call)
{
    return call->root & INT32_MAX;
}

/* Rounds a number of bytes down to whole items of a reduction. */
static inline int64_t whole_items(const weft_collective *call, int64_t bytes)
{
    return call->op ? bytes - bytes % call->send.span.type->size : bytes;
}

#endif
