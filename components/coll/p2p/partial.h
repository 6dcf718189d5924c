/* A rank's partial result in a reduction or a scan, which is combined with those of other ranks. */
#ifndef COLL_P2P_PARTIAL_H
#define COLL_P2P_PARTIAL_H

#include "pieces.h"

typedef struct partial {
    weft_plan *plan;
    const weft_team *team;
    weft_span held;     /* at first what this rank sends, and later `work` */
    weft_span work;     /* where results go; it has no type until it is allocated */
    weft_span incoming; /* likewise */
} partial;

static inline weft_span work_of(partial *sum)
{
    if (!sum->work.type)
        sum->work = buffer_like(sum->plan, sum->held);
    return sum->work;
}

/* Receives a member's partial result for some items, and combines it with ours in rank order.
   No later call takes more items than an earlier one. The caller then sets `held` to `work`. */
static inline void combine_from(partial *sum, int member, int64_t first, int64_t count)
{
    weft_span result = weft_span_slice(work_of(sum), first, count), theirs = result;
    if (sum->held.buffer == sum->work.buffer) {
        if (!sum->incoming.type)
            sum->incoming = buffer_like(sum->plan, result);
        theirs.buffer = sum->incoming.buffer;
    }
    weft_plan_receive(sum->plan, sum->team, member, theirs);
    weft_plan_wait(sum->plan);
    const void *ours = weft_span_slice(sum->held, first, count).buffer;
    if (member < sum->team->rank)
        weft_plan_reduce(sum->plan, result, theirs.buffer, ours);
    else
        weft_plan_reduce(sum->plan, result, ours, theirs.buffer);
}

static inline void combine_all_from(partial *sum, int member)
{
    combine_from(sum, member, 0, sum->held.count);
    sum->held = sum->work;
}

#endif
