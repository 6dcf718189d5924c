/* Inquiries about communicators, their hints, and their end. */
#include "mpi/comm/comm.h"

#include "mpi/comm/attribute.h"
#include "mpi/comm/construct.h"
#include "mpi/comm/group.h"
#include "mpi/init/session.h"
#include "mpi/pt2pt/buffer.h"
#include "util/words.h"

/* Matching is as fast without these promises, so they are only kept and reported. */
static const char *const assertions[] = {
    "mpi_assert_no_any_tag",
    "mpi_assert_no_any_source",
    "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking",
    "mpi_assert_strict_persistent_collective_ordering",
    NULL,
};

int weft_comm_group(weft_comm *comm, weft_group **group)
{
    weft_retain(&comm->group->object);
    *group = comm->group;
    return WEFT_SUCCESS;
}

int weft_comm_remote_group(weft_comm *comm, weft_group **group)
{
    WEFT_TRY(weft_require_inter(comm));
    weft_retain(&comm->peers->object);
    *group = comm->peers;
    return WEFT_SUCCESS;
}

int weft_comm_remote_size(const weft_comm *comm, int *size)
{
    WEFT_TRY(weft_require_inter(comm));
    *size = comm->peer_count;
    return WEFT_SUCCESS;
}

int weft_comm_compare(const weft_comm *first, const weft_comm *second, int *result)
{
    *result = first == second ? WEFT_IDENT : WEFT_UNEQUAL;
    if (first == second || !first->local != !second->local)
        return WEFT_SUCCESS;
    int local, remote;
    WEFT_TRY(weft_group_compare(first->group, second->group, &local));
    WEFT_TRY(weft_group_compare(first->peers, second->peers, &remote));
    if (local != WEFT_UNEQUAL && remote != WEFT_UNEQUAL)
        *result = local == WEFT_IDENT && remote == WEFT_IDENT ? WEFT_CONGRUENT : WEFT_SIMILAR;
    return WEFT_SUCCESS;
}

int weft_comm_keep_hint(weft_comm *comm, const char *key, const char *value)
{
    weft_full_metadata *metadata = weft_metadata_of(&comm->object);
    if (!metadata)
        return WEFT_ERR_NO_MEM;
    if (!metadata->hints)
        WEFT_TRY(weft_info_create(&metadata->hints));
    return weft_info_set(metadata->hints, key, value);
}

static bool all_are_supported(const char *kinds)
{
    char kind[WEFT_WORD_BYTES];
    while (weft_word_next(&kinds, kind))
        if (!weft_memory_kind_is_supported(kind))
            return false;
    return true;
}

int weft_comm_set_info(weft_comm *comm, const weft_info *info)
{
    if (!info)
        return WEFT_SUCCESS;
    bool promised;
    for (const char *const *key = assertions; *key; key++)
        if (weft_info_flag(info, *key, &promised))
            WEFT_TRY(weft_comm_keep_hint(comm, *key, promised ? "true" : "false"));
    const char *key = "mpi_assert_memory_alloc_kinds", *kinds = weft_info_find(info, key);
    return kinds && all_are_supported(kinds) ? weft_comm_keep_hint(comm, key, kinds) : WEFT_SUCCESS;
}

static int describe(const weft_comm *comm, weft_info *used)
{
    const weft_full_metadata *metadata = weft_metadata_if_any(&comm->object);
    for (const char *const *key = assertions; *key; key++)
        WEFT_TRY(weft_info_set(used, *key, "false"));
    WEFT_TRY(weft_info_merge(used, metadata ? metadata->hints : NULL));
    return weft_describe_memory_kinds(weft_session_of(&comm->object), used);
}

int weft_comm_get_info(const weft_comm *comm, weft_info **used)
{
    WEFT_TRY(weft_info_create(used));
    return weft_info_keep_if(describe(comm, *used), used);
}

int weft_comm_retire(weft_comm *comm)
{
    weft_object *object = &comm->object;
    if (weft_object_is_predefined(object))
        return weft_error(WEFT_ERR_COMM, "%s is predefined, and cannot be freed",
                          weft_object_label(object));
    if (object->metadata) {
        WEFT_TRY(weft_attributes_clear(object));
        weft_buffer_close(object);
    }
    return WEFT_SUCCESS;
}

int weft_comm_free(weft_comm **comm)
{
    WEFT_TRY(weft_comm_retire(*comm));
    weft_object_free(&(*comm)->object);
    *comm = NULL;
    return WEFT_SUCCESS;
}
