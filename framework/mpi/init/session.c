/* Sessions and their process sets. */
#include "mpi/init/session.h"

#include "diagnosis/deadlock/deadlock.h"
#include "mca/param.h"
#include "mpi/errors/errhandler.h"
#include "mpi/info/info.h"
#include "mpi/init/finalize.h"
#include "mpi/pt2pt/buffer.h"
#include "pml/transfer.h"
#include "proc/comm.h"
#include "shmem/handover.h"
#include "util/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { PSET_WORLD, PSET_SELF, PSET_NODE, PSETS };

static const char *const pset_names[PSETS] = {"mpi://WORLD", "mpi://SELF", "weft://NODE"};
static const char *launch_kinds;

WEFT_CORE_PARAMS({"mpi_memory_alloc_kinds", WEFT_PARAM_STRING, "", &launch_kinds,
                  .help = "The kinds of memory that the program asks MPI to support"})

static void destroy(weft_object *object)
{
    weft_session *session = (weft_session *)object;
    if (session->hints)
        weft_release(&session->hints->object);
}

static weft_pool pool = {
    .kind = WEFT_KIND_SESSION, .object_bytes = sizeof(weft_session), .destroy = destroy};

int weft_object_set_session(weft_object *object, weft_session *session)
{
    if (!session || weft_object_is_predefined(object))
        return WEFT_SUCCESS;
    weft_full_metadata *metadata = weft_metadata_of(object);
    if (!metadata)
        return WEFT_ERR_NO_MEM;
    weft_retain(&session->object);
    metadata->session = session;
    if (object->kind == WEFT_KIND_COMM) {
        metadata->comm = (weft_comm *)object;
        LIST_INSERT_HEAD(&session->comms, metadata, session_link);
    }
    return WEFT_SUCCESS;
}

bool weft_memory_kind_is_supported(const char *kind)
{
    return weft_word_find("mpi,system,mpi:alloc_mem,mpi:win_allocate,mpi:win_allocate_shared",
                          kind) >= 0;
}

/* The standard wants each kind that was asked for, and is supported, repeated as it was asked. */
int weft_describe_memory_kinds(const weft_session *session, weft_info *info)
{
    const char *key = "mpi_memory_alloc_kinds";
    const char *asked = session ? weft_info_find(session->hints, key) : NULL;
    char kinds[WEFT_WORD_BYTES] = "mpi,system", kind[WEFT_WORD_BYTES];
    for (asked = asked ? asked : launch_kinds; weft_word_next(&asked, kind);)
        if (weft_memory_kind_is_supported(kind) && weft_word_find(kinds, kind) < 0)
            stpcpy(stpcpy(strchr(kinds, '\0'), ","), kind);
    return weft_info_set(info, key, kinds);
}

static int read_thread_level(const weft_info *info, int *level)
{
    static const int levels[] = {WEFT_THREAD_SINGLE, WEFT_THREAD_FUNNELED, WEFT_THREAD_SERIALIZED,
                                 WEFT_THREAD_MULTIPLE};
    const char *asked = weft_info_find(info, "thread_level");
    for (size_t index = 0; index < sizeof levels / sizeof *levels; index++) {
        *level = levels[index];
        if (weft_info_says(info, "thread_level", weft_thread_level_name(*level)))
            return WEFT_SUCCESS;
    }
    if (asked)
        return weft_error(WEFT_ERR_INFO_VALUE,
                          "thread_level is \"%s\", not a name such as MPI_THREAD_MULTIPLE", asked);
    return WEFT_SUCCESS;
}

static int set_up(weft_session *session, const weft_info *info, weft_errhandler *errhandler)
{
    WEFT_TRY(weft_object_set_errhandler(&session->object, errhandler));
    WEFT_TRY(read_thread_level(info, &session->thread_level));
    WEFT_TRY(weft_info_dup(info, &session->hints));
    weft_deadlock_expect_threads(); /* another session may have a higher thread level */
    weft_handover_volunteer();
    return weft_instance_retain();
}

int weft_session_init(const weft_info *info, weft_errhandler *errhandler, weft_session **session)
{
    weft_session *made = weft_object_new(&pool);
    if (!made)
        return WEFT_ERR_NO_MEM;
    int result = set_up(made, info, errhandler);
    if (result == WEFT_SUCCESS)
        *session = made;
    else
        weft_release(&made->object);
    return result;
}

void (*weft_finish_files_hook)(const weft_session *session);

void weft_finish_messages_of(weft_session *session)
{
    if (weft_finish_files_hook)
        weft_finish_files_hook(session);
    weft_finish_abandoned(session, false);
    weft_buffer_close_on_comms(session);
    weft_buffer_close(session ? &session->object : NULL);
}

int weft_session_finalize(weft_session **session)
{
    weft_instance_prepare_release(NULL);
    int result = weft_finalize_collectively(*session);
    weft_instance_release();
    weft_object_free(&(*session)->object);
    *session = NULL;
    return result;
}

int weft_session_get_info(const weft_session *session, weft_info **used)
{
    WEFT_TRY(weft_info_create(used));
    const char *level = weft_thread_level_name(session->thread_level);
    WEFT_TRY(weft_info_keep_if(weft_info_set(*used, "thread_level", level), used));
    return weft_info_keep_if(weft_describe_memory_kinds(session, *used), used);
}

int weft_session_get_num_psets(const weft_session *session, const weft_info *info, int *count)
{
    (void)session, (void)info;
    *count = PSETS;
    return WEFT_SUCCESS;
}

int weft_session_get_nth_pset(const weft_session *session, const weft_info *info, int n,
                              int *length, weft_text name)
{
    (void)session, (void)info;
    if (n < 0 || n >= PSETS)
        return weft_error(WEFT_ERR_ARG, "n is %d, but there are %d process sets", n, PSETS);
    weft_text_fill(name, pset_names[n]);
    *length = (int)strlen(pset_names[n]) + 1;
    return WEFT_SUCCESS;
}

static int group_of_node(weft_group **group)
{
    weft_proc *procs = calloc((size_t)weft_our_job->local_size, sizeof *procs);
    if (!procs)
        return weft_out_of_memory();
    for (int rank = 0; rank < weft_our_job->local_size; rank++)
        procs[rank] = weft_proc_of_local_rank(rank);
    int result = weft_group_new(procs, weft_our_job->local_size, group);
    free(procs);
    return result;
}

int weft_group_of_pset(const char *name, weft_group **group)
{
    if (strcasecmp(name, pset_names[PSET_WORLD]) == 0)
        return weft_group_new_strided(0, 1, weft_our_job->size, group);
    if (strcasecmp(name, pset_names[PSET_SELF]) == 0)
        return weft_group_new_strided(weft_our_job->rank, 1, 1, group);
    if (strcasecmp(name, pset_names[PSET_NODE]) == 0)
        return group_of_node(group);
    return weft_error(WEFT_ERR_ARG, "pset_name is \"%s\", but the process sets are %s, %s and %s",
                      name, pset_names[PSET_WORLD], pset_names[PSET_SELF], pset_names[PSET_NODE]);
}

int weft_session_get_pset_info(const weft_session *session, const char *name, weft_info **info)
{
    (void)session;
    weft_group *group;
    WEFT_TRY(weft_group_of_pset(name, &group));
    int size = group->size;
    weft_release(&group->object);
    WEFT_TRY(weft_info_create(info));
    return weft_info_keep_if(weft_info_setf(*info, "mpi_size", "%d", size), info);
}

int weft_group_from_session_pset(weft_session *session, const char *name, weft_group **group)
{
    WEFT_TRY(weft_group_of_pset(name, group));
    int result = weft_object_set_session(&(*group)->object, session);
    if (result != WEFT_SUCCESS)
        weft_release(&(*group)->object);
    return result;
}
