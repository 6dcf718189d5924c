/* Groups of processes, kept as a stride where they can be. */
#include "object/pool.h"
#include "proc/comm.h"

#include <stdlib.h>
#include <string.h>

static weft_group empty = {.rank = WEFT_UNDEFINED, .stride = 1};

__attribute__((constructor)) static void predefine(void)
{
    weft_object_predefine(&empty.object, WEFT_KIND_GROUP, WEFT_ID_GROUP_EMPTY);
}

/* A list of members that is longer than this is allocated, and gets an index at its first search.
 */
enum { SHORT_LIST = 16 };

typedef struct indexed_group {
    weft_group group;
    int *ranks_by_proc; /* sorted; may be NULL */
    weft_proc short_list[SHORT_LIST];
} indexed_group;

static bool has_short_list(const weft_group *group)
{
    return group->procs == ((const indexed_group *)group)->short_list;
}

static void drop_list(weft_group *group)
{
    if (group->procs && !has_short_list(group))
        free(group->procs);
    group->procs = NULL;
}

static void destroy(weft_object *object)
{
    drop_list((weft_group *)object);
    free(((indexed_group *)object)->ranks_by_proc);
}

static weft_pool pool = {
    .kind = WEFT_KIND_GROUP, .object_bytes = sizeof(indexed_group), .destroy = destroy};

static weft_group *new_group(void)
{
    indexed_group *made = weft_pool_take(&pool);
    if (!made)
        return NULL;
    made->group.procs = NULL;
    made->ranks_by_proc = NULL;
    return &made->group;
}

static int find_unindexed(const weft_group *group, weft_proc proc)
{
    if (group->procs) {
        for (int rank = 0; rank < group->size; rank++)
            if (group->procs[rank] == proc)
                return rank;
        return WEFT_UNDEFINED;
    }
    int offset = proc - group->first, rank = offset / group->stride;
    return offset % group->stride == 0 && rank >= 0 && rank < group->size ? rank : WEFT_UNDEFINED;
}

static int by_proc(const void *left, const void *right, void *procs)
{
    return ((weft_proc *)procs)[*(const int *)left] - ((weft_proc *)procs)[*(const int *)right];
}

/* NULL where memory has run out. */
static const int *index_of(indexed_group *self)
{
    size_t size = (size_t)self->group.size;
    if (!self->ranks_by_proc && (self->ranks_by_proc = malloc(size * sizeof(int)))) {
        for (int rank = 0; rank < self->group.size; rank++)
            self->ranks_by_proc[rank] = rank;
        qsort_r(self->ranks_by_proc, size, sizeof(int), by_proc, self->group.procs);
    }
    return self->ranks_by_proc;
}

int weft_group_find(const weft_group *group, weft_proc proc)
{
    const int *ranks =
        group->procs && group->size > SHORT_LIST ? index_of((indexed_group *)group) : NULL;
    if (!ranks)
        return find_unindexed(group, proc);
    int low = 0, high = group->size - 1;
    while (low < high) {
        int middle = low + (high - low) / 2;
        if (group->procs[ranks[middle]] < proc)
            low = middle + 1;
        else
            high = middle;
    }
    return group->procs[ranks[low]] == proc ? ranks[low] : WEFT_UNDEFINED;
}

static void set_stride(weft_group *group, weft_proc first, int stride, int size)
{
    group->size = size;
    group->first = first;
    group->stride = size > 1 ? stride : 1;
    group->rank = find_unindexed(group, weft_our_job->rank);
}

int weft_group_new_strided(weft_proc first, int stride, int size, weft_group **group)
{
    if (size <= 0) {
        weft_retain(&empty.object);
        *group = &empty;
        return WEFT_SUCCESS;
    }
    *group = new_group();
    if (!*group)
        return WEFT_ERR_NO_MEM;
    set_stride(*group, first, stride, size);
    return WEFT_SUCCESS;
}

int weft_group_reserve(int capacity, weft_group **group)
{
    weft_group *made = new_group();
    if (!made)
        return WEFT_ERR_NO_MEM;
    made->procs = capacity <= SHORT_LIST ? ((indexed_group *)made)->short_list
                                         : malloc((size_t)capacity * sizeof *made->procs);
    if (!made->procs) {
        weft_release(&made->object);
        return weft_out_of_memory();
    }
    *group = made;
    return WEFT_SUCCESS;
}

void weft_group_finish(weft_group *group, int size)
{
    weft_proc *procs = group->procs, first = procs[0];
    int stride = size > 1 ? procs[1] - first : 1, regular = 1;
    while (regular < size && procs[regular] - procs[regular - 1] == stride)
        regular++;
    if (regular >= size) {
        drop_list(group);
        set_stride(group, first, stride, size);
        return;
    }
    weft_proc *shrunk = has_short_list(group) ? NULL : realloc(procs, (size_t)size * sizeof *procs);
    if (shrunk)
        group->procs = shrunk;
    set_stride(group, 0, 1, size);
}

int weft_group_new(const weft_proc *procs, int size, weft_group **group)
{
    if (size == 0)
        return weft_group_new_strided(0, 1, 0, group);
    WEFT_TRY(weft_group_reserve(size, group));
    memcpy((*group)->procs, procs, (size_t)size * sizeof *procs);
    weft_group_finish(*group, size);
    return WEFT_SUCCESS;
}
