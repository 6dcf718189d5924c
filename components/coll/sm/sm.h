/* What the files of coll/sm share. */
#ifndef COLL_SM_SM_H
#define COLL_SM_SM_H

#include "board.h"

#pragma GCC visibility push(hidden)

enum {
    CHUNK = 32 << 10,    /* the data in a slot of a blocking call */
    PENDING_CHUNK = 384, /* and of a nonblocking one */
    LARGEST_ITEM = 64,   /* in a reduction */
};

/* Nonblocking calls have a board of their own, on which they take turns. */
typedef struct queue {
    board shared;
    weft_request *first, *last;
    bool posted; /* by the first */
    struct queue *next_busy;
} queue;

/* move.c: `move` is bcast, gather, scatter, allgather and alltoall. */
int barrier(board *shared, const weft_collective *call);
int move(board *shared, const weft_collective *call);
int64_t longest_block(const weft_collective *call);

/* reduce.c: reduce and allreduce. Either each reader reduces everything, or each member a share. */
int reduce_whole(board *shared, const weft_collective *call);
int reduce_in_shares(board *shared, const weft_collective *call);

/* Reduces the whole of a short call's data, which all have posted. */
int reduce_posted(board *shared, const weft_collective *call);

/* pending.c: a short allreduce, or a barrier. */
int start_pending(queue *waiting, const weft_collective *call, weft_request **request);

#pragma GCC visibility pop

static inline int64_t smaller(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

#endif
