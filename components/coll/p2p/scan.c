/* Scans. An exclusive one first moves each operand on by a rank, and then scans ranks 1 and up. */
#include "algorithms.h"
#include "partial.h"

enum { MIN_SEGMENT = 16 << 10, MAX_SEGMENT = 256 << 10 };

/* Returns the first member that has a result. */
static int begin(partial *sum, weft_plan *plan, const weft_collective *call)
{
    const weft_team *team = call->team;
    *sum = (partial){plan, team, call->send.span, call->receive.span, {0}};
    if (call->kind == WEFT_COLL_SCAN)
        return 0;
    if (team->rank + 1 < team->size)
        weft_plan_send(plan, team, team->rank + 1, sum->held);
    if (team->rank > 0) {
        sum->held = sum->held.buffer == sum->work.buffer ? buffer_like(plan, sum->work) : sum->work;
        weft_plan_receive(plan, team, team->rank - 1, sum->held);
    }
    weft_plan_wait(plan);
    return 1;
}

void scan_recursive_doubling(weft_plan *plan, const weft_collective *call)
{
    int rank = call->team->rank, size = call->team->size;
    partial sum;
    int first = begin(&sum, plan, call);
    if (rank < first)
        return;
    for (int64_t distance = 1; distance < size - first; distance *= 2) {
        if (rank + distance < size)
            weft_plan_send(plan, call->team, rank + (int)distance, sum.held);
        if (rank - distance >= first)
            combine_all_from(&sum, rank - (int)distance);
    }
    weft_plan_copy(plan, sum.work, sum.held);
}

void scan_chain(weft_plan *plan, const weft_collective *call)
{
    int rank = call->team->rank;
    partial sum;
    int first = begin(&sum, plan, call);
    if (rank < first)
        return;
    /* The last rank waits for one segment to pass through all the others. */
    int64_t segment = weft_min(weft_span_bytes(sum.held) / call->team->size, MAX_SEGMENT);
    segment = weft_max(segment, MIN_SEGMENT);
    int64_t total = sum.held.count, item = sum.held.type->size;
    int64_t segment_items = item > 0 ? (segment + item - 1) / item : total;
    for (int64_t done = 0; done < total; done += segment_items) {
        int64_t count = weft_min(segment_items, total - done);
        weft_span result = weft_span_slice(sum.work, done, count);
        if (rank > first)
            combine_from(&sum, rank - 1, done, count);
        else
            weft_plan_copy(plan, result, weft_span_slice(sum.held, done, count));
        if (rank == first)
            weft_plan_wait(plan);
        if (rank + 1 < call->team->size)
            weft_plan_send(plan, call->team, rank + 1, result);
    }
}
