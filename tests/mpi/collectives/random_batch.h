/* Implements reference.h: random collectives, checked against results that each rank computes. It
   is a header because scripts build the random test from its one source file. */
#ifndef TESTS_RANDOM_BATCH_H
#define TESTS_RANDOM_BATCH_H

#include "random_call.h"

enum { MAX_IN_FLIGHT = 6, GAP = 0x5a5a5a5a };

static uint64_t shared_seed, own_seed;
static MPI_Datatype spaced; /* one value, and a gap as long */
static MPI_Op ordered;

/* The communicator, and the world's ranks in its groups. */
static MPI_Comm comm;
static int place, members, peers, *member_ranks, *peer_ranks;
static bool inter;

static char fault[160]; /* the first wrong result */

static int shared_below(int limit)
{
    return (int)random_below(&shared_seed, (uint64_t)limit);
}

/* The composition of maps x -> ax + b, in 16 bits: associative, but not commutative. */
static uint32_t compose(uint32_t left, uint32_t right)
{
    uint32_t factor = right >> 16 | 1;
    return ((left >> 16 | 1) * factor) << 16 | ((left * factor + right) & 0xffff);
}

static void compose_all(void *in, void *inout, int *count, MPI_Datatype *type)
{
    int stride = *type == spaced ? 2 : 1;
    uint32_t *left = in, *right = inout;
    for (int i = 0; i < *count * stride; i += stride)
        right[i] = compose(left[i], right[i]);
}

static uint32_t value(const call *what, int sender, int receiver, int64_t item)
{
    int addressee = sends_blocks(what) && !reduces(what) ? receiver : 0;
    return (what->salt + (uint32_t)(sender * 7919 + addressee * 104729)) * 2654435761U +
           (uint32_t)item * 40503;
}

/* Between two of the world's ranks. */
static int length(const call *what, int sender, int receiver)
{
    if (scatters_result(what) && inter)
        return what->count * (receiver % 2 == rank % 2 ? peers : members);
    if (!varies(what))
        return what->count;
    int key = (receives_blocks(what) ? sender : 0) + (sends_blocks(what) ? receiver : 0);
    return what->count * (int)((what->salt + (uint32_t)key) % 3) / 2;
}

static bool is_root(const call *what)
{
    return what->world_root == rank;
}

static bool is_used(const call *what, const side *data)
{
    if (!is_rooted(what) || (what->kind == BCAST && !inter))
        return true;
    bool to_root = what->kind == GATHER || what->kind == GATHERV || what->kind == REDUCE;
    return to_root == (data == &what->receive) ? is_root(what) : what->root >= 0;
}

static int stride_of(MPI_Datatype type)
{
    return type == spaced ? 2 : 1;
}

/* Varying blocks lie in reverse order, with gaps between them, but in a reduce-scatter. */
static void lay_out_blocks(const call *what, side *data, int blocks, const int *owners)
{
    bool apart = varies(what) && !reduces(what), typed = has_types(what);
    for (int i = 0; i < blocks; i++) {
        int block = apart ? blocks - 1 - i : i, owner = owners[block];
        bool sent = data == &what->send;
        data->large_counts[block] = data->counts[block] =
            sent ? length(what, rank, owner) : length(what, owner, rank);
        data->types[block] = !typed ? data->type : block % 2 ? spaced : MPI_UINT32_T;
        data->starts[block] = data->words;
        data->large_displacements[block] = data->displacements[block] =
            typed ? data->words * 4 : data->words / stride_of(data->type);
        data->words += data->counts[block] * stride_of(data->types[block]) + (apart ? 2 : 0);
    }
}

static void lay_out(const call *what, side *data, MPI_Datatype type)
{
    bool blocks = data == &what->send ? sends_blocks(what) : receives_blocks(what);
    data->type = type;
    data->count = length(what, rank, rank);
    if (!blocks)
        lay_out_blocks(what, data, 1, &rank);
    else if (scatters_result(what))
        lay_out_blocks(what, data, members, member_ranks);
    else
        lay_out_blocks(what, data, peers, peer_ranks);
}

static uint32_t *gaps(int words)
{
    uint32_t *memory = allocate((size_t)words * 4 + 4);
    return memset(memory, GAP & 0xff, (size_t)words * 4 + 4);
}

static void fill_block(const call *what, const side *data, uint32_t *memory, int block, int sender,
                       int receiver)
{
    int stride = stride_of(data->types[block]);
    for (int i = 0; i < data->counts[block]; i++)
        memory[data->starts[block] + i * stride] = value(what, sender, receiver, i);
}

static void fill_sent(const call *what)
{
    const side *from =
        what->in_place && !reduces(what) && !scatters(what) ? &what->receive : &what->send;
    uint32_t *memory = what->in_place && !scatters(what) ? what->receive.memory : from->memory;
    if (what->kind == BCAST && is_root(what))
        fill_block(what, &what->receive, what->receive.memory, 0, rank, 0);
    else if (what->kind == BCAST || !is_used(what, &what->send))
        return;
    else if (reduces(what))
        for (int i = 0, stride = stride_of(from->type); i < from->words / stride; i++)
            memory[i * stride] = value(what, rank, 0, i);
    else if (sends_blocks(what))
        for (int peer = 0; peer < peers; peer++)
            fill_block(what, from, memory, peer, rank, peer_ranks[peer]);
    else
        fill_block(what, from, memory, from == &what->receive ? place : 0, rank, 0);
}

static void want_reduced(const call *what, uint32_t *wanted)
{
    int stride = stride_of(what->receive.type);
    int first = scatters_result(what) ? what->send.starts[place] / stride : 0;
    int operands = what->kind == SCAN ? place + 1 : what->kind == EXSCAN ? place : peers;
    for (int i = 0; i < what->receive.count && operands > 0; i++) {
        uint32_t result = value(what, peer_ranks[0], 0, first + i);
        for (int peer = 1; peer < operands; peer++) {
            uint32_t next = value(what, peer_ranks[peer], 0, first + i);
            result = what->op == MPI_SUM ? result + next : compose(result, next);
        }
        wanted[i * stride] = result;
    }
}

static void want(const call *what, uint32_t *wanted)
{
    if (!is_used(what, &what->receive) || (what->in_place && scatters(what)))
        return;
    if (reduces(what))
        want_reduced(what, wanted);
    else if (receives_blocks(what))
        for (int peer = 0; peer < peers; peer++)
            fill_block(what, &what->receive, wanted, peer, peer_ranks[peer], rank);
    else
        fill_block(what, &what->receive, wanted, 0, what->world_root, rank);
}

/* What MPI ignores on this rank is made unusable. */
static void withhold(side *data)
{
    data->buffer = NULL;
    data->count = -1;
    data->type = MPI_DATATYPE_NULL;
    data->withheld = true;
}

static void choose_root(call *what)
{
    int root = shared_below(inter ? size : members);
    what->root = root;
    what->world_root = inter ? root : member_ranks[root];
    if (inter)
        what->root = root == rank ? MPI_ROOT : root % 2 == rank % 2 ? MPI_PROC_NULL : root / 2;
}

static void choose(call *what, int first, int last)
{
    static const int scales[] = {1, 3, 9, 9, 40, 100, 600, 3000, 12000, 40000};
    *what = (call){.kind = first + shared_below((inter && last >= SCAN ? SCAN : last + 1) - first),
                   .form = shared_below(FORMS + 1) % FORMS};
    what->count = what->kind == BARRIER ? 0 : shared_below(scales[shared_below(LENGTH(scales))]);
    what->salt = (uint32_t)shared_below(1 << 30);
    what->op = shared_below(3) ? MPI_SUM : ordered;
    choose_root(what);
    what->in_place =
        shared_below(3) == 0 && !inter && what->kind > BCAST && (!is_rooted(what) || is_root(what));
    what->large = random_below(&own_seed, 2);
    what->comm = comm;

    /* Ranks may differ in their datatypes, but in a reduction. */
    MPI_Datatype reduced = shared_below(2) && what->op == ordered ? spaced : MPI_UINT32_T;
    for (int i = 0; i < 2; i++)
        lay_out(what, i ? &what->receive : &what->send,
                reduces(what)                ? reduced
                : random_below(&own_seed, 4) ? MPI_UINT32_T
                                             : spaced);
}

static void give_buffers(call *what)
{
    if (what->in_place && reduces(what))
        what->receive.words = what->send.words;
    for (int i = 0; i < 2; i++) {
        side *data = i ? &what->receive : &what->send;
        data->memory = gaps(data->words);
        data->buffer = data->words ? data->memory : NULL;
        if (!is_used(what, data) && reduces(what))
            data->buffer = NULL;
        else if (!is_used(what, data) && what->kind != BCAST)
            withhold(data);
    }
    side *replaced = scatters(what) ? &what->receive : &what->send;
    if (what->in_place && !reduces(what))
        withhold(replaced);
    if (what->in_place)
        replaced->buffer = MPI_IN_PLACE;
}

/* A persistent request gets new data each time; lengths depend on the salt modulo 3. */
static void prepare_data(call *what)
{
    what->salt += 3;
    fill_sent(what);
    size_t bytes = (size_t)what->receive.words * 4 + 4;
    free(what->wanted);
    what->wanted = memcpy(allocate(bytes), what->receive.memory, bytes);
    want(what, what->wanted);
}

static void check(const call *what)
{
    int words = what->receive.words + 1;
    if (what->in_place && scatters_result(what))
        words = what->receive.count * stride_of(what->receive.type);
    static const char *const forms[FORMS] = {"blocking", "nonblocking", "persistent"};
    for (int i = 0; i < words && !*fault; i++)
        if (what->receive.memory[i] != what->wanted[i])
            snprintf(fault, sizeof fault,
                     "word %d is wrong after a %s call of kind %d, with count %d and root %d%s", i,
                     forms[what->form], what->kind, what->count, what->root,
                     what->in_place ? ", in place" : "");
}

static void finish(call *what)
{
    MPI_Wait(&what->request, MPI_STATUS_IGNORE);
    check(what);
    if (what->form == PERSISTENT) {
        prepare_data(what);
        MPI_Start(&what->request);
        MPI_Wait(&what->request, MPI_STATUS_IGNORE);
        check(what);
        MPI_Request_free(&what->request);
    }
    free(what->send.memory);
    free(what->receive.memory);
    free(what->wanted);
}

/* The same arguments with new data, so that a cached plan serves the call. */
static void repeat(call *what)
{
    MPI_Wait(&what->request, MPI_STATUS_IGNORE);
    check(what);
    prepare_data(what);
    begin(what);
}

const char *run_batch(int first, int last, bool overlap)
{
    static call calls[MAX_IN_FLIGHT];
    int count = overlap ? 1 + shared_below(MAX_IN_FLIGHT) : 1;
    for (call *what = calls; what < calls + count; what++) {
        choose(what, first, last);
        give_buffers(what);
        prepare_data(what);
        begin(what);
        if (what->form == PERSISTENT)
            MPI_Start(&what->request);
        else if (shared_below(4) == 0)
            repeat(what);
    }
    /* Ranks wait in different orders. */
    MPI_Wait(&calls[random_below(&own_seed, (uint64_t)count)].request, MPI_STATUS_IGNORE);
    while (count > 0)
        finish(&calls[--count]);
    return *fault ? fault : NULL;
}

static int *world_ranks(MPI_Group group, int *count)
{
    MPI_Group world;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_size(group, count);
    int *ranks = allocate((size_t)*count * sizeof *ranks);
    for (int member = 0; member < *count; member++)
        MPI_Group_translate_ranks(group, 1, &member, world, &ranks[member]);
    MPI_Group_free(&world);
    MPI_Group_free(&group);
    return ranks;
}

static void make_communicator(const char *shape)
{
    inter = strcmp(shape, "inter") == 0;
    MPI_Comm part;
    MPI_Comm_split(MPI_COMM_WORLD, *shape ? rank % 2 : 0, *shape == 'h' ? -rank : rank, &part);
    comm = part;
    if (inter) {
        MPI_Intercomm_create(part, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &comm);
        MPI_Comm_free(&part);
    }
    MPI_Group group;
    MPI_Comm_rank(comm, &place);
    MPI_Comm_group(comm, &group);
    member_ranks = world_ranks(group, &members);
    (inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
    peer_ranks = world_ranks(group, &peers);
}

void start_reference(uint64_t seed, const char *shape)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    EXPECT(size <= MAX_RANKS);
    shared_seed = seed;
    own_seed = seed * 1000 + (uint64_t)rank + 1;
    MPI_Type_create_resized(MPI_UINT32_T, 0, 8, &spaced);
    MPI_Type_commit(&spaced);
    MPI_Op_create(compose_all, false, &ordered);
    make_communicator(shape);
}

void end_reference(void)
{
    free(member_ranks);
    free(peer_ranks);
    MPI_Comm_free(&comm);
    MPI_Op_free(&ordered);
    MPI_Type_free(&spaced);
}

#endif
