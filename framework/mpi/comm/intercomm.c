/* The leaders exchange the lists of their members, and their address cards too where the groups
   span several jobs. Every step that can fail is followed by a vote among both groups. */
#include "mpi/comm/intercomm.h"

#include "coll/select.h"
#include "mpi/comm/agreement.h"
#include "mpi/comm/construct.h"
#include "mpi/init/session.h"
#include "proc/comm.h"
#include "proc/runtime.h"

#include <stdlib.h>
#include <weft/collectives.h>
#include <weft/util.h>

/* What a leader tells the other of its group in each vote. */
typedef struct summary {
    weft_outcome outcome;
    int64_t highest, lowest; /* context ids */
    int64_t size;
    uint64_t job; /* the leader's */
    uint64_t has_other_jobs;
    uint64_t list_bytes; /* of the list of members, once that is packed */
} summary;

typedef struct handshake {
    weft_comm *local, *draft;
    int leader;
    weft_leader_link *link; /* NULL but in the leader */
    summary ours, theirs;
    void *our_list, *their_list;
    uint32_t *contexts; /* the remote group's and then ours, if they have to be gathered */
} handshake;

int weft_intercomm_refuse(weft_leader_link *link, int result)
{
    summary ours = {0}, theirs;
    weft_outcome_note(&ours.outcome, result);
    link->sendrecv(link, &ours, sizeof ours, &theirs, sizeof theirs);
    return weft_outcome_result(&ours.outcome);
}

/* Gives every member what the remote leader sends in return for our leader's data. */
static int exchange(const handshake *self, const void *ours, size_t our_bytes, void *theirs,
                    size_t their_bytes)
{
    int result = self->link ? self->link->sendrecv(self->link, ours, our_bytes, theirs, their_bytes)
                            : WEFT_SUCCESS;
    WEFT_TRY(weft_agree(result, self->local));
    return weft_bcast(theirs, (int64_t)their_bytes, WEFT_TYPE(BYTE), self->leader, self->local,
                      NULL);
}

/* Fails on all ranks of both groups if `result` is an error on any. */
static int vote(handshake *self, int result)
{
    weft_outcome *outcome = &self->ours.outcome, *remote = &self->theirs.outcome;
    weft_outcome_note(outcome, weft_agree(result, self->local));
    int64_t context = self->draft ? self->draft->context : 0, bounds[] = {context, -context};
    weft_outcome_note(outcome, weft_allreduce(WEFT_IN_PLACE, bounds, 2, WEFT_TYPE(INT64_T),
                                              WEFT_OP(MAX), self->local, NULL));
    self->ours.highest = bounds[0];
    self->ours.lowest = -bounds[1];
    weft_outcome_note(outcome, exchange(self, &self->ours, sizeof self->ours, &self->theirs,
                                        sizeof self->theirs));
    WEFT_TRY(weft_outcome_result(outcome));
    if (remote->result == WEFT_SUCCESS)
        return WEFT_SUCCESS;
    return weft_error(remote->result == WEFT_ERR_NO_MEM ? WEFT_ERR_NO_MEM : WEFT_ERR_OTHER,
                      "in the remote group, %.*s", (int)sizeof remote->message, remote->message);
}

static void summarize_group(handshake *self)
{
    const weft_group *group = self->local->group;
    self->ours.size = group->size;
    self->ours.job = weft_proc_identify(weft_group_proc(group, self->leader)).job;
    for (int rank = 0; rank < group->size; rank++)
        self->ours.has_other_jobs |=
            weft_proc_identify(weft_group_proc(group, rank)).job != self->ours.job;
}

static bool needs_cards(const handshake *self)
{
    return self->ours.has_other_jobs || self->theirs.has_other_jobs ||
           self->ours.job != self->theirs.job;
}

static int draft_intercomm(handshake *self, const weft_info *info)
{
    weft_comm *local;
    WEFT_TRY(weft_comm_clone(self->local, &local));
    WEFT_TRY(weft_comm_keep_if(weft_comm_draft_from(self->local, false, &self->draft), &local));
    self->draft->local = local;
    return weft_comm_set_info(self->draft, info);
}

static int pack_members(handshake *self)
{
    size_t bytes = 0;
    int result = weft_cards_pack(self->local->group, 0, self->local->size, needs_cards(self),
                                 &self->our_list, &bytes);
    self->ours.list_bytes = bytes;
    return result;
}

static int allocate_list(handshake *self)
{
    int64_t size = self->theirs.size;
    uint64_t bytes = self->theirs.list_bytes;
    if (size <= 0 || size > INT32_MAX || bytes > INT64_MAX ||
        bytes / sizeof(weft_proc_id) < (uint64_t)size)
        return weft_error(WEFT_ERR_OTHER, "the remote leader names %lld processes in %llu bytes",
                          (long long)size, (unsigned long long)bytes);
    self->their_list = malloc(bytes);
    return self->their_list ? WEFT_SUCCESS : weft_out_of_memory();
}

static int fill_remote_group(const handshake *self, weft_group *remote)
{
    const char *next = self->their_list, *end = next + self->theirs.list_bytes;
    for (int rank = 0; rank < self->theirs.size; rank++)
        WEFT_TRY(weft_card_unpack(&next, end, needs_cards(self), &remote->procs[rank]));
    weft_group_finish(remote, (int)self->theirs.size);
    WEFT_TRY(weft_object_set_session(&remote->object, weft_session_of(&self->local->object)));
    return weft_comm_set_members(self->draft, self->local->group, remote);
}

static int exchange_members(handshake *self)
{
    WEFT_TRY(exchange(self, self->our_list, self->ours.list_bytes, self->their_list,
                      self->theirs.list_bytes));
    weft_group *remote;
    WEFT_TRY(weft_group_reserve((int)self->theirs.size, &remote));
    int result = fill_remote_group(self, remote);
    weft_release(&remote->object);
    return result;
}

static int gather_contexts(handshake *self)
{
    weft_comm *draft = self->draft;
    weft_datatype *type = WEFT_TYPE(UINT32_T);
    uint32_t *theirs = self->contexts, *ours = theirs + draft->peer_count;
    draft->peer_contexts = self->contexts;
    self->contexts = NULL;
    int gathered = weft_allgather(&draft->context, 1, type, ours, 1, type, self->local, NULL);
    WEFT_TRY(vote(self, gathered));
    return vote(self, exchange(self, ours, (size_t)draft->size * sizeof *ours, theirs,
                               (size_t)draft->peer_count * sizeof *theirs));
}

/* The algorithm of agreement.h, run through the leaders. Call it after a vote. */
static int agree_on_context(handshake *self)
{
    const summary *ours = &self->ours, *theirs = &self->theirs;
    for (int votes = 1;; votes++) {
        int64_t highest = weft_max(ours->highest, theirs->highest);
        if (ours->lowest == highest && theirs->lowest == highest)
            return WEFT_SUCCESS;
        if (votes == WEFT_CONTEXT_VOTES)
            return gather_contexts(self);
        weft_comm_move_context(self->draft, (uint32_t)highest);
        if (!self->contexts)
            self->contexts = calloc((size_t)(ours->size + theirs->size), sizeof *self->contexts);
        WEFT_TRY(vote(self, self->contexts ? WEFT_SUCCESS : weft_out_of_memory()));
    }
}

/* The last vote also ensures that nobody sends before the whole remote group knows the sender. */
static int run_handshake(handshake *self, const weft_info *info)
{
    summarize_group(self);
    WEFT_TRY(vote(self, draft_intercomm(self, info)));
    WEFT_TRY(vote(self, self->link ? pack_members(self) : WEFT_SUCCESS));
    WEFT_TRY(vote(self, allocate_list(self)));
    WEFT_TRY(vote(self, exchange_members(self)));
    return agree_on_context(self);
}

/* An error here reaches the remote group only if our leader has a link. */
static int agree_on_link(const handshake *self, int result)
{
    weft_outcome linked = {0};
    weft_outcome_note(&linked, self->link ? result : WEFT_SUCCESS);
    if (!weft_coll_is_prepared(self->local)) {
        int prepared = weft_comm_prepare_collectives(self->local, WEFT_SUCCESS);
        if (prepared != WEFT_SUCCESS)
            return self->link && !linked.result ? weft_intercomm_refuse(self->link, prepared)
                                                : prepared;
    }
    return weft_agree(weft_outcome_result(&linked), self->local);
}

int weft_intercomm_connect(weft_comm *local, int leader, int result, weft_leader_link *link,
                           const weft_info *info, weft_comm **made)
{
    handshake self = {
        .local = local, .leader = leader, .link = local->rank == leader ? link : NULL};
    result = agree_on_link(&self, result);
    if (result == WEFT_SUCCESS)
        result = run_handshake(&self, info);
    free(self.our_list);
    free(self.their_list);
    free(self.contexts);
    *made = self.draft;
    return weft_comm_keep_if(result, made);
}
