/* The plan cache: one short list for all communicators, with the most recently used plan first. A
   plan is in it only while no call executes it. It retains the datatypes and the operator of its
   call, so their addresses cannot come to mean other objects. */
#include "coll/cache.h"
#include "coll/dispatch.h"

enum { MAX_PLANS = 16, MAX_STEPS = 256, MAX_SCRATCH = 256 << 10, MAX_BLOCKS = 256 };

static TAILQ_HEAD(plan_list, weft_plan) cache = TAILQ_HEAD_INITIALIZER(cache);
static int cached_count;

/* The entries that MPI reads on this rank in one side's arrays. */
static inline size_t block_count(const weft_collective *call, const weft_blocks *side)
{
    if (!side->table)
        return 0;
    if (call->neighbours)
        return (size_t)(side == &call->send ? call->neighbours->destination_count
                                            : call->neighbours->source_count);
    bool is_rooted = call->kind == WEFT_COLL_GATHER || call->kind == WEFT_COLL_SCATTER;
    return is_rooted && call->team->rank != call->root ? 0 : (size_t)call->team->size;
}

/* Counts, displacements and datatypes. */
enum { ARRAYS = 3 };

static inline void list_arrays(const weft_block_table *table, size_t blocks, struct iovec *arrays)
{
    arrays[0] = (struct iovec){(void *)table->counts.values, blocks * (table->counts.wide ? 8 : 4)};
    arrays[1] = (struct iovec){(void *)table->displacements.values,
                               blocks * (table->displacements.wide ? 8 : 4)};
    arrays[2] = (struct iovec){(void *)table->types, blocks * sizeof(weft_datatype *)};
    for (int i = 0; i < ARRAYS; i++)
        arrays[i].iov_len *= arrays[i].iov_base != NULL;
}

static inline bool has_same_span(const weft_plan_side *kept, const weft_blocks *side)
{
    return kept->span.buffer == side->span.buffer && kept->span.count == side->span.count &&
           kept->span.type == side->span.type;
}

static bool has_same_arrays(const weft_plan_side *kept, const weft_collective *call,
                            const weft_blocks *side)
{
    size_t blocks = block_count(call, side);
    if (blocks == 0)
        return kept->arrays[0].iov_len == 0;
    struct iovec arrays[ARRAYS];
    list_arrays(side->table, blocks, arrays);
    for (int i = 0; i < ARRAYS; i++) {
        size_t bytes = arrays[i].iov_len;
        if (bytes != kept->arrays[i].iov_len ||
            (bytes && memcmp(arrays[i].iov_base, kept->arrays[i].iov_base, bytes) != 0))
            return false;
    }
    return true;
}

static inline bool matches(const weft_plan *plan, const void *planner, const weft_collective *call)
{
    const weft_plan_key *key = &plan->key;
    if (!has_same_span(&key->receive, &call->receive) || !has_same_span(&key->send, &call->send) ||
        plan->kind != call->kind || plan->op != call->op || key->root != call->root ||
        key->team != call->team || key->planner != planner || key->in_place != call->in_place ||
        key->varying != call->varying)
        return false;
    return !call->varying || (has_same_arrays(&key->send, call, &call->send) &&
                              has_same_arrays(&key->receive, call, &call->receive));
}

static void take_out(weft_plan *plan)
{
    TAILQ_REMOVE(&cache, plan, link);
    cached_count--;
}

weft_plan *weft_plan_find(const void *planner, const weft_collective *call)
{
    weft_plan *plan;
    TAILQ_FOREACH (plan, &cache, link) {
        if (matches(plan, planner, call)) {
            take_out(plan);
            plan->tag = call->tag;
            break;
        }
    }
    return plan;
}

static bool keep_side(weft_plan *plan, weft_plan_side *kept, const weft_collective *call,
                      const weft_blocks *side)
{
    size_t blocks = block_count(call, side);
    *kept = (weft_plan_side){.span = side->span};
    if (blocks == 0 || blocks > MAX_BLOCKS)
        return blocks == 0;
    list_arrays(side->table, blocks, kept->arrays);
    for (struct iovec *array = kept->arrays; array < kept->arrays + ARRAYS; array++) {
        void *copy = weft_plan_allocate(plan, (int64_t)array->iov_len);
        if (!copy)
            return false;
        weft_copy(copy, array->iov_base, (int64_t)array->iov_len);
        array->iov_base = copy;
    }
    return true;
}

static void visit_side(const weft_plan_side *side, void (*visit)(weft_object *object))
{
    weft_datatype *const *types = side->arrays[2].iov_base;
    if (side->span.type)
        visit(&side->span.type->object);
    for (size_t i = 0; i < side->arrays[2].iov_len / sizeof *types; i++)
        if (types[i])
            visit(&types[i]->object);
}

void weft_plan_make_reusable(weft_plan *plan, const void *planner, const weft_collective *call,
                             const weft_comm *comm)
{
    weft_plan_key *key = &plan->key;
    if (plan->step_count > MAX_STEPS || plan->scratch_bytes > MAX_SCRATCH ||
        (call->varying && call->remote) || !keep_side(plan, &key->send, call, &call->send) ||
        !keep_side(plan, &key->receive, call, &call->receive))
        return;
    key->planner = planner;
    key->comm = comm;
    key->team = call->team;
    key->root = call->root;
    key->in_place = call->in_place;
    key->varying = call->varying;
    visit_side(&key->send, weft_retain);
    visit_side(&key->receive, weft_retain);
}

static void evict(weft_plan *plan)
{
    take_out(plan);
    visit_side(&plan->key.send, weft_release);
    visit_side(&plan->key.receive, weft_release);
    weft_plan_free(plan);
}

void weft_plan_put(weft_plan *plan)
{
    if (!plan->key.planner) {
        weft_plan_free(plan);
        return;
    }
    TAILQ_INSERT_HEAD(&cache, plan, link);
    if (++cached_count > MAX_PLANS)
        evict(TAILQ_LAST(&cache, plan_list));
}

void weft_plan_forget(const weft_comm *comm)
{
    for (weft_plan *plan = TAILQ_FIRST(&cache), *next; plan; plan = next) {
        next = TAILQ_NEXT(plan, link);
        if (plan->key.comm == comm)
            evict(plan);
    }
}
