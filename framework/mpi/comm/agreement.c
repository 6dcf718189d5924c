/* Agreement on a context id. Over messages, the allreduce is a dissemination and the gather is
   Bruck's: both send to the same members, at distances that double. */
#include "mpi/comm/agreement.h"

#include "coll/select.h"
#include "mpi/errors/error_code.h"
#include "proc/comm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/collectives.h>
#include <weft/util.h>

void weft_outcome_note(weft_outcome *outcome, int result)
{
    if (result == WEFT_SUCCESS || outcome->result != WEFT_SUCCESS)
        return;
    outcome->result = result;
    snprintf(outcome->message, sizeof outcome->message, "%s", weft_message());
}

int weft_outcome_result(const weft_outcome *outcome)
{
    return outcome->result ? weft_error(outcome->result, "%s", outcome->message) : WEFT_SUCCESS;
}

/* A code that the program has added may mean something else in another process. */
int64_t weft_failure_of(int result)
{
    if (result == WEFT_SUCCESS)
        return 0;
    int64_t class = result > 0 && result <= WEFT_ERR_ABI ? result : WEFT_ERR_OTHER;
    return class << 32 | weft_our_job->rank;
}

int weft_failure_result(const weft_outcome *ours, int64_t failure)
{
    if (ours->result != WEFT_SUCCESS || !failure)
        return weft_outcome_result(ours);
    int class = (int)(failure >> 32);
    return weft_error(class, "the call has failed on rank %d of its job: %s",
                      (int)(failure & INT32_MAX), weft_error_meaning(class));
}

/* The communicator that is getting its id. */
static weft_comm *subject(const weft_agreement *self)
{
    return self->draft && self->local_stage ? self->draft->local : self->draft;
}

/* The members form a ring: the local group, then the remote one. Both groups see the same ring. */
static int64_t member_count(const weft_agreement *self)
{
    return (int64_t)self->group->size +
           (self->remote && !self->local_stage ? self->remote->size : 0);
}

static weft_proc member_at(const weft_agreement *self, int64_t distance)
{
    int64_t index = (self->group->rank + distance) % member_count(self);
    return index < self->group->size
               ? weft_group_proc(self->group, (int)index)
               : weft_group_proc(self->remote, (int)(index - self->group->size));
}

static bool is_gathering(const weft_agreement *self)
{
    return self->votes > WEFT_CONTEXT_VOTES;
}

static void begin_vote(weft_agreement *self)
{
    int64_t context = self->draft ? subject(self)->context : 0;
    int64_t failure = weft_failure_of(self->outcome.result);
    self->vote = (weft_vote){context, -context, weft_comm_next_context(),
                             failure ? failure : self->vote.failure};
    self->votes++;
    self->distance = 1;
}

/* The list has twice as many entries as there are members. We fill it from our own rank on, and
   end_gather moves the part that lies past the end to the front. */
static void begin_gather(weft_agreement *self)
{
    self->contexts[self->group->rank] = subject(self)->context;
    self->votes++;
    self->distance = 1;
}

static void end_gather(weft_agreement *self)
{
    weft_comm *comm = subject(self);
    uint32_t *all = self->contexts;
    memcpy(all, all + member_count(self), (size_t)self->group->rank * sizeof *all);
    if (comm->local)
        memmove(all, all + comm->size, (size_t)comm->peer_count * sizeof *all);
    comm->peer_contexts = all;
    self->contexts = NULL;
}

/* The last vote also tells whether every rank has memory for the gather. */
static void vote_again(weft_agreement *self)
{
    int64_t wanted = self->votes == 1 ? self->vote.unused : self->vote.highest;
    weft_comm_move_context(subject(self), (uint32_t)wanted);
    if (self->votes + 1 == WEFT_CONTEXT_VOTES) {
        self->contexts = calloc(2 * (size_t)member_count(self), sizeof *self->contexts);
        weft_outcome_note(&self->outcome, self->contexts ? WEFT_SUCCESS : weft_out_of_memory());
    }
    begin_vote(self);
}

/* After a vote or a gather. Returns whether it has begun another. */
static bool begin_next(weft_agreement *self)
{
    if (is_gathering(self)) {
        end_gather(self);
    } else if (!self->vote.failure && self->vote.highest != -self->vote.negated_lowest) {
        (self->votes < WEFT_CONTEXT_VOTES ? vote_again : begin_gather)(self);
        return true;
    }
    if (!self->local_stage)
        return false;
    free(self->contexts);
    self->contexts = NULL;
    self->local_stage = false;
    self->votes = 0;
    begin_vote(self);
    return true;
}

static void start_pair(weft_agreement *self)
{
    int64_t count = member_count(self), known = self->distance;
    void *ours = &self->vote, *theirs = &self->received;
    size_t bytes = sizeof self->vote;
    if (is_gathering(self)) {
        ours = self->contexts + self->group->rank;
        theirs = self->contexts + self->group->rank + known;
        bytes = (size_t)weft_min(known, count - known) * sizeof *self->contexts;
    }
    weft_channel_start(&self->channel, &self->pair, member_at(self, count - known), ours, bytes,
                       member_at(self, known), theirs, bytes);
}

bool weft_agreement_start(weft_agreement *self)
{
    do {
        if (self->by_allreduce && !is_gathering(self)) {
            int result =
                weft_allreduce(WEFT_IN_PLACE, &self->vote, sizeof self->vote / sizeof(int64_t),
                               WEFT_TYPE(INT64_T), WEFT_OP(MAX), self->channel.comm, NULL);
            weft_outcome_note(&self->outcome, result);
            if (result != WEFT_SUCCESS)
                return false;
        } else if (self->distance < member_count(self)) {
            start_pair(self);
            return true;
        }
    } while (begin_next(self));
    return false;
}

bool weft_agreement_continue(weft_agreement *self)
{
    int result = weft_channel_wait(&self->pair);
    weft_outcome_note(&self->outcome, result);
    if (result != WEFT_SUCCESS)
        return false;
    if (!is_gathering(self)) {
        weft_vote *ours = &self->vote, *theirs = &self->received;
        *ours = (weft_vote){weft_max(ours->highest, theirs->highest),
                            weft_max(ours->negated_lowest, theirs->negated_lowest),
                            weft_max(ours->unused, theirs->unused),
                            weft_max(ours->failure, theirs->failure)};
    }
    self->distance *= 2;
    return weft_agreement_start(self);
}

int weft_agreement_result(weft_agreement *self)
{
    free(self->contexts);
    return weft_failure_result(&self->outcome, self->vote.failure);
}

int weft_agreement_run(weft_agreement *self)
{
    for (bool running = weft_agreement_start(self); running;)
        running = weft_agreement_continue(self);
    return weft_agreement_result(self);
}

/* Field by field, since clearing the requests would slow MPI_Comm_dup. */
void weft_agreement_init(weft_agreement *self, weft_channel channel, const weft_group *group,
                         const weft_group *remote, weft_comm *draft, int result)
{
    self->channel = channel;
    self->group = group;
    self->remote = remote;
    self->draft = draft;
    self->local_stage = remote != NULL;
    self->by_allreduce = false;
    self->votes = 0;
    self->vote.failure = 0;
    self->contexts = NULL;
    self->outcome.result = WEFT_SUCCESS;
    weft_outcome_note(&self->outcome, result);
    begin_vote(self);
}

void weft_agreement_init_on(weft_agreement *self, weft_comm *comm, weft_comm *draft, int result)
{
    weft_channel channel = {comm, WEFT_LANE_COLLECTIVE, weft_coll_reserve_tag(comm), NULL};
    weft_agreement_init(self, channel, comm->group, comm->local ? comm->peers : NULL, draft,
                        result);
}

int weft_comm_agree(weft_comm *comm, weft_comm *draft, int result)
{
    weft_agreement self;
    weft_agreement_init_on(&self, comm, draft, result);
    self.by_allreduce = !comm->local && weft_coll_is_prepared(comm);
    return weft_agreement_run(&self);
}
