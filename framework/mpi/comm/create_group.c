/* Constructors that only the new members call. They use point-to-point messages, since no existing
   communicator has exactly those members. */
#include "mpi/comm/agreement.h"
#include "mpi/comm/construct.h"
#include "mpi/comm/group.h"
#include "mpi/comm/intercomm.h"
#include "mpi/errors/errhandler.h"
#include "mpi/init/session.h"
#include "proc/comm.h"

static int finish_in_group(weft_channel channel, weft_group *group, int result, weft_comm **draft)
{
    if (result == WEFT_SUCCESS)
        result = weft_draft_set_groups(*draft, group, NULL);
    weft_agreement agreement;
    weft_agreement_init(&agreement, channel, group, NULL, *draft, result);
    return weft_comm_keep_if(weft_agreement_run(&agreement), draft);
}

int weft_comm_create_group(weft_comm *comm, weft_group *group, int tag, weft_comm **made)
{
    *made = NULL;
    WEFT_TRY(weft_require_intra(comm));
    WEFT_TRY(weft_require_subgroup(group, comm));
    if (group->rank == WEFT_UNDEFINED)
        return WEFT_SUCCESS;
    weft_channel channel = {comm, WEFT_LANE_SETUP, tag, NULL};
    return finish_in_group(channel, group, weft_comm_draft_from(comm, false, made), made);
}

static int draft_from_group(const weft_group *group, const weft_info *info,
                            weft_errhandler *errhandler, weft_comm **draft)
{
    WEFT_TRY(weft_comm_draft(false, draft));
    WEFT_TRY(weft_object_set_session(&(*draft)->object, weft_session_of(&group->object)));
    WEFT_TRY(weft_object_set_errhandler(*draft, errhandler));
    return weft_comm_set_info(*draft, info);
}

static weft_channel channel_named(const char *stringtag)
{
    return (weft_channel){.lane = WEFT_LANE_SETUP, .stringtag = stringtag};
}

int weft_comm_create_from_group(weft_group *group, const char *stringtag, const weft_info *info,
                                weft_errhandler *errhandler, weft_comm **made)
{
    *made = NULL;
    WEFT_TRY(weft_errhandler_check(errhandler, WEFT_KIND_COMM));
    if (group->size == 0)
        return WEFT_SUCCESS;
    if (group->rank == WEFT_UNDEFINED)
        return weft_error(WEFT_ERR_GROUP, "this process is not in the group");
    int result = draft_from_group(group, info, errhandler, made);
    return finish_in_group(channel_named(stringtag), group, result, made);
}

typedef struct message_link {
    weft_leader_link link;
    weft_channel channel;
    weft_proc other;
} message_link;

static int sendrecv(weft_leader_link *link, const void *ours, size_t our_bytes, void *theirs,
                    size_t their_bytes)
{
    const message_link *self = (const message_link *)link;
    weft_channel_pair pair;
    weft_channel_start(&self->channel, &pair, self->other, ours, our_bytes, self->other, theirs,
                       their_bytes);
    return weft_channel_wait(&pair);
}

static int check_leader(const char *name, int leader, const weft_group *group)
{
    if (leader >= 0 && leader < group->size)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_RANK, "%s is %d, but its group has ranks 0 to %d", name, leader,
                      group->size - 1);
}

static int check_disjoint(const weft_group *local, const weft_group *remote, int error_class)
{
    int shared = weft_group_count_shared(local, remote);
    if (shared == 0)
        return WEFT_SUCCESS;
    return weft_error(error_class, "the local and remote groups have %d processes in common",
                      shared);
}

static int find_remote_leader(const weft_comm *local, int remote_leader, message_link *link)
{
    const weft_group *peers = link->channel.comm->peers;
    WEFT_TRY(check_leader("remote_leader", remote_leader, peers));
    link->other = weft_group_proc(peers, remote_leader);
    if (weft_group_find(local->group, link->other) == WEFT_UNDEFINED)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_RANK, "remote_leader is %d, which is in the local group",
                      remote_leader);
}

int weft_intercomm_create(weft_comm *local, int leader, weft_comm *peer_comm, int remote_leader,
                          int tag, weft_comm **made)
{
    WEFT_TRY(weft_require_intra(local));
    message_link link = {{sendrecv}, {peer_comm, WEFT_LANE_SETUP, tag, NULL}, 0};
    int found =
        local->rank == leader ? find_remote_leader(local, remote_leader, &link) : WEFT_SUCCESS;
    WEFT_TRY(weft_intercomm_connect(local, leader, found, &link.link, NULL, made));
    return weft_comm_keep_if(check_disjoint(local->group, (*made)->peers, WEFT_ERR_COMM), made);
}

int weft_intercomm_create_from_groups(weft_group *local, int leader, const weft_group *remote,
                                      int remote_leader, const char *stringtag,
                                      const weft_info *info, weft_errhandler *errhandler,
                                      weft_comm **made)
{
    *made = NULL;
    if (local->size == 0 || remote->size == 0)
        return WEFT_SUCCESS;
    WEFT_TRY(check_leader("local_leader", leader, local));
    WEFT_TRY(check_leader("remote_leader", remote_leader, remote));
    WEFT_TRY(check_disjoint(local, remote, WEFT_ERR_GROUP));
    message_link link = {
        {sendrecv}, channel_named(stringtag), weft_group_proc(remote, remote_leader)};
    weft_comm *side;
    int result = weft_comm_create_from_group(local, stringtag, NULL, errhandler, &side);
    if (result != WEFT_SUCCESS)
        return local->rank == leader ? weft_intercomm_refuse(&link.link, result) : result;
    result = weft_intercomm_connect(side, leader, WEFT_SUCCESS, &link.link, info, made);
    weft_release(&side->object);
    return result;
}
