/* Constructors whose members have no communicator of just themselves, and so meet by messages. */
#include "objects/bridge.h"
#include "objects/construct.h"
#include "objects/errhandler.h"
#include "objects/group.h"
#include "objects/session.h"
#include "pml/transfer.h"
#include "runtime/comm.h"

#include "base/hash.h"
#include <stdlib.h>
#include <string.h>

/* Where the messages go: on a communicator with a tag, or with no communicator under a name. */
typedef struct venue {
    weft_comm *comm;
    int tag;
    const char *name;
} venue;

/* Stands in for a communicator between two processes that have none. Each goes by its rank in its
   own job, and the tag tells the jobs apart. */
typedef struct path {
    weft_comm comm;
    weft_group job;
} path;

static int tag_of(const char *name, uint64_t senders_job)
{
    uint64_t hash = weft_hash_text(senders_job, name);
    return (int)((hash ^ hash >> 32) % ((uint64_t)weft_largest_tag + 1));
}

static void address(const venue *at, weft_proc proc, bool sending, path *way,
                    weft_transfer *message)
{
    static weft_annex named = {.name = "the way to a new communicator"};
    message->type = WEFT_TYPE(BYTE);
    message->lane = WEFT_LANE_SETUP;
    if (at->comm) {
        message->comm = at->comm;
        message->peer = weft_group_find(at->comm->peers, proc);
        message->tag = at->tag;
        return;
    }
    weft_proc_id id = weft_proc_identify(proc);
    way->job = (weft_group){.size = id.job_size, .first = proc - id.rank, .stride = 1};
    way->comm = (weft_comm){.object = {.kind = WEFT_KIND_COMM, .references = 1, .annex = &named},
                            .rank = weft_our_job->rank,
                            .size = weft_our_job->size,
                            .peer_count = id.job_size,
                            .context = WEFT_CONTEXT_MEETING,
                            .group = &way->job,
                            .peers = &way->job};
    message->comm = &way->comm;
    message->peer = id.rank;
    message->tag = tag_of(at->name, sending ? weft_our_job->id : id.job);
}

static int pass(const venue *at, weft_proc to, const void *ours, size_t our_bytes, weft_proc from,
                void *theirs, size_t their_bytes)
{
    path out, in;
    weft_request send = {.transfer = {.buffer = (void *)ours, .count = (int64_t)our_bytes}};
    weft_transfer receive = {.buffer = theirs, .count = (int64_t)their_bytes};
    address(at, to, true, &out, &send.transfer);
    address(at, from, false, &in, &receive);
    weft_pml_start_send(&send);
    if (send.done && send.status.error)
        return weft_request_result(&send);
    int received = weft_pml_receive(&receive, NULL), sent = weft_request_wait(&send);
    return sent == WEFT_SUCCESS ? received : sent;
}

/* Bruck's allgather: what a member knows of those after it doubles in each round. `known` has room
   for two lists, so that the result can start at its member 0. */
static int gather_contexts(const venue *at, const weft_group *group, uint32_t *known)
{
    int64_t size = group->size, rank = group->rank;
    uint32_t *ours = known + rank;
    for (int64_t have = 1; have < size; have *= 2) {
        size_t bytes = (size_t)(have < size - have ? have : size - have) * sizeof *known;
        WEFT_TRY(pass(at, weft_group_proc(group, (int)((rank + size - have) % size)), ours, bytes,
                      weft_group_proc(group, (int)((rank + have) % size)), ours + have, bytes));
    }
    memcpy(known, known + size, (size_t)rank * sizeof *known);
    return WEFT_SUCCESS;
}

static int convene(const venue *at, weft_group *group, weft_comm **made)
{
    uint32_t *contexts = calloc(2 * (size_t)group->size, sizeof *contexts);
    if (!contexts)
        return weft_out_of_memory();
    *made = weft_comm_draft(false);
    contexts[group->rank] = weft_draft_context(*made);
    int result = gather_contexts(at, group, contexts);
    if (result == WEFT_SUCCESS)
        result = weft_comm_seat(*made, group, group, contexts);
    free(contexts);
    return weft_comm_keep_if(result, made);
}

int weft_comm_create_group(weft_comm *comm, weft_group *group, int tag, weft_comm **made)
{
    *made = NULL;
    WEFT_TRY(weft_require_intra(comm));
    WEFT_TRY(weft_require_subgroup(group, comm));
    if (group->rank == WEFT_UNDEFINED)
        return WEFT_SUCCESS;
    WEFT_TRY(convene(&(venue){.comm = comm, .tag = tag}, group, made));
    return weft_comm_keep_if(weft_comm_inherit(*made, comm), made);
}

static int furnish(weft_comm *comm, const weft_info *info, weft_errhandler *errhandler)
{
    WEFT_TRY(weft_object_set_session(&comm->object, weft_session_of(&comm->group->object)));
    WEFT_TRY(weft_object_set_errhandler(comm, errhandler));
    return weft_comm_set_info(comm, info);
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
    WEFT_TRY(convene(&(venue){.name = stringtag}, group, made));
    return weft_comm_keep_if(furnish(*made, info, errhandler), made);
}

typedef struct message_line {
    weft_line line;
    venue at;
    weft_proc other;
} message_line;

static int swap(weft_line *line, const void *ours, size_t our_bytes, void *theirs,
                size_t their_bytes)
{
    const message_line *by = (const message_line *)line;
    return pass(&by->at, by->other, ours, our_bytes, by->other, theirs, their_bytes);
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
    int shared;
    WEFT_TRY(weft_group_count_shared(local, remote, &shared));
    if (shared == 0)
        return WEFT_SUCCESS;
    return weft_error(error_class, "the local and remote groups have %d processes in common",
                      shared);
}

static int find_remote_leader(const weft_comm *local, int remote_leader, message_line *by)
{
    WEFT_TRY(check_leader("remote_leader", remote_leader, by->at.comm->peers));
    by->other = weft_group_proc(by->at.comm->peers, remote_leader);
    if (weft_group_find(local->group, by->other) == WEFT_UNDEFINED)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_RANK, "remote_leader is %d, which is in the local group",
                      remote_leader);
}

int weft_intercomm_create(weft_comm *local, int leader, weft_comm *peer_comm, int remote_leader,
                          int tag, weft_comm **made)
{
    WEFT_TRY(weft_require_intra(local));
    message_line by = {.line.swap = swap, .at = {.comm = peer_comm, .tag = tag}};
    int found =
        local->rank == leader ? find_remote_leader(local, remote_leader, &by) : WEFT_SUCCESS;
    WEFT_TRY(weft_bridge(local, leader, found, &by.line, made));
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
    weft_comm *side;
    WEFT_TRY(weft_comm_create_from_group(local, stringtag, NULL, errhandler, &side));
    message_line by = {{swap}, {.name = stringtag}, weft_group_proc(remote, remote_leader)};
    int result = weft_bridge(side, leader, WEFT_SUCCESS, &by.line, made);
    weft_release(&side->object);
    WEFT_TRY(result);
    return weft_comm_keep_if(weft_comm_set_info(*made, info), made);
}
