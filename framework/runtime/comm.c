/* Communicators' members, and the cycle of context ids. */
#include "runtime/comm.h"

#include "base/pool.h"
#include "runtime/topology.h"

#include <assert.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_HOOKS = 8 };

/* All communicators form a ring in the order of their ids, which `ends` closes. */
typedef struct listed_comm {
    weft_comm comm;
    struct listed_comm *lower, *higher;
} listed_comm;

static listed_comm ends = {.comm.context = UINT32_MAX, .lower = &ends, .higher = &ends};
static uint32_t next_context = WEFT_FIRST_CONTEXT;
static listed_comm *ahead = &ends; /* the first whose id is at least next_context */
static uint32_t contexts_in_use = WEFT_FIRST_CONTEXT;
static bool wrapped;

static uint32_t context_limit = UINT32_MAX;
static int rank_limit = INT_MAX;

static void (*destroy_hooks[MOST_HOOKS])(weft_comm *comm);
static int hook_count;
static void (*reuse_hook)(uint32_t context);

void weft_comm_set_limits(uint32_t contexts, int ranks)
{
    context_limit = contexts;
    rank_limit = ranks;
}

void weft_comm_on_destroy(void (*hook)(weft_comm *comm))
{
    assert(hook_count < MOST_HOOKS);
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
        ahead = ends.higher;
        wrapped = true;
    }
    while (ahead->comm.context < next_context)
        ahead = ahead->higher;
}

static void take_context(listed_comm *listed)
{
    while (ahead->comm.context == next_context)
        move_to(next_context + 1);
    listed->comm.context = next_context;
    listed->higher = ahead;
    listed->lower = ahead->lower;
    listed->lower->higher = ahead->lower = listed;
    contexts_in_use++;
    if (wrapped && reuse_hook)
        reuse_hook(next_context);
    move_to(next_context + 1);
}

static void return_context(listed_comm *listed)
{
    if (ahead == listed)
        ahead = listed->higher;
    listed->lower->higher = listed->higher;
    listed->higher->lower = listed->lower;
    contexts_in_use--;
}

/* Ranks that have made fewer communicators catch up, so that the next one's ids are equal. A peer
   that seems far ahead has only not wrapped around yet. */
static void catch_up_with(uint32_t context)
{
    if (context >= next_context && context - next_context < context_limit / 16)
        move_to(context + 1);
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

int weft_comm_set_contexts(weft_comm *comm, const uint32_t *contexts)
{
    int count = comm->peer_count;
    uint32_t differences = 0, highest = 0;
    for (int peer = 0; peer < count; peer++) {
        differences |= contexts[peer] ^ comm->context;
        highest = contexts[peer] > highest ? contexts[peer] : highest;
    }
    if (!differences)
        return WEFT_SUCCESS;
    comm->peer_contexts = malloc((size_t)count * sizeof *contexts);
    if (!comm->peer_contexts)
        return weft_out_of_memory();
    memcpy(comm->peer_contexts, contexts, (size_t)count * sizeof *contexts);
    catch_up_with(highest);
    return WEFT_SUCCESS;
}

int weft_comm_set_members(weft_comm *comm, weft_group *group, weft_group *peers,
                          const uint32_t *contexts)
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
    return contexts ? weft_comm_set_contexts(comm, contexts) : WEFT_SUCCESS;
}

weft_comm *weft_comm_after(const weft_comm *comm)
{
    listed_comm *next = (comm ? (const listed_comm *)comm : &ends)->higher;
    return next == &ends ? NULL : &next->comm;
}
