/* The shared file pointer as an atomic counter in memory that all ranks of one node map. */
#include <stdlib.h>
#include <weft/osc.h>
#include <weft/sharedfp.h>

static _Atomic int64_t *counter_of(const weft_sharedfp *pointer)
{
    const weft_segment *segment = pointer->state;
    return segment->memory;
}

static int fetch_and_add(weft_sharedfp *pointer, int64_t etypes, int64_t *before)
{
    *before = atomic_fetch_add(counter_of(pointer), etypes);
    return WEFT_SUCCESS;
}

static int set(weft_sharedfp *pointer, int64_t etypes)
{
    atomic_store(counter_of(pointer), etypes);
    return WEFT_SUCCESS;
}

static int query(const weft_sharedfp *pointer)
{
    const weft_group *group = pointer->comm->group;
    for (int rank = 0; rank < group->size; rank++)
        if (weft_proc_local_rank(weft_group_proc(group, rank)) < 0)
            return weft_decline("the ranks are not all of one job on one node");
    return WEFT_SUCCESS;
}

static int detach(weft_sharedfp *pointer)
{
    weft_segment_detach(pointer->state);
    free(pointer->state);
    return WEFT_SUCCESS;
}

static int attach(weft_sharedfp *pointer)
{
    pointer->state = calloc(1, sizeof(weft_segment));
    int result = weft_agree(pointer->state ? WEFT_SUCCESS : weft_out_of_memory(), pointer->comm);
    if (result == WEFT_SUCCESS)
        result = weft_segment_share(sizeof(int64_t), pointer->comm, pointer->state);
    if (result != WEFT_SUCCESS)
        free(pointer->state);
    return result;
}

WEFT_COMPONENT(sharedfp, sm, .summary = "Shared file pointer in shared memory", .priority = 30,
               .ops = &(const weft_sharedfp_ops){.query = query,
                                                 .attach = attach,
                                                 .detach = detach,
                                                 .fetch_and_add = fetch_and_add,
                                                 .set = set});
