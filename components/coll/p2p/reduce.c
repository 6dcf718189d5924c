/* Reduce, allreduce and reduce-scatter. Every algorithm keeps the ranks in order and groups them
   as weft_coll_left_size says, so all give the same bits, with any operator. */
#include "algorithms.h"
#include "partial.h"

/* A team folded to a power of two of virtual ranks. The first `pairs` of them are two members each.
 */
typedef struct folding {
    partial sum;
    const weft_collective *call;
    int vranks, pairs;
    int vrank; /* ours, or -1 if our partner acts for the pair */
    int root;  /* acts for its pair; in other pairs the first member does */
} folding;

/* `count` virtual ranks from `first` on, and their items. */
typedef struct range {
    int first, count;
    int64_t first_item, items;
} range;

static int vrank_of(const folding *fold, int member)
{
    return member < 2 * fold->pairs ? member / 2 : member - fold->pairs;
}

static int first_member(const folding *fold, int vrank)
{
    return vrank + (int)weft_min(vrank, fold->pairs);
}

static int acting_member(const folding *fold, int vrank)
{
    return vrank_of(fold, fold->root) == vrank ? fold->root : first_member(fold, vrank);
}

static bool has_partner(const folding *fold)
{
    return fold->sum.team->rank < 2 * fold->pairs;
}

/* `result` has no type where this rank has no buffer for all the items. */
static void fold_team(folding *fold, weft_plan *plan, const weft_collective *call, weft_span data,
                      weft_span result)
{
    const weft_team *team = call->team;
    int vranks = 1 << (31 - __builtin_clz((unsigned)team->size));
    *fold = (folding){
        {plan, team, data, result, {0}}, call, vranks, team->size - vranks, 0, call->root};
    fold->vrank = vrank_of(fold, team->rank);
    if (acting_member(fold, fold->vrank) != team->rank) {
        weft_plan_send(plan, team, team->rank ^ 1, data);
        weft_plan_wait(plan);
        fold->vrank = -1;
    } else if (has_partner(fold)) {
        combine_all_from(&fold->sum, team->rank ^ 1);
    }
}

static void unfold(folding *fold)
{
    partial *sum = &fold->sum;
    if (fold->vrank < 0)
        weft_plan_receive(sum->plan, sum->team, sum->team->rank ^ 1, sum->work);
    else if (has_partner(fold))
        weft_plan_send(sum->plan, sum->team, sum->team->rank ^ 1, sum->work);
}

static weft_span result_at_root(const weft_collective *call)
{
    return call->team->rank == call->root ? call->receive.span : (weft_span){0};
}

/* Whether we send towards the root in the round for `bit`. */
static bool sends_to_root(const folding *fold, int bit)
{
    return (fold->vrank ^ vrank_of(fold, fold->root)) & bit;
}

void reduce_binomial(weft_plan *plan, const weft_collective *call)
{
    folding fold;
    fold_team(&fold, plan, call, call->send.span, result_at_root(call));
    for (int bit = 1; fold.vrank >= 0 && bit < fold.vranks; bit *= 2) {
        int partner = acting_member(&fold, fold.vrank ^ bit);
        if (sends_to_root(&fold, bit)) {
            weft_plan_send(plan, call->team, partner, fold.sum.held);
            return;
        }
        combine_all_from(&fold.sum, partner);
    }
}

void allreduce_recursive_doubling(weft_plan *plan, const weft_collective *call)
{
    folding fold;
    fold_team(&fold, plan, call, call->send.span, call->receive.span);
    for (int bit = 1; fold.vrank >= 0 && bit < fold.vranks; bit *= 2) {
        int partner = acting_member(&fold, fold.vrank ^ bit);
        weft_plan_send(plan, call->team, partner, fold.sum.held);
        combine_all_from(&fold.sum, partner);
    }
    unfold(&fold);
}

static int64_t items_before(const folding *fold, int vrank)
{
    if (fold->call->kind == WEFT_COLL_REDUCE_SCATTER)
        return items_in(&fold->call->send, 0, first_member(fold, vrank));
    return share_start(fold->sum.held.count, fold->vranks, vrank);
}

/* What a virtual rank keeps after the recursive halving's round for `bit`. Neighbours pair up
   first, to keep the order of the operands, so the lowest bit of the virtual rank picks the largest
   half. */
static range range_after(const folding *fold, int vrank, int bit)
{
    range left = {.count = fold->vranks};
    for (int earlier = 1; earlier <= bit; earlier *= 2) {
        left.count /= 2;
        left.first += vrank & earlier ? left.count : 0;
    }
    left.first_item = items_before(fold, left.first);
    left.items = items_before(fold, left.first + left.count) - left.first_item;
    return left;
}

static weft_span held_after(const folding *fold, int vrank, int bit)
{
    range left = range_after(fold, vrank, bit);
    return weft_span_slice(fold->sum.held, left.first_item, left.items);
}

static void recursive_halving(folding *fold)
{
    partial *sum = &fold->sum;
    for (int bit = 1; fold->vrank >= 0 && bit < fold->vranks; bit *= 2) {
        int partner = acting_member(fold, fold->vrank ^ bit);
        range kept = range_after(fold, fold->vrank, bit);
        weft_plan_send(sum->plan, sum->team, partner, held_after(fold, fold->vrank ^ bit, bit));
        combine_from(sum, partner, kept.first_item, kept.items);
        sum->held = sum->work;
    }
}

/* The second half of Rabenseifner's algorithm: a binomial gather, or an allgather by recursive
   doubling. */
static void gather_halves(folding *fold, bool everywhere)
{
    partial *sum = &fold->sum;
    for (int bit = fold->vranks / 2; fold->vrank >= 0 && bit > 0; bit /= 2) {
        int partner = acting_member(fold, fold->vrank ^ bit);
        if (everywhere || sends_to_root(fold, bit))
            weft_plan_send(sum->plan, sum->team, partner, held_after(fold, fold->vrank, bit));
        if (!everywhere && sends_to_root(fold, bit))
            return;
        weft_plan_receive(sum->plan, sum->team, partner, held_after(fold, fold->vrank ^ bit, bit));
        weft_plan_wait(sum->plan);
    }
}

void reduce_rabenseifner(weft_plan *plan, const weft_collective *call)
{
    folding fold;
    fold_team(&fold, plan, call, call->send.span, result_at_root(call));
    recursive_halving(&fold);
    gather_halves(&fold, false);
}

void allreduce_rabenseifner(weft_plan *plan, const weft_collective *call)
{
    folding fold;
    fold_team(&fold, plan, call, call->send.span, call->receive.span);
    recursive_halving(&fold);
    gather_halves(&fold, true);
    unfold(&fold);
}

/* After recursive halving, a virtual rank holds the blocks of its bit reversal. */
static int bit_reversal(const folding *fold, int vrank)
{
    return range_after(fold, vrank, fold->vranks / 2).first;
}

void reduce_scatter_recursive_halving(weft_plan *plan, const weft_collective *call)
{
    const weft_team *team = call->team;
    weft_span all = weft_span_slice(call->send.span, 0, items_in(&call->send, 0, team->size));
    folding fold;
    fold_team(&fold, plan, call, all, (weft_span){0});
    recursive_halving(&fold);
    if (fold.vrank >= 0) {
        int vrank = bit_reversal(&fold, fold.vrank);
        weft_blocks results = call->send;
        results.span.buffer = fold.sum.held.buffer;
        for (int to = first_member(&fold, vrank); to < first_member(&fold, vrank + 1); to++) {
            if (to == team->rank)
                weft_plan_copy(plan, call->receive.span, weft_block(&results, to));
            else
                weft_plan_send(plan, team, to, weft_block(&results, to));
        }
    }
    int from = acting_member(&fold, bit_reversal(&fold, vrank_of(&fold, team->rank)));
    if (from != team->rank)
        weft_plan_receive(plan, team, from, call->receive.span);
}

/* Every member's operand for the items that we reduce. */
typedef struct operands {
    weft_plan *plan;
    pieces received;
    weft_span ours;
    int rank;
} operands;

/* Reduces the operands of two or more members into `result`. */
static void reduce_run(const operands *all, int first, int count, weft_span result)
{
    int left_count = weft_coll_left_size(count);
    const int firsts[] = {first, first + left_count}, counts[] = {left_count, count - left_count};
    weft_span sides[2];
    for (int side = 0; side < 2; side++) {
        sides[side] = piece(&all->received, firsts[side] + counts[side] - 1);
        if (counts[side] > 1)
            reduce_run(all, firsts[side], counts[side], sides[side]);
        else if (firsts[side] == all->rank)
            sides[side] = all->ours;
    }
    weft_plan_reduce(all->plan, result, sides[0].buffer, sides[1].buffer);
}

/* Each member gets its piece from all the others, and reduces them. */
static void reduce_pieces(weft_plan *plan, const weft_collective *call, pieces sent,
                          weft_span result)
{
    int rank = call->team->rank, size = call->team->size;
    operands all = {plan, whole_of(result), piece(&sent, rank), rank};
    if (size > 2 || call->send.span.buffer == call->receive.span.buffer)
        all.received = buffers_like(plan, result, size);
    exchange(plan, call, sent, all.received);
    weft_plan_wait(plan);
    /* In place, the result of a reduce-scatter may overlap a part of our operand. */
    bool overlaps = call->kind == WEFT_COLL_REDUCE_SCATTER && call->in_place;
    weft_span target = overlaps ? piece(&all.received, size - 1) : result;
    reduce_run(&all, 0, size, target);
    weft_plan_copy(plan, result, target);
}

void reduce_scatter_direct(weft_plan *plan, const weft_collective *call)
{
    reduce_pieces(plan, call, blocks_of(&call->send), call->receive.span);
}

void reduce_direct(weft_plan *plan, const weft_collective *call)
{
    const weft_team *team = call->team;
    pieces sent = shares_of(call->send.span, team->size);
    if (team->rank == call->root) {
        pieces results = shares_of(call->receive.span, team->size);
        reduce_pieces(plan, call, sent, piece(&results, team->rank));
        receive_from_each(plan, team, results, team->rank);
    } else {
        weft_span result = buffer_like(plan, piece(&sent, team->rank));
        reduce_pieces(plan, call, sent, result);
        weft_plan_send(plan, team, call->root, result);
    }
}

void allreduce_direct(weft_plan *plan, const weft_collective *call)
{
    const weft_team *team = call->team;
    pieces results = shares_of(call->receive.span, team->size);
    weft_span ours = piece(&results, team->rank);
    reduce_pieces(plan, call, shares_of(call->send.span, team->size), ours);
    exchange(plan, call, whole_of(ours), results);
}
