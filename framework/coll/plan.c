/* Building plans. Their memory is kept for the next call, so a small one allocates nothing. */
#include "coll/plan.h"
#include <stdlib.h>

enum { FIRST_STEPS = 32, KEPT_STEPS = 1024, KEPT_PLANS = 16, ALIGNMENT = _Alignof(max_align_t) };

typedef struct weft_scratch {
    struct weft_scratch *next;
    _Alignas(max_align_t) char bytes[];
} weft_scratch;

static weft_plan *spare_plans;
static int spare_count;

/* Data that goes straight to its place may be short, as in a message. If it is passed on, the
   missing part would arrive as wrong data. */
static bool goes_straight(const weft_collective *call)
{
    return call->neighbours || (call->varying && !call->op && call->kind != WEFT_COLL_ALLGATHER);
}

weft_plan *weft_plan_new(const weft_collective *call)
{
    weft_plan *plan = spare_plans;
    if (plan) {
        spare_plans = plan->next_spare;
        spare_count--;
    } else if (!(plan = calloc(1, sizeof *plan))) {
        (void)weft_out_of_memory();
        return NULL;
    }
    plan->step_count = plan->near_used = 0;
    plan->width = plan->widest = 0;
    plan->scratch_bytes = 0;
    plan->starved = false;
    plan->kind = call->kind;
    plan->tag = call->tag;
    plan->rank = call->team->comm->rank;
    plan->short_is_error = !goes_straight(call);
    plan->starts_spoiled = call->spoiled;
    plan->op = (weft_op *)call->op;
    return plan;
}

void weft_plan_free(weft_plan *plan)
{
    while (plan->scratch) {
        weft_scratch *scratch = plan->scratch;
        plan->scratch = scratch->next;
        free(scratch);
    }
    if (spare_count < KEPT_PLANS && plan->step_capacity <= KEPT_STEPS) {
        plan->next_spare = spare_plans;
        spare_plans = plan;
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
    weft_step *steps = plan->starved ? NULL : reallocarray(plan->steps, capacity, sizeof *steps);
    if (!steps) {
        plan->starved = true;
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
    if (++plan->width > plan->widest)
        plan->widest = plan->width;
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

static char *allocate(weft_plan *plan, int64_t bytes)
{
    plan->scratch_bytes += bytes;
    if (bytes <= (int64_t)(sizeof plan->near - plan->near_used)) {
        char *room = plan->near + plan->near_used;
        plan->near_used += ((size_t)bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        return room;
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
    enum { MOST_PADDING = 64 << 10 }; /* more is a stride, and no struct */
    int64_t reach, low = type->true_lb, high = low + type->true_extent;
    if (__builtin_mul_overflow(count > 0 ? count - 1 : 0, type->extent, &reach))
        return false;
    int64_t before = low - type->lb, after = type->lb + type->extent - high;
    low -= before > 0 && before <= MOST_PADDING ? before : 0;
    high += after > 0 && after <= MOST_PADDING ? after : 0;
    if (reach < 0 ? __builtin_add_overflow(low, reach, &low)
                  : __builtin_add_overflow(high, reach, &high))
        return false;
    *lowest = low & -(int64_t)ALIGNMENT;
    return !__builtin_sub_overflow(high, *lowest, bytes);
}

weft_span weft_plan_scratch(weft_plan *plan, int64_t count, weft_datatype *type)
{
    int64_t lowest, bytes;
    char *room = measure(count, type, &lowest, &bytes) ? allocate(plan, bytes) : NULL;
    if (!room) {
        plan->starved = true;
        return (weft_span){NULL, count, type};
    }
    return (weft_span){(void *)((uintptr_t)room - (uintptr_t)lowest), count, type};
}

int weft_plan_finish(weft_plan *plan)
{
    weft_plan_wait(plan);
    if (WEFT_UNLIKELY(plan->widest > plan->message_capacity)) {
        free(plan->messages);
        plan->messages = calloc((size_t)plan->widest, sizeof *plan->messages);
        plan->message_capacity = plan->messages ? plan->widest : 0;
        plan->starved |= !plan->messages;
    }
    if (WEFT_UNLIKELY(plan->starved))
        return weft_error(WEFT_ERR_NO_MEM, "out of memory for the steps and buffers of the %s",
                          weft_coll_name(plan->kind));
    return WEFT_SUCCESS;
}
