/* Splits communicators by node, by a part of the hardware, or by process set. */
#include "mpi/comm/agreement.h"
#include "mpi/comm/construct.h"
#include "mpi/init/session.h"
#include "util/resource.h"

#include <weft/collectives.h>
#include <weft/node.h>

static const char RESOURCE_KEY[] = "mpi_hw_resource_type";

/* Each job numbers its nodes and processes by itself. */
static int64_t color_in_job(uint64_t index)
{
    return (int64_t)((weft_our_job->id ^ index) & INT64_MAX);
}

/* The ranks of a node can have different shared files, or none. A family of jobs has one. */
static int64_t color_of_shared_memory(void)
{
    uint64_t token = weft_node_token();
    return token ? (int64_t)(token >> 1) : color_in_job((uint64_t)weft_our_job->rank);
}

static int64_t color_of_resource(int type)
{
    if (type == WEFT_RESOURCE_NODE)
        return color_of_shared_memory();
    int instance = type < 0 ? -1 : weft_resource_instance(type);
    uint64_t node = (uint64_t)weft_proc_node(weft_our_job->rank);
    return instance < 0 ? -1 : color_in_job(node << 32 | (uint64_t)instance);
}

/* A process is a member of every process set that it can name. Two sets with the same name are
   equal or disjoint. */
static int64_t color_of_pset(const char *name)
{
    weft_group *group;
    if (weft_group_of_pset(name, &group) != WEFT_SUCCESS)
        return -1;
    int64_t color = color_in_job((uint64_t)weft_group_proc(group, 0));
    weft_release(&group->object);
    return color;
}

static int64_t guided_color(int split_type, const weft_info *info, const weft_comm *comm)
{
    const char *resource = weft_info_find(info, RESOURCE_KEY);
    const char *pset = weft_info_find(info, "mpi_pset_name");
    if (weft_info_says(info, RESOURCE_KEY, "mpi_shared_memory"))
        return color_of_shared_memory();
    if (resource)
        return color_of_resource(weft_resource_find(resource));
    bool has_psets = split_type == WEFT_COMM_TYPE_RESOURCE_GUIDED && weft_session_of(&comm->object);
    return pset && has_psets ? color_of_pset(pset) : -1;
}

static int note_resource(const char *name, weft_comm **made)
{
    if (!*made || !name)
        return WEFT_SUCCESS;
    return weft_comm_keep_if(weft_comm_keep_hint(*made, RESOURCE_KEY, name), made);
}

/* Takes the largest type of resource that gives some rank a strict subset. Ranks that passed
 * MPI_UNDEFINED do not know that the others search, so they are split off first. */
static int split_unguided(weft_comm *comm, weft_comm *willing, weft_info *info, weft_comm **made)
{
    for (int type = 0; type < WEFT_RESOURCE_TYPES; type++) {
        WEFT_TRY(weft_comm_divide(willing, color_of_resource(type), 0, made));
        if (*made && (*made)->size == comm->size)
            weft_comm_keep_if(WEFT_DECLINED, made);
        int divides = *made != NULL;
        WEFT_TRY(weft_comm_keep_if(
            weft_allreduce(WEFT_IN_PLACE, &divides, 1, WEFT_TYPE(INT), WEFT_OP(MAX), willing, NULL),
            made));
        if (!divides)
            continue;
        const char *name = weft_resource_name(type);
        if (*made && info && !weft_object_is_predefined(&info->object))
            WEFT_TRY(weft_comm_keep_if(weft_info_set(info, RESOURCE_KEY, name), made));
        return note_resource(name, made);
    }
    return WEFT_SUCCESS;
}

static int split_by(weft_comm *comm, int type, int key, weft_info *info, weft_comm **made)
{
    weft_comm *willing;
    int result;
    switch (type) {
    case WEFT_UNDEFINED:
        return weft_comm_divide(comm, -1, key, made);
    case WEFT_COMM_TYPE_SHARED:
        return weft_comm_divide(comm, color_of_resource(WEFT_RESOURCE_NODE), key, made);
    case WEFT_COMM_TYPE_HW_GUIDED:
    case WEFT_COMM_TYPE_RESOURCE_GUIDED:
        WEFT_TRY(weft_comm_divide(comm, guided_color(type, info, comm), key, made));
        return note_resource(weft_info_find(info, RESOURCE_KEY), made);
    case WEFT_COMM_TYPE_HW_UNGUIDED:
        WEFT_TRY(weft_require_intra(comm));
        WEFT_TRY(weft_comm_divide(comm, 0, key, &willing));
        result = split_unguided(comm, willing, info, made);
        weft_release(&willing->object);
        return result;
    default:
        return weft_error(WEFT_ERR_ARG, "split_type is %d, which is no MPI_COMM_TYPE_ value", type);
    }
}

int weft_comm_split_type(weft_comm *comm, int type, int key, weft_info *info, weft_comm **made)
{
    WEFT_TRY(split_by(comm, type, key, info, made));
    int result = *made ? weft_comm_set_info(*made, info) : WEFT_SUCCESS;
    return weft_comm_keep_if(weft_comm_agree(comm, NULL, result), made);
}
