/* The steps that the constructors of communicators share. */
#include "objects/construct.h"

#include "coll/select.h"
#include "objects/errhandler.h"
#include "objects/group.h"
#include "objects/session.h"
#include "pml/select.h"
#include "runtime/comm.h"

#include <weft/pml.h>

weft_comm *weft_comm_draft(bool inter)
{
    weft_comm *draft = NULL;
    if (weft_comm_new(&draft) == WEFT_SUCCESS && inter)
        weft_comm_keep_if(weft_comm_new(&draft->local), &draft);
    return draft;
}

static int no_room(void)
{
    return weft_error(WEFT_ERR_OTHER,
                      "a process has no memory for another communicator, or already holds the %u "
                      "that the pml allows",
                      weft_pml_get_limits()->contexts);
}

int weft_check_contexts(const uint32_t *contexts, int count)
{
    for (int peer = 0; peer < count; peer++)
        if (contexts[peer] == WEFT_NO_CONTEXT)
            return no_room();
    return WEFT_SUCCESS;
}

int weft_comm_seat(weft_comm *draft, weft_group *group, weft_group *peers, const uint32_t *contexts)
{
    if (!draft)
        return no_room();
    if (contexts)
        WEFT_TRY(weft_check_contexts(contexts, peers->size));
    WEFT_TRY(weft_comm_set_members(draft, group, peers, contexts));
    return weft_coll_attach(draft);
}

int weft_comm_seat_procs(weft_comm *draft, const weft_proc *procs, const uint32_t *contexts,
                         int count, weft_session *session)
{
    weft_group *peers;
    WEFT_TRY(weft_group_new(procs, count, &peers));
    weft_group *group = draft && draft->local ? draft->local->group : peers;
    int result = weft_object_set_session(&peers->object, session);
    if (result == WEFT_SUCCESS)
        result = weft_comm_seat(draft, group, peers, contexts);
    weft_release(&peers->object);
    return result;
}

int weft_comm_inherit(weft_comm *comm, const weft_comm *parent)
{
    WEFT_TRY(weft_object_set_session(&comm->object, weft_session_of(&parent->object)));
    return weft_errhandler_inherit(&comm->object, &parent->object);
}

int weft_comm_keep_if(int result, weft_comm **comm)
{
    if (result != WEFT_SUCCESS && *comm) {
        weft_release(&(*comm)->object);
        *comm = NULL;
    }
    return result;
}

int weft_require_intra(const weft_comm *comm)
{
    if (!comm->local)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_COMM, "%s is an intercommunicator, which this call cannot take",
                      weft_object_label(&comm->object));
}

int weft_require_inter(const weft_comm *comm)
{
    if (comm->local)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_COMM, "%s is no intercommunicator",
                      weft_object_label(&comm->object));
}

int weft_require_subgroup(const weft_group *group, const weft_comm *comm)
{
    int inside;
    WEFT_TRY(weft_group_count_shared(group, comm->group, &inside));
    if (inside == group->size)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_GROUP, "%d of the group's %d members are not in %s",
                      group->size - inside, group->size, weft_object_label(&comm->object));
}
