/* Builds every rank's call and data for a scenario, and works out what each must receive. */
#include "scenario.h"
#include "coll/dispatch.h"
#include <stdlib.h>

static const uint64_t UNTOUCHED = 0x5555555555555555;

/* Processes are numbered through both groups. */
typedef struct player {
    int process, rank, first, size, first_peer, peer_count;
    simulated_comm local, inter;
    weft_team team, remote;
    weft_levels *levels;
    weft_collective call;
    weft_block_table tables[2];
    int64_t *numbers[2];
    uint64_t *buffers[2], *wanted;
    int64_t lengths[2];
} player;

static const scenario *now;

/* Neither associative nor commutative, so the result shows how the operands were grouped. */
static uint64_t scramble(uint64_t left, uint64_t right)
{
    uint64_t mixed = left * 0x9e3779b97f4a7c15 + right * 0xc2b2ae3d27d4eb4f + 1;
    return mixed ^ mixed >> 29;
}

/* The composition of maps x -> ax + b: associative, but not commutative. */
static uint64_t compose(uint64_t left, uint64_t right)
{
    uint32_t factor = (uint32_t)(right >> 32) | 1;
    return (uint64_t)(((uint32_t)(left >> 32) | 1) * factor) << 32 |
           (uint32_t)((uint32_t)left * factor + (uint32_t)right);
}

static uint64_t add(uint64_t left, uint64_t right)
{
    return left + right;
}

static bool is(weft_coll_kind one, weft_coll_kind other)
{
    return now->kind == one || now->kind == other;
}

static bool reduces(void)
{
    return now->kind >= WEFT_COLL_REDUCE;
}

static combiner *combiner_now(void)
{
    if (now->cyclic && now->size % 2)
        return add;
    return now->ranks_a_node || is(WEFT_COLL_SCAN, WEFT_COLL_EXSCAN) ? compose : scramble;
}

static bool sends_blocks(void)
{
    return is(WEFT_COLL_SCATTER, WEFT_COLL_ALLTOALL) || now->kind == WEFT_COLL_REDUCE_SCATTER;
}

static bool receives_blocks(void)
{
    return is(WEFT_COLL_GATHER, WEFT_COLL_ALLGATHER) || now->kind == WEFT_COLL_ALLTOALL;
}

static bool is_rooted(void)
{
    return is(WEFT_COLL_BCAST, WEFT_COLL_SCATTER) || is(WEFT_COLL_GATHER, WEFT_COLL_REDUCE);
}

static int64_t length(int sender, int receiver)
{
    if (now->kind == WEFT_COLL_REDUCE_SCATTER && now->other_size)
        return receiver < now->size ? now->other_size : now->size;
    if (!now->varying)
        return now->count;
    return ((receives_blocks() ? sender : 0) + (sends_blocks() ? receiver : 0) + now->size) % 4;
}

static uint64_t item(int sender, int receiver, int64_t place)
{
    bool personal = is(WEFT_COLL_SCATTER, WEFT_COLL_ALLTOALL);
    return scramble((uint64_t)sender << 20 | (uint64_t)(personal ? receiver : 0), (uint64_t)place);
}

static uint64_t reduced(int first, int count, int64_t place)
{
    if (count == 1)
        return item(first, 0, place);
    int left = weft_coll_left_size(count);
    return combiner_now()(reduced(first, left, place), reduced(first + left, count - left, place));
}

static int node_of_rank(const weft_comm *comm, int rank)
{
    int nodes = (comm->size + now->ranks_a_node - 1) / now->ranks_a_node;
    return now->cyclic ? rank % nodes : rank / now->ranks_a_node;
}

static void seat(player *self, int process)
{
    bool second = process >= now->size;
    *self = (player){.process = process, .first = second ? now->size : 0};
    self->rank = process - self->first;
    self->size = second ? now->other_size : now->size;
    self->first_peer = now->other_size && !second ? now->size : 0;
    self->peer_count = now->other_size && !second ? now->other_size : now->size;
    self->local = (simulated_comm){{.rank = self->rank, .size = self->size}, self->first};
    self->inter = (simulated_comm){self->local.comm, self->first_peer};
    self->team = (weft_team){&self->local.comm, self->rank, self->size, .stride = 1};
    self->remote = (weft_team){&self->inter.comm, WEFT_UNDEFINED, self->peer_count, .stride = 1};
    if (now->ranks_a_node)
        weft_levels_new(&self->team, node_of_rank, self->size, &self->levels);
}

static bool is_root(const player *self)
{
    return self->process == now->root;
}

/* Whether MPI reads the side: 0 for what is sent, 1 for what is received. */
static bool uses(const player *self, int side)
{
    if (!is_rooted() || (now->kind == WEFT_COLL_BCAST && !now->other_size))
        return true;
    bool roots_side = side == is(WEFT_COLL_GATHER, WEFT_COLL_REDUCE);
    return roots_side ? is_root(self) : !now->other_size || self->process >= now->size;
}

/* Varying blocks lie in reverse order with gaps, but in a reduce-scatter. */
static weft_blocks lay_out(player *self, int side)
{
    bool own_group = now->kind == WEFT_COLL_REDUCE_SCATTER;
    int first = own_group ? self->first : self->first_peer;
    int members = own_group ? self->size : self->peer_count;
    weft_blocks blocks =
        weft_uniform_blocks(NULL, length(self->process, self->process), WEFT_TYPE(UINT64_T));
    self->lengths[side] = blocks.span.count;
    if (!(side ? receives_blocks() : sends_blocks()))
        return blocks;
    self->lengths[side] *= members;
    if (!now->varying)
        return blocks;
    int64_t *counts = self->numbers[side] = calloc(2 * (size_t)members, sizeof *counts);
    self->lengths[side] = 0;
    for (int i = 0; i < members; i++) {
        int member = own_group ? i : members - 1 - i, peer = first + member;
        counts[member] = side ? length(peer, self->process) : length(self->process, peer);
        counts[members + member] = self->lengths[side];
        self->lengths[side] += counts[member] + !own_group;
    }
    self->tables[side] =
        (weft_block_table){{counts, true}, {counts + members, true}, .types = NULL};
    return weft_varying_blocks(NULL, WEFT_TYPE(UINT64_T), &self->tables[side]);
}

static void describe(player *self)
{
    /* Only a user's operator can depend on the order. A plan never looks behind that pointer. */
    static const weft_op ordered = {.user = (struct weft_user_op *)&now},
                         commutative = {.commutative = true};
    weft_collective *call = &self->call;
    *call = weft_collective_of(now->kind, lay_out(self, 0), lay_out(self, 1));
    call->root = is_rooted() ? now->root : 0;
    if (is_rooted() && now->other_size && self->process < now->size)
        call->root = is_root(self) ? WEFT_ROOT : WEFT_PROC_NULL;
    call->varying = now->varying;
    call->in_place = now->in_place && (!is_rooted() || is_root(self));
    call->op = !reduces() ? NULL : combiner_now() == add ? &commutative : &ordered;
    call->team = &self->team;
    call->remote = now->other_size ? &self->remote : NULL;
    call->levels = self->levels;
}

static uint64_t *untouched(int64_t count)
{
    uint64_t *items = malloc((size_t)(count + 1) * sizeof *items);
    for (int64_t i = 0; i <= count; i++)
        items[i] = UNTOUCHED;
    return items;
}

static void fill(weft_span block, int sender, int receiver)
{
    for (int64_t i = 0; i < block.count; i++)
        ((uint64_t *)block.buffer)[i] = item(sender, receiver, i);
}

/* Does what the entry points do with MPI_IN_PLACE. */
static void give_buffers(player *self)
{
    weft_collective *call = &self->call;
    if (call->in_place && reduces())
        self->lengths[1] = self->lengths[0];
    for (int side = 0; side < 2; side++)
        self->buffers[side] = uses(self, side) ? untouched(self->lengths[side]) : NULL;
    call->send.span.buffer = self->buffers[0];
    call->receive.span.buffer = self->buffers[1];
    if (now->kind == WEFT_COLL_BCAST && self->buffers[1])
        call->send = call->receive;
    if (!call->in_place)
        return;
    if (now->kind == WEFT_COLL_SCATTER)
        call->receive.span = weft_block(&call->send, self->rank);
    else if (is(WEFT_COLL_GATHER, WEFT_COLL_ALLGATHER))
        call->send.span = weft_block(&call->receive, self->rank);
    else
        call->send.span.buffer = self->buffers[1];
}

static void fill_sent(const player *self)
{
    const weft_blocks *send = &self->call.send;
    if (!uses(self, 0) || (now->kind == WEFT_COLL_BCAST && !is_root(self)))
        return;
    if (reduces())
        fill(weft_span_slice(send->span, 0, self->lengths[0]), self->process, 0);
    else if (!sends_blocks())
        fill(send->span, self->process, 0);
    else
        for (int peer = 0; peer < self->peer_count; peer++)
            fill(weft_block(send, peer), self->process, self->first_peer + peer);
}

/* `before` is the rank before this one, if the group has one. */
static void want_reduced(player *self, const player *before)
{
    int64_t start = 0, count = self->call.receive.span.count;
    for (int member = 0; sends_blocks() && member < self->rank; member++)
        start += length(0, self->first + member);
    int operands = is(WEFT_COLL_SCAN, WEFT_COLL_EXSCAN) ? self->rank + (now->kind == WEFT_COLL_SCAN)
                                                        : self->peer_count;
    for (int64_t i = 0; i < count && operands > 0; i++) {
        if (before && now->kind == WEFT_COLL_ALLREDUCE)
            self->wanted[i] = before->wanted[i];
        else if (is(WEFT_COLL_SCAN, WEFT_COLL_EXSCAN) && operands > 1)
            self->wanted[i] = combiner_now()(before->wanted[i], item(operands - 1, 0, i));
        else
            self->wanted[i] = reduced(self->first_peer, operands, start + i);
    }
}

static void want(player *self, const player *before)
{
    if (!self->buffers[1])
        return;
    self->wanted = untouched(self->lengths[1]);
    memcpy(self->wanted, self->buffers[1], (size_t)self->lengths[1] * sizeof(uint64_t));
    weft_blocks wanted = self->call.receive;
    wanted.span.buffer = self->wanted;
    if (reduces())
        want_reduced(self, before);
    else if (receives_blocks())
        for (int peer = 0; peer < self->peer_count; peer++)
            fill(weft_block(&wanted, peer), self->first_peer + peer, self->process);
    else if (!self->call.in_place)
        fill(wanted.span, now->root, self->process);
}

static bool has_right_result(const player *self)
{
    /* Past its result, the buffer of a reduce-scatter in place is undefined. */
    int64_t count =
        self->call.in_place && reduces() ? self->call.receive.span.count : self->lengths[1] + 1;
    return !self->wanted ||
           memcmp(self->wanted, self->buffers[1], (size_t)count * sizeof(uint64_t)) == 0;
}

static weft_plan *plan_of(const player *self, const weft_coll_ops *ops)
{
    weft_plan *plan = weft_plan_new(&self->call);
    if (ops->plan(NULL, &self->call, plan) != WEFT_SUCCESS || weft_plan_finish(plan))
        abort();
    return plan;
}

static void dismiss(player *self, weft_plan *plan)
{
    for (int side = 0; side < 2; side++) {
        free(self->buffers[side]);
        free(self->numbers[side]);
    }
    free(self->wanted);
    free(self->levels);
    weft_plan_free(plan);
}

const char *run_scenario(const scenario *what, const weft_coll_ops *ops)
{
    now = what;
    int processes = now->size + now->other_size;
    player *players = calloc((size_t)processes, sizeof *players);
    weft_plan **plans = calloc((size_t)processes, sizeof(weft_plan *));
    for (int process = 0; process < processes; process++) {
        player *self = &players[process];
        seat(self, process);
        describe(self);
        give_buffers(self);
        fill_sent(self);
        want(self, self->rank > 0 ? self - 1 : NULL);
        plans[process] = plan_of(self, ops);
    }
    const char *fault = simulate(plans, processes, combiner_now());
    for (int process = 0; process < processes; process++) {
        if (!fault && !has_right_result(&players[process]))
            fault = "a wrong result";
        dismiss(&players[process], plans[process]);
    }
    free(plans);
    free(players);
    return fault;
}

cost estimate(const scenario *what, const weft_coll_ops *ops)
{
    now = what;
    const int sample[] = {0, 1, now->size / 3, now->size / 2, now->size - 2, now->size - 1};
    cost max = {0};
    for (size_t i = 0; i < sizeof sample / sizeof *sample; i++) {
        player self;
        seat(&self, sample[i]);
        describe(&self);
        self.call.send.span.buffer = &self; /* only so that the call is not in place */
        weft_plan *plan = plan_of(&self, ops);
        raise_cost(&max, plan);
        dismiss(&self, plan);
    }
    return max;
}
