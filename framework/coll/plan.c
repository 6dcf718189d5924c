/* Building plans. Their memory is kept for the next call, so a small one allocates nothing. */
#include "coll/plan.h"
#include <stdlib.h>

enum { FIRST_STEPS = 32, KEPT_STEPS = 1024, KEPT_PLANS = 16, ALIGNMENT = _Alignof(max_align_t) };

typedef struct weft_scratch {
    struct weft_scratch *next;
    _Alignas(max_align_t) char bytes[];
} weft_scratch;

static TAILQ_HEAD(, weft_plan) spare_plans = TAILQ_HEAD_INITIALIZER(spare_plans);
static int spare_count;

/* Enough for every algorithm whose rounds are logarithmic in the number of ranks. */
enum { RESERVE_STEPS = 1024, RESERVE_MESSAGES = 128 };
static weft_plan reserve;
static bool reserve_is_taken;

/* A block that goes directly to its receiver may be short, as a message may. If it were forwarded,
   the missing part would arrive as wrong data. */
static bool is_direct(const weft_collective *call)
{
    return call->neighbours || (call->varying && !call->op && call->kind != WEFT_COLL_ALLGATHER);
}

static inline weft_plan *reset(weft_plan *plan, const weft_collective *call)
{
    plan->step_count = plan->inline_used = 0;
    plan->width = plan->max_width = 0;
    plan->scratch_bytes = 0;
    plan->lacks_steps = plan->lacks_scratch = false;
    plan->kind = call->kind;
    plan->tag = call->tag;
    plan->rank = call->team->comm->rank;
    plan->short_is_error = !is_direct(call);
    plan->starts_failed = call->failed;
    plan->op = (weft_op *)call->op;
    plan->retains_objects = false;
    plan->key.planner = NULL;
    return plan;
}

weft_plan *weft_plan_new(const weft_collective *call)
{
    weft_plan *plan = TAILQ_FIRST(&spare_plans);
    if (plan) {
        TAILQ_REMOVE(&spare_plans, plan, link);
        spare_count--;
    } else if (!(plan = calloc(1, sizeof *plan))) {
        (void)weft_out_of_memory();
        return NULL;
    }
    return reset(plan, call);
}

weft_plan *weft_plan_take_reserve(const weft_collective *call)
{
    static weft_step steps[RESERVE_STEPS];
    static weft_request messages[RESERVE_MESSAGES];
    if (reserve_is_taken)
        return NULL;
    reserve_is_taken = true;
    reserve.steps = steps;
    reserve.step_capacity = RESERVE_STEPS;
    reserve.messages = messages;
    reserve.message_capacity = RESERVE_MESSAGES;
    return reset(&reserve, call);
}

static void visit_objects(weft_plan *plan, void (*visit)(weft_object *object))
{
    if (plan->op)
        visit(&plan->op->object);
    for (const weft_step *step = plan->steps; step != plan->steps + plan->step_count; step++) {
        if (step->kind != WEFT_STEP_WAIT)
            visit(&step->data.type->object);
        if (step->kind == WEFT_STEP_COPY)
            visit(&step->from.type->object);
    }
}

void weft_plan_retain_objects(weft_plan *plan)
{
    visit_objects(plan, weft_retain);
    plan->retains_objects = true;
}

void weft_plan_free(weft_plan *plan)
{
    if (plan->retains_objects)
        visit_objects(plan, weft_release);
    while (plan->scratch) {
        weft_scratch *scratch = plan->scratch;
        plan->scratch = scratch->next;
        free(scratch);
    }
    if (WEFT_UNLIKELY(plan == &reserve)) {
        reserve_is_taken = false;
        return;
    }
    if (spare_count < KEPT_PLANS && plan->step_capacity <= KEPT_STEPS) {
        TAILQ_INSERT_HEAD(&spare_plans, plan, link);
        spare_count++;
        return;
    }
    free(plan->steps);
    free(plan->messages);
    free(plan);
}

static bool grow(weft_plan *plan)
{
    size_t capacity = plan->step_capacity ? 2 * plan->step_capacity : FIRST_STEPS;
    bool may_grow = !plan->lacks_steps && plan != &reserve;
    weft_step *steps = may_grow ? reallocarray(plan->steps, capacity, sizeof *steps) : NULL;
    if (!steps) {
        plan->lacks_steps = true;
        return false;
    }
    plan->steps = steps;
    plan->step_capacity = capacity;
    return true;
}

static inline weft_step *add_step(weft_plan *plan, weft_step_kind kind, weft_span data)
{
    static weft_step discarded;
    if (WEFT_UNLIKELY(plan->step_count == plan->step_capacity) && !grow(plan))
        return &discarded;
    weft_step *step = &plan->steps[plan->step_count++];
    step->kind = kind;
    step->data = data;
    return step;
}

static inline void add_message(weft_plan *plan, weft_step *step, const weft_team *team, int member)
{
    step->peer = weft_team_rank_of(team, member);
    step->comm = team->comm;
    step->plan = plan;
    if (++plan->width > plan->max_width)
        plan->max_width = plan->width;
}

void weft_plan_send(weft_plan *plan, const weft_team *team, int member, weft_span data)
{
    add_message(plan, add_step(plan, WEFT_STEP_SEND, data), team, member);
}

void weft_plan_receive(weft_plan *plan, const weft_team *team, int member, weft_span data)
{
    add_message(plan, add_step(plan, WEFT_STEP_RECEIVE, data), team, member);
}

void weft_plan_wait(weft_plan *plan)
{
    if (plan->width > 0)
        add_step(plan, WEFT_STEP_WAIT, (weft_span){0});
    plan->width = 0;
}

void weft_plan_copy(weft_plan *plan, weft_span to, weft_span from)
{
    bool same = to.buffer == from.buffer && to.count == from.count && to.type == from.type;
    if (!same && (to.count > 0 || from.count > 0))
        add_step(plan, WEFT_STEP_COPY, to)->from = from;
}

void weft_plan_reduce(weft_plan *plan, weft_span result, const void *left, const void *right)
{
    if (result.count == 0)
        return;
    weft_step *step = add_step(plan, WEFT_STEP_REDUCE, result);
    step->left = left;
    step->right = right;
}

void *weft_plan_allocate(weft_plan *plan, int64_t bytes)
{
    plan->scratch_bytes += bytes;
    if (bytes <= (int64_t)(sizeof plan->inline_scratch - plan->inline_used)) {
        char *buffer = plan->inline_scratch + plan->inline_used;
        plan->inline_used += ((size_t)bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        return buffer;
    }
    weft_scratch *scratch = malloc(sizeof *scratch + (size_t)bytes);
    if (!scratch)
        return NULL;
    scratch->next = plan->scratch;
    plan->scratch = scratch;
    return scratch->bytes;
}

/* The lowest offset that items touch, rounded down so that their origin is aligned, and the bytes
   from there. A user's operator may assign whole structs, so padding counts too. */
static bool measure(int64_t count, const weft_datatype *type, int64_t *lowest, int64_t *bytes)
{
    enum { MAX_PADDING = 64 << 10 }; /* more is a stride, and no struct */
    int64_t reach, low = type->true_lb, high = low + type->true_extent;
    if (__builtin_mul_overflow(count > 0 ? count - 1 : 0, type->extent, &reach))
        return false;
    int64_t before = low - type->lb, after = type->lb + type->extent - high;
    low -= before > 0 && before <= MAX_PADDING ? before : 0;
    high += after > 0 && after <= MAX_PADDING ? after : 0;
    if (reach < 0 ? __builtin_add_overflow(low, reach, &low)
                  : __builtin_add_overflow(high, reach, &high))
        return false;
    *lowest = low & -(int64_t)ALIGNMENT;
    return !__builtin_sub_overflow(high, *lowest, bytes);
}

weft_span weft_plan_scratch(weft_plan *plan, int64_t count, weft_datatype *type)
{
    int64_t lowest, bytes;
    char *buffer = measure(count, type, &lowest, &bytes) ? weft_plan_allocate(plan, bytes) : NULL;
    if (!buffer) {
        plan->lacks_scratch = true;
        return (weft_span){NULL, count, type};
    }
    return (weft_span){(void *)((uintptr_t)buffer - (uintptr_t)lowest), count, type};
}

int weft_plan_out_of_memory(weft_coll_kind kind)
{
    return weft_error(WEFT_ERR_NO_MEM, "out of memory for the steps and buffers of the %s",
                      weft_coll_name(kind));
}

static bool add_messages(weft_plan *plan)
{
    if (plan == &reserve)
        return false;
    free(plan->messages);
    plan->messages = calloc((size_t)plan->max_width, sizeof *plan->messages);
    plan->message_capacity = plan->messages ? plan->max_width : 0;
    return plan->messages != NULL;
}

int weft_plan_finish(weft_plan *plan)
{
    weft_plan_wait(plan);
    if (WEFT_UNLIKELY(plan->max_width > plan->message_capacity) && !add_messages(plan))
        plan->lacks_steps = true;
    if (WEFT_UNLIKELY(plan->lacks_steps || plan->lacks_scratch))
        return weft_plan_out_of_memory(plan->kind);
    return WEFT_SUCCESS;
}

/* Impossible where receivers accept short blocks: an empty message would be a valid result. */
bool weft_plan_drop_data(weft_plan *plan)
{
    if (plan->lacks_steps || !plan->short_is_error)
        return false;
    weft_step *kept = plan->steps;
    for (weft_step *step = plan->steps; step < plan->steps + plan->step_count; step++) {
        if (step->kind == WEFT_STEP_RECEIVE)
            step->data.count = 0;
        if (step->kind != WEFT_STEP_COPY && step->kind != WEFT_STEP_REDUCE)
            *kept++ = *step;
    }
    plan->step_count = (size_t)(kept - plan->steps);
    plan->starts_failed = true;
    return true;
}
