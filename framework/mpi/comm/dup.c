/* New communicators with the members of an old one. */
#include "mpi/comm/agreement.h"
#include "mpi/comm/attribute.h"
#include "mpi/comm/construct.h"
#include "mpi/init/session.h"
#include "pml/transfer.h"
#include "proc/topology.h"

#include <stdlib.h>
#include <weft/coll.h>

static int copy_groups(weft_comm *draft, const weft_comm *comm)
{
    return weft_draft_set_groups(draft, comm->group, comm->local ? comm->peers : NULL);
}

int weft_comm_finish_copy(weft_comm *comm, int result, weft_comm **draft)
{
    if (result == WEFT_SUCCESS)
        result = copy_groups(*draft, comm);
    return weft_comm_keep_if(weft_comm_agree(comm, *draft, result), draft);
}

int weft_comm_clone(weft_comm *comm, weft_comm **clone)
{
    return weft_comm_finish_copy(comm, weft_comm_draft(comm->local != NULL, clone), clone);
}

/* Hints are not inherited. */
static int draft_dup(weft_comm *comm, const weft_info *info, weft_comm **draft)
{
    WEFT_TRY(weft_comm_draft_from(comm, comm->local != NULL, draft));
    weft_comm *copy = *draft;
    WEFT_TRY(copy_groups(copy, comm));
    copy->topology = comm->topology;
    if (copy->topology)
        copy->topology->references++;
    WEFT_TRY(weft_comm_set_info(copy, info));
    return weft_attributes_copy(&comm->object, &copy->object);
}

int weft_comm_dup_with_info(weft_comm *comm, const weft_info *info, weft_comm **made)
{
    int result = draft_dup(comm, info, made);
    result = weft_comm_agree(comm, *made, result);
    if (result != WEFT_SUCCESS && *made)
        weft_attributes_undo_copy(&(*made)->object);
    return weft_comm_keep_if(result, made);
}

int weft_comm_dup(weft_comm *comm, weft_comm **made)
{
    return weft_comm_dup_with_info(comm, NULL, made);
}

/* An MPI_Comm_idup in progress. It holds references to its request, its draft and the parent. */
typedef struct idup {
    weft_request *request; /* NULL if it could not be made */
    weft_agreement agreement;
} idup;

/* For a rank that has no memory, and must still tell the others so. */
static idup reserve;
static bool reserve_is_taken;

static void describe_idup(void *subject, weft_report *report)
{
    const weft_channel_pair *pair = &((const idup *)subject)->agreement.pair;
    const weft_transfer *awaited = &(pair->receive.done ? &pair->send : &pair->receive)->transfer;
    weft_coll_describe(report, awaited->comm, awaited->peer);
}

static void describe_request(weft_request *request, weft_report *report)
{
    describe_idup(request->context, report);
}

static bool reserve_is_free(void *subject)
{
    (void)subject;
    return !reserve_is_taken;
}

static idup *allocate_idup(void)
{
    idup *self = malloc(sizeof *self);
    if (self)
        return self;
    weft_wait(&(const weft_condition){reserve_is_free, describe_idup}, &reserve);
    reserve_is_taken = true;
    return &reserve;
}

static void end_idup(idup *self)
{
    int result = weft_agreement_result(&self->agreement);
    if (self->request) {
        if (self->agreement.draft) /* else the call itself has returned the error */
            weft_request_set_error(self->request, result);
        weft_request_complete(self->request);
        weft_release(&self->request->object);
    }
    if (self->agreement.draft)
        weft_release(&self->agreement.draft->object);
    weft_release(&self->agreement.channel.comm->object);
    if (self == &reserve)
        reserve_is_taken = false;
    else
        free(self);
}

static void message_ended(weft_request *message);

static void advance(idup *self, bool running)
{
    weft_channel_pair *pair = &self->agreement.pair;
    while (running && pair->send.done && pair->receive.done)
        running = weft_agreement_continue(&self->agreement);
    if (!running) {
        end_idup(self);
        return;
    }
    weft_request *awaited = pair->receive.done ? &pair->send : &pair->receive;
    awaited->context = self;
    weft_request_then_background(awaited, message_ended);
}

static void message_ended(weft_request *message)
{
    advance(message->context, true);
}

static void start_idup(weft_comm *comm, weft_comm *draft, weft_request *request,
                       const weft_outcome *outcome)
{
    idup *self = allocate_idup();
    self->request = request;
    if (request) {
        request->context = self;
        weft_retain(&request->object);
    }
    if (draft)
        weft_retain(&draft->object);
    weft_retain(&comm->object);
    weft_agreement_init_on(&self->agreement, comm, draft, weft_outcome_result(outcome));
    advance(self, weft_agreement_start(&self->agreement));
}

/* A rank that fails here returns its error at once. The others get it from their requests. */
int weft_comm_idup_with_info(weft_comm *comm, const weft_info *info, weft_comm **made,
                             weft_request **request)
{
    static const weft_request_ops ops = {.describe = describe_request};
    weft_outcome outcome = {0};
    weft_request *started = weft_request_new(&ops, &comm->object);
    *made = NULL;
    weft_outcome_note(&outcome, started ? draft_dup(comm, info, made) : WEFT_ERR_NO_MEM);
    weft_comm_keep_if(outcome.result, made);
    start_idup(comm, *made, started, &outcome);
    if (outcome.result == WEFT_SUCCESS)
        *request = started;
    else if (started && weft_request_abandon(started, weft_session_of(&comm->object)))
        weft_release(&started->object);
    return weft_outcome_result(&outcome);
}

int weft_comm_idup(weft_comm *comm, weft_comm **made, weft_request **request)
{
    return weft_comm_idup_with_info(comm, NULL, made, request);
}
