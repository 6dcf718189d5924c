/* Groups of processes, kept as a stride where they can be. */
#include "base/pool.h"
#include "runtime/comm.h"

#include <stdlib.h>
#include <string.h>

static weft_group empty = {.rank = WEFT_UNDEFINED, .stride = 1};

__attribute__((constructor)) static void predefine(void)
{
    weft_object_predefine(&empty.object, WEFT_KIND_GROUP, WEFT_ID_GROUP_EMPTY);
}

static void destroy(weft_object *object)
{
    free(((weft_group *)object)->procs);
}

static weft_pool pool = {
    .kind = WEFT_KIND_GROUP, .object_bytes = sizeof(weft_group), .destroy = destroy};

int weft_group_find(const weft_group *group, weft_proc proc)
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

/* Takes over `procs`. */
static int make(weft_proc *procs, weft_proc first, int stride, int size, weft_group **group)
{
    weft_group *made = weft_pool_take(&pool);
    if (!made) {
        free(procs);
        return WEFT_ERR_NO_MEM;
    }
    made->size = size;
    made->procs = procs;
    made->first = first;
    made->stride = stride;
    made->rank = weft_group_find(made, weft_our_job->rank);
    *group = made;
    return WEFT_SUCCESS;
}

int weft_group_new_strided(weft_proc first, int stride, int size, weft_group **group)
{
    if (size > 0)
        return make(NULL, first, size > 1 ? stride : 1, size, group);
    weft_retain(&empty.object);
    *group = &empty;
    return WEFT_SUCCESS;
}

int weft_group_new(const weft_proc *procs, int size, weft_group **group)
{
    int stride = size > 1 ? procs[1] - procs[0] : 1, regular = 1;
    while (regular < size && procs[regular] - procs[regular - 1] == stride)
        regular++;
    if (regular >= size)
        return weft_group_new_strided(size > 0 ? procs[0] : 0, stride, size, group);
    weft_proc *copy = malloc((size_t)size * sizeof *copy);
    if (!copy)
        return weft_out_of_memory();
    memcpy(copy, procs, (size_t)size * sizeof *copy);
    return make(copy, 0, 1, size, group);
}
