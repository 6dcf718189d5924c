/* Which components serve a communicator, and the offer of each call to them in turn. */
#include "coll/select.h"
#include "coll/cache.h"
#include "coll/dispatch.h"
#include "mca/loader.h"
#include "mca/param.h"
#include "pml/select.h"
#include "proc/comm.h"
#include "proc/runtime.h"
#include "util/log.h"
#include <stdlib.h>
#include <weft/pml.h>
#include <weft/tool.h>

WEFT_FRAMEWORK(coll, "Collective operations")

static int64_t attach_after;
static bool two_levels;

WEFT_CORE_PARAMS({"coll_base_attach_after", WEFT_PARAM_INT, "32", &attach_after,
                  .help = "Collectives on a communicator before components such as sm "
                          "set it up, and before its plans are reused"},
                 {"coll_base_two_levels", WEFT_PARAM_BOOL, "true", &two_levels,
                  .help = "Across nodes, work within each node and then among one leader a node"})

/* The low bits of a tag keep apart the sequences that share a lane. Persistent collectives keep
   their tags for long, and an intercommunicator's also use its local communicator. */
enum { TAG_PERSISTENT = 1, TAG_INTER = 2, TAG_STEP = 4 };

typedef struct module {
    const weft_coll_ops *ops; /* NULL until it is attached */
    void *state;
    int64_t *calls; /* that the component has served, on all communicators */
} module;

typedef struct weft_coll_state {
    weft_team team, remote;
    weft_levels *levels;
    bool has_teams, has_started, has_plans;
    int64_t calls_to_attach; /* negative once that is over */
    unsigned next_tag[2];    /* by whether the call is persistent */
    module modules[];        /* one a candidate */
} weft_coll_state;

static const weft_candidate *ranked;
static int candidate_count;
static int64_t *call_counts; /* one for each candidate */
static unsigned tag_mask;

static void detach(weft_comm *comm)
{
    weft_coll_state *state = comm->coll;
    if (!state)
        return;
    if (state->has_plans)
        weft_plan_forget(comm);
    for (module *each = state->modules; each < state->modules + candidate_count; each++)
        if (each->ops && each->ops->attach && each->ops->detach)
            each->ops->detach(each->state);
    free(state->levels);
    free(state);
    comm->coll = NULL;
}

static int add_pvars(void)
{
    if (!call_counts && !(call_counts = calloc((size_t)candidate_count, sizeof *call_counts)))
        return weft_out_of_memory();
    int64_t *count = call_counts;
    for (const weft_candidate *each = ranked; each; each = each->next)
        WEFT_TRY(weft_pvar_add(each->component, "calls", WEFT_PVAR_COUNT, count++,
                               "Collective calls that this component has served"));
    return WEFT_SUCCESS;
}

int weft_coll_start(void)
{
    WEFT_TRY(weft_framework_open(&weft_coll_framework, &ranked));
    bool any_ready = false;
    candidate_count = 0;
    for (const weft_candidate *each = ranked; each; each = each->next) {
        candidate_count++;
        if (((const weft_coll_ops *)each->ops)->attach) {
            weft_set_message("it serves a communicator only after its first collectives");
            weft_candidate_declined(each);
        } else {
            weft_candidate_chosen(each);
            any_ready = true;
        }
    }
    if (!any_ready)
        return weft_framework_none(&weft_coll_framework, "a new communicator");
    weft_framework_explain(&weft_coll_framework, "a new communicator");
    unsigned tags = (unsigned)weft_pml_get_limits()->largest_tag + 1;
    tag_mask = (1U << (31 - __builtin_clz(tags))) - 1;
    weft_comm_on_destroy(detach);
    return add_pvars();
}

int weft_coll_attach(weft_comm *comm)
{
    weft_coll_state *state = malloc(sizeof *state + (size_t)candidate_count * sizeof(module));
    if (!state)
        return weft_out_of_memory();
    state->levels = NULL;
    state->has_teams = state->has_started = state->has_plans = false;
    state->calls_to_attach = attach_after;
    state->next_tag[0] = state->next_tag[1] = 0;
    module *next = state->modules;
    for (const weft_candidate *each = ranked; each; each = each->next) {
        const weft_coll_ops *ops = each->ops;
        *next = (module){ops->attach ? NULL : ops, NULL, &call_counts[next - state->modules]};
        next++;
    }
    comm->coll = state;
    return WEFT_SUCCESS;
}

static int node_of_rank(const weft_comm *comm, int rank)
{
    return weft_proc_node(weft_group_proc(comm->group, rank));
}

static int find_levels(const weft_comm *comm, weft_coll_state *state)
{
    const weft_group *group = comm->group;
    int per_node = weft_ranks_per_node();
    if (per_node && !group->procs && group->stride == 1 && group->first % per_node == 0 &&
        group->first + group->size <= weft_our_job->size)
        return weft_levels_new_regular(&state->team, per_node, &state->levels);
    return weft_levels_new(&state->team, node_of_rank, weft_our_job->node_count, &state->levels);
}

static bool may_have_levels(const weft_comm *comm)
{
    return two_levels && weft_our_job->node_count > 1 && comm->size > 2;
}

bool weft_coll_is_prepared(const weft_comm *comm)
{
    return comm->coll->has_started || !may_have_levels(comm);
}

/* Left to the first collective, which many communicators never see. */
int weft_coll_prepare(weft_comm *comm)
{
    weft_coll_state *state = comm->coll;
    if (state->has_teams)
        return WEFT_SUCCESS;
    state->team =
        (weft_team){comm->local ? comm->local : comm, comm->rank, comm->size, .stride = 1};
    state->remote = (weft_team){comm, WEFT_UNDEFINED, comm->peer_count, .stride = 1};
    if (comm->local || comm->size == 1)
        state->calls_to_attach = -1;
    if (may_have_levels(comm))
        WEFT_TRY(find_levels(comm, state));
    state->has_teams = true;
    return WEFT_SUCCESS;
}

static int attach_candidate(weft_coll_state *state, const weft_candidate *candidate, module *place)
{
    const weft_coll_ops *ops = candidate->ops;
    int result =
        ops->attach ? ops->attach(&state->team, state->levels, &place->state) : WEFT_SUCCESS;
    if (result == WEFT_DECLINED) {
        weft_candidate_declined(candidate);
        return WEFT_SUCCESS;
    }
    WEFT_TRY(result);
    place->ops = ops;
    weft_candidate_chosen(candidate);
    return WEFT_SUCCESS;
}

/* If the ranks have different lists of components, they use only those that need no set-up. */
static int attach_components(weft_comm *comm)
{
    int64_t fingerprint = (int64_t)(weft_candidates_hash(ranked) >> 1);
    int64_t bounds[] = {fingerprint, -fingerprint};
    WEFT_TRY(
        weft_allreduce(WEFT_IN_PLACE, bounds, 2, WEFT_TYPE(INT64_T), WEFT_OP(MAX), comm, NULL));
    if (bounds[0] != -bounds[1])
        return WEFT_SUCCESS;
    module *place = comm->coll->modules;
    for (const weft_candidate *each = ranked; each; each = each->next)
        WEFT_TRY(attach_candidate(comm->coll, each, place++));
    weft_framework_explain(&weft_coll_framework, "a long-lived communicator");
    return WEFT_SUCCESS;
}

/* Calls of every form count towards the set-up, but only a blocking one may wait for it. */
static int count_call(weft_comm *comm, const weft_call *form)
{
    if (form && comm->coll->calls_to_attach == 0)
        return WEFT_SUCCESS;
    return comm->coll->calls_to_attach-- == 0 ? attach_components(comm) : WEFT_SUCCESS;
}

static inline int build(const module *planner, const weft_collective *call, weft_plan *plan)
{
    WEFT_TRY(planner->ops->plan(planner->state, call, plan));
    WEFT_TRY(weft_plan_finish(plan));
    if (WEFT_UNLIKELY(call->failed)) /* its buffers may be missing */
        weft_plan_drop_data(plan);
    return WEFT_SUCCESS;
}

/* A rank that left a call without its messages would leave the others waiting. So it executes
   the static reserve plan: normally if the call blocks and has its buffers, and otherwise without
   data, so that the other ranks fail too. */
static __attribute__((cold)) int run_without_memory(const module *planner,
                                                    const weft_collective *call, weft_comm *comm,
                                                    bool blocking)
{
    weft_plan *plan = weft_plan_take_reserve(call);
    if (!plan)
        return WEFT_ERR_NO_MEM;
    int result = build(planner, call, plan);
    if (result == WEFT_SUCCESS && blocking)
        return weft_plan_execute(plan, comm, NULL);
    if (!weft_plan_drop_data(plan)) {
        weft_plan_free(plan);
        return weft_plan_out_of_memory(call->kind);
    }
    /* Another rank may end the job before our call has returned the cause. */
    weft_say("the %s has failed: out of memory", weft_coll_name(call->kind));
    if (blocking)
        weft_plan_execute(plan, comm, NULL);
    else
        weft_plan_detach_reserve(plan, comm);
    return weft_plan_out_of_memory(call->kind);
}

/* A short-lived communicator would only evict the plans of others. The cache knows a team by its
   address, so it must be one that lasts as long as the communicator. */
static inline bool may_reuse_plan(const module *planner, const weft_collective *call,
                                  const weft_coll_state *state, const weft_call *form)
{
    return planner->ops->plans_repeat && state->next_tag[0] > attach_after && !call->failed &&
           !(form && form->persistent) &&
           (call->team == &state->team ||
            (state->levels &&
             (call->team == &state->levels->leaders || call->team == &state->levels->node)));
}

static int get_plan(const module *planner, const weft_collective *call, weft_comm *comm,
                    const weft_call *form, weft_plan **plan)
{
    bool is_reusable = may_reuse_plan(planner, call, comm->coll, form);
    if (is_reusable && (*plan = weft_plan_find(planner, call)))
        return WEFT_SUCCESS;
    if (!(*plan = weft_plan_new(call)))
        return WEFT_ERR_NO_MEM;
    int result = build(planner, call, *plan);
    if (result != WEFT_SUCCESS) {
        weft_plan_free(*plan);
    } else if (is_reusable) {
        weft_plan_make_reusable(*plan, planner, call, comm);
        comm->coll->has_plans = true;
    }
    return result;
}

static int plan_and_execute(const module *planner, const weft_collective *call, weft_comm *comm,
                            weft_call *form)
{
    weft_plan *plan;
    int result = get_plan(planner, call, comm, form, &plan);
    if (WEFT_LIKELY(result == WEFT_SUCCESS)) {
        if (!form)
            return weft_plan_execute(plan, comm, NULL);
        result = weft_plan_execute(plan, comm, form); /* fails only if it has not started */
    }
    if (WEFT_LIKELY(result != WEFT_ERR_NO_MEM) || (form && form->persistent))
        return result;
    return run_without_memory(planner, call, comm, !form);
}

static inline void visit_types(const weft_collective *call, void (*visit)(weft_object *object))
{
    if (call->send.span.type)
        visit(&call->send.span.type->object);
    if (call->receive.span.type)
        visit(&call->receive.span.type->object);
}

static inline int run_now(const module *runner, const weft_collective *call)
{
    visit_types(call, weft_retain); /* another thread may free them meanwhile */
    int result = runner->ops->run(runner->state, call);
    visit_types(call, weft_release);
    return result;
}

static inline int offer(const weft_collective *call, weft_comm *comm, weft_call *form,
                        bool plans_only)
{
    const module *modules = comm->coll->modules;
    for (const module *each = modules; each < modules + candidate_count; each++) {
        const weft_coll_ops *ops = each->ops;
        int result = WEFT_DECLINED;
        if (!ops)
            continue;
        if (!form && ops->run && !plans_only)
            result = run_now(each, call);
        else if (form && ops->start && !form->persistent)
            result = ops->start(each->state, call, &form->request);
        if (result == WEFT_DECLINED && ops->plan)
            result = plan_and_execute(each, call, comm, form);
        if (result != WEFT_DECLINED) {
            ++*each->calls;
            return result;
        }
    }
    return weft_error(WEFT_ERR_UNSUPPORTED_OPERATION,
                      "no coll component serves this %s; see the parameter coll",
                      weft_coll_name(call->kind));
}

int weft_coll_delegate(const weft_collective *part)
{
    return offer(part, part->team->comm, NULL, true);
}

int weft_coll_execute(const weft_collective *call, weft_planner planner, void *state)
{
    const module own = {&(weft_coll_ops){.plan = planner}, state, NULL};
    return plan_and_execute(&own, call, call->team->comm, NULL);
}

static inline int next_tag(weft_comm *comm, bool persistent)
{
    unsigned sequence = comm->coll->next_tag[persistent]++ * TAG_STEP & tag_mask;
    return (int)sequence | (persistent ? TAG_PERSISTENT : 0) | (comm->local ? TAG_INTER : 0);
}

int weft_coll_reserve_tag(weft_comm *comm)
{
    return next_tag(comm, false);
}

int weft_coll_dispatch(weft_collective *call, weft_comm *comm, weft_call *form)
{
    weft_coll_state *state = comm->coll;
    if (WEFT_UNLIKELY(!state->has_started)) {
        WEFT_TRY(weft_coll_prepare(comm));
        state->has_started = true;
    }
    if (WEFT_UNLIKELY(state->calls_to_attach >= 0) && !call->neighbours)
        WEFT_TRY(count_call(comm, form));
    call->tag = next_tag(comm, form && form->persistent);
    call->team = &state->team;
    call->remote = comm->local ? &state->remote : NULL;
    call->levels = state->levels;
    return offer(call, comm, form, false);
}
