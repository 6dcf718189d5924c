/* Communicators' members, and the cycle of context ids. */
#include "proc/comm.h"

#include "object/pool.h"
#include "proc/runtime.h"
#include "proc/topology.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { MAX_HOOKS = 8 };

typedef struct listed_comm {
    weft_comm comm;
    TAILQ_ENTRY(listed_comm) link;
} listed_comm;

static TAILQ_HEAD(, listed_comm) comms = TAILQ_HEAD_INITIALIZER(comms); /* in the order of ids */
static uint32_t next_context = WEFT_FIRST_CONTEXT;
static listed_comm *ahead; /* the first whose id is at least next_context, or NULL */
static uint32_t contexts_in_use = WEFT_FIRST_CONTEXT;
static bool wrapped;

static uint32_t context_limit = UINT32_MAX;
static int rank_limit = INT_MAX;

static void (*destroy_hooks[MAX_HOOKS])(weft_comm *comm);
static int hook_count;
static void (*reuse_hook)(uint32_t context);

void weft_comm_set_limits(uint32_t contexts, int ranks)
{
    context_limit = contexts;
    rank_limit = ranks;
}

void weft_comm_on_destroy(void (*hook)(weft_comm *comm))
{
    assert(hook_count < MAX_HOOKS);
    destroy_hooks[hook_count++] = hook;
}

void weft_comm_on_reuse(void (*hook)(uint32_t context))
{
    reuse_hook = hook;
}

static void move_to(uint32_t context)
{
    next_context = context;
    if (context >= context_limit) {
        next_context = WEFT_FIRST_CONTEXT;
        ahead = TAILQ_FIRST(&comms);
        wrapped = true;
    }
    while (ahead && ahead->comm.context < next_context)
        ahead = TAILQ_NEXT(ahead, link);
}

static void take_context(listed_comm *listed)
{
    while (ahead && ahead->comm.context == next_context)
        move_to(next_context + 1);
    listed->comm.context = next_context;
    if (ahead)
        TAILQ_INSERT_BEFORE(ahead, listed, link);
    else
        TAILQ_INSERT_TAIL(&comms, listed, link);
    contexts_in_use++;
    if (wrapped && reuse_hook)
        reuse_hook(next_context);
    move_to(next_context + 1);
}

static void return_context(listed_comm *listed)
{
    if (ahead == listed)
        ahead = TAILQ_NEXT(listed, link);
    TAILQ_REMOVE(&comms, listed, link);
    contexts_in_use--;
}

uint32_t weft_comm_next_context(void)
{
    return next_context;
}

/* An id behind the next one may have been in use lately, so it is not taken. One that seems far
   ahead comes from a process that has not wrapped around yet. */
void weft_comm_move_context(weft_comm *comm, uint32_t context)
{
    if (comm->context == context)
        return;
    return_context((listed_comm *)comm);
    if (context >= next_context && context - next_context < context_limit / 2)
        move_to(context);
    take_context((listed_comm *)comm);
}

static void destroy(weft_object *object)
{
    weft_comm *comm = (weft_comm *)object;
    for (int hook = hook_count - 1; hook >= 0; hook--)
        destroy_hooks[hook](comm);
    return_context((listed_comm *)comm);
    if (comm->group) {
        weft_release(&comm->group->object);
        weft_release(&comm->peers->object);
    }
    if (comm->local)
        weft_release(&comm->local->object);
    if (comm->topology && --comm->topology->references == 0)
        free(comm->topology);
    free(comm->peer_contexts);
}

static weft_pool pool = {
    .kind = WEFT_KIND_COMM, .object_bytes = sizeof(listed_comm), .destroy = destroy};

int weft_comm_new(weft_comm **comm)
{
    if (contexts_in_use >= context_limit)
        return weft_error(WEFT_ERR_OTHER, "too many communicators: the pml has ids for %u",
                          context_limit);
    listed_comm *listed = weft_object_new(&pool);
    if (!listed)
        return WEFT_ERR_NO_MEM;
    take_context(listed);
    *comm = &listed->comm;
    return WEFT_SUCCESS;
}

int weft_comm_set_members(weft_comm *comm, weft_group *group, weft_group *peers)
{
    if (group->size > rank_limit || peers->size > rank_limit)
        return weft_error(WEFT_ERR_OTHER, "the pml allows at most %d ranks in a communicator",
                          rank_limit);
    weft_retain(&group->object);
    weft_retain(&peers->object);
    comm->group = group;
    comm->peers = peers;
    comm->rank = group->rank;
    comm->size = group->size;
    comm->peer_count = peers->size;
    return WEFT_SUCCESS;
}

bool weft_comm_local_group_is_first(const weft_comm *comm)
{
    weft_proc_id ours = weft_proc_identify(weft_group_proc(comm->group, 0));
    weft_proc_id theirs = weft_proc_identify(weft_group_proc(comm->peers, 0));
    return ours.job != theirs.job ? ours.job < theirs.job : ours.rank <= theirs.rank;
}

weft_comm *weft_comm_after(const weft_comm *comm)
{
    listed_comm *next = comm ? TAILQ_NEXT((const listed_comm *)comm, link) : TAILQ_FIRST(&comms);
    return next ? &next->comm : NULL;
}

static bool has_other_jobs(const weft_group *group)
{
    for (int rank = 0; rank < group->size; rank++)
        if (weft_group_proc(group, rank) >= weft_our_job->size)
            return true;
    return false;
}

bool weft_comm_has_other_jobs(const weft_comm *comm)
{
    return weft_other_job_at(0, &(uint64_t){0}) &&
           (has_other_jobs(comm->group) || has_other_jobs(comm->peers));
}
