/* Broadcast, gather and scatter. */
#include "algorithms.h"

enum {
    ROOT_WINDOW = 64,            /* messages that a root has in flight */
    MAX_EAGER_BLOCK = 128 << 10, /* the largest default eager limit of a btl */
};

/* A subtree: its root, and its range of members. */
typedef struct subtree {
    int member, first, count;
} subtree;

/* One member's place in a binomial tree whose subtrees are ranges of members, whatever the root. */
typedef struct tree {
    int parent; /* -1 at the root */
    int count;  /* the members in our subtree; except at the root, we are the first of them */
    int child_count;
    subtree children[32]; /* the largest first */
} tree;

static void find_place(tree *place, const weft_team *team, int root)
{
    subtree at = {root, 0, team->size};
    place->parent = -1;
    place->count = team->size;
    place->child_count = 0;
    while (at.count > 1) {
        int middle = at.first + (at.count + 1) / 2, end = at.first + at.count;
        subtree low = {at.first, at.first, middle - at.first},
                high = {middle, middle, end - middle};
        subtree kept = at.member < middle ? low : high, given = at.member < middle ? high : low;
        kept.member = at.member;
        if (at.member == team->rank)
            place->children[place->child_count++] = given;
        if (given.member == team->rank) {
            place->parent = at.member;
            place->count = given.count;
        }
        at = (team->rank < middle) == (at.member < middle) ? kept : given;
    }
}

void bcast_binomial(weft_plan *plan, const weft_collective *call)
{
    tree place;
    find_place(&place, call->team, call->root);
    if (place.parent >= 0)
        weft_plan_receive(plan, call->team, place.parent, call->receive.span);
    weft_plan_wait(plan);
    for (int i = 0; i < place.child_count; i++)
        weft_plan_send(plan, call->team, place.children[i].member, call->send.span);
}

typedef void message_step(weft_plan *plan, const weft_team *team, int member, weft_span data);

/* The shares of `count` members from `first` on, wrapping around: one message, or two. */
static void with_shares(weft_plan *plan, message_step *step, const weft_team *team, int member,
                        weft_span data, subtree run)
{
    int before_end = (int)weft_min(run.count, team->size - run.first);
    step(plan, team, member, run_of_shares(data, team->size, run.first, before_end));
    if (before_end < run.count)
        step(plan, team, member, run_of_shares(data, team->size, 0, run.count - before_end));
}

static void scatter_shares(weft_plan *plan, const weft_team *team, weft_span data, int root)
{
    tree place;
    find_place(&place, team, root);
    if (place.parent >= 0)
        weft_plan_receive(plan, team, place.parent,
                          run_of_shares(data, team->size, team->rank, place.count));
    weft_plan_wait(plan);
    for (int i = 0; i < place.child_count; i++)
        with_shares(plan, weft_plan_send, team, place.children[i].member, data, place.children[i]);
    weft_plan_wait(plan);
}

/* Bruck's allgather of the shares. The root has all of them already. */
static void bruck_shares(weft_plan *plan, const weft_team *team, weft_span data, int root)
{
    int rank = team->rank, size = team->size;
    for (int held = 1, more; held < size; held += more) {
        more = (int)weft_min(held, size - held);
        int to = wrap_add(rank, -held, size), from = wrap_add(rank, held, size);
        if (to != root)
            with_shares(plan, weft_plan_send, team, to, data, (subtree){rank, rank, more});
        if (rank != root)
            with_shares(plan, weft_plan_receive, team, from, data, (subtree){from, from, more});
        weft_plan_wait(plan);
    }
}

static void ring_shares(weft_plan *plan, const weft_team *team, weft_span data, int root)
{
    ring_allgather(plan, team, shares_of(data, team->size), root);
}

/* Van de Geijn's broadcast: a binomial scatter of the packed data, and then an allgather. */
static void bcast_in_shares(weft_plan *plan, const weft_collective *call,
                            void (*allgather)(weft_plan *, const weft_team *, weft_span, int))
{
    weft_span data = call->receive.span;
    weft_cursor cursor = weft_span_cursor(data);
    weft_span packed = cursor.type ? packed_buffer(plan, cursor.end)
                                   : (weft_span){cursor.base, cursor.end, WEFT_TYPE(BYTE)};
    bool is_root = call->team->rank == call->root;
    if (cursor.type && is_root)
        weft_plan_copy(plan, packed, data);
    scatter_shares(plan, call->team, packed, call->root);
    allgather(plan, call->team, packed, call->root);
    if (cursor.type && !is_root)
        weft_plan_copy(plan, data, packed);
}

void bcast_scatter_bruck(weft_plan *plan, const weft_collective *call)
{
    bcast_in_shares(plan, call, bruck_shares);
}

void bcast_scatter_ring(weft_plan *plan, const weft_collective *call)
{
    bcast_in_shares(plan, call, ring_shares);
}

static void with_each(weft_plan *plan, message_step *step, const weft_team *team,
                      const pieces *data, int except)
{
    for (int member = 0; member < team->size; member++) {
        if (member != except)
            step(plan, team, member, piece(data, member));
        if ((member + 1) % ROOT_WINDOW == 0)
            weft_plan_wait(plan);
    }
}

void receive_from_each(weft_plan *plan, const weft_team *team, pieces data, int except)
{
    with_each(plan, weft_plan_receive, team, &data, except);
}

void send_to_each(weft_plan *plan, const weft_team *team, pieces data, int except)
{
    with_each(plan, weft_plan_send, team, &data, except);
}

void gather_direct(weft_plan *plan, const weft_collective *call)
{
    if (call->team->rank != call->root) {
        weft_plan_send(plan, call->team, call->root, call->send.span);
        return;
    }
    receive_from_each(plan, call->team, blocks_of(&call->receive), call->root);
    /* The senders of long blocks wait for us, so our own copy must not delay them. */
    if (weft_span_bytes(call->send.span) > MAX_EAGER_BLOCK)
        weft_plan_wait(plan);
    weft_plan_copy(plan, weft_block(&call->receive, call->root), call->send.span);
}

void scatter_direct(weft_plan *plan, const weft_collective *call)
{
    if (call->team->rank != call->root) {
        weft_plan_receive(plan, call->team, call->root, call->receive.span);
        return;
    }
    send_to_each(plan, call->team, blocks_of(&call->send), call->root);
    weft_plan_copy(plan, call->receive.span, weft_block(&call->send, call->root));
}

/* Where the blocks of our subtree lie: the span of member 0's, even if that is not among them. */
static weft_span subtree_blocks(weft_plan *plan, const weft_collective *call, const tree *place)
{
    if (place->parent < 0)
        return call->kind == WEFT_COLL_GATHER ? call->receive.span : call->send.span;
    weft_span block = own_block(call);
    if (place->count > 1) {
        int64_t bytes = weft_span_bytes(block);
        block = weft_span_slice(packed_buffer(plan, place->count * bytes), 0, bytes);
    }
    return run_of(block, -call->team->rank, 1);
}

static void with_children(weft_plan *plan, message_step *step, const weft_team *team,
                          const tree *place, weft_span blocks)
{
    for (const subtree *child = place->children; child < place->children + place->child_count;
         child++)
        step(plan, team, child->member, run_of(blocks, child->first, child->count));
}

void gather_binomial(weft_plan *plan, const weft_collective *call)
{
    const weft_team *team = call->team;
    tree place;
    find_place(&place, team, call->root);
    weft_span blocks = subtree_blocks(plan, call, &place);
    weft_plan_copy(plan, run_of(blocks, team->rank, 1), call->send.span);
    with_children(plan, weft_plan_receive, team, &place, blocks);
    weft_plan_wait(plan);
    if (place.parent >= 0)
        weft_plan_send(plan, team, place.parent, run_of(blocks, team->rank, place.count));
}

void scatter_binomial(weft_plan *plan, const weft_collective *call)
{
    const weft_team *team = call->team;
    tree place;
    find_place(&place, team, call->root);
    weft_span blocks = subtree_blocks(plan, call, &place);
    if (place.parent >= 0)
        weft_plan_receive(plan, team, place.parent, run_of(blocks, team->rank, place.count));
    weft_plan_wait(plan);
    with_children(plan, weft_plan_send, team, &place, blocks);
    weft_plan_copy(plan, call->receive.span, run_of(blocks, team->rank, 1));
}
