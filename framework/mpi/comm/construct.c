/* The steps that the constructors of communicators share. */
#include "mpi/comm/construct.h"

#include "coll/select.h"
#include "mpi/comm/agreement.h"
#include "mpi/comm/group.h"
#include "mpi/errors/errhandler.h"
#include "mpi/init/session.h"
#include "proc/comm.h"

static int draft_one(weft_comm **draft)
{
    WEFT_TRY(weft_comm_new(draft));
    return weft_comm_keep_if(weft_coll_attach(*draft), draft);
}

int weft_comm_draft(bool inter, weft_comm **draft)
{
    weft_comm *local = *draft = NULL;
    if (inter)
        WEFT_TRY(draft_one(&local));
    WEFT_TRY(weft_comm_keep_if(draft_one(draft), &local));
    (*draft)->local = local;
    return WEFT_SUCCESS;
}

int weft_comm_draft_from(const weft_comm *parent, bool inter, weft_comm **draft)
{
    WEFT_TRY(weft_comm_draft(inter, draft));
    return weft_comm_keep_if(weft_comm_inherit(*draft, parent), draft);
}

int weft_draft_set_groups(weft_comm *draft, weft_group *group, weft_group *remote)
{
    if (remote)
        WEFT_TRY(weft_comm_set_members(draft->local, group, group));
    return weft_comm_set_members(draft, group, remote ? remote : group);
}

int weft_comm_prepare_collectives(weft_comm *comm, int result)
{
    if (result == WEFT_SUCCESS)
        result = weft_coll_prepare(comm);
    if (result == WEFT_SUCCESS && comm->local)
        result = weft_coll_prepare(comm->local);
    return weft_comm_agree(comm, NULL, result);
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
    int inside = weft_group_count_shared(group, comm->group);
    if (inside == group->size)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_GROUP, "%d of the group's %d members are not in %s",
                      group->size - inside, group->size, weft_object_label(&comm->object));
}
