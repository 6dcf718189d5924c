/* Before a collective, each rank sends a record of its call to a leader, which compares them all.
   In a blocking call the ranks wait for the leader's approval, so a faulty collective never runs.
 */
#include "diagnosis/check/check.h"

#include "datatype/types.h"
#include "object/pool.h"
#include "pml/transfer.h"
#include "proc/topology.h"
#include "util/text.h"

#include "proc/comm.h"
#include <stdio.h>
#include <stdlib.h>
#include <weft/util.h>

enum { RECORD_TAG, APPROVAL_TAG };
enum { UNSPECIFIED = -1, USER_OP = 0 };

typedef struct peer_data {
    weft_signature sent, expected;
} peer_data;

/* Members are numbered through the leader's group, and then through the other, if there is one. */
typedef struct call_record {
    char name[32];
    weft_location location;
    int form, op;
    int root, given_root; /* as a member, and as the program gave it */
    bool is_uniform;      /* with[0] applies to all peers */
    peer_data with[];     /* by peer */
} call_record;

typedef struct comparison {
    weft_comm *comm;
    int members, first_group, unfinished;
    bool is_blocking;
    size_t record_bytes;
    char *records; /* by member at the leader; elsewhere only our own */
    weft_request requests[];
} comparison;

static int64_t comparisons_in_flight;

static int root_as_member(int root, const weft_comm *comm)
{
    if (!comm->local || root == WEFT_PROC_NULL)
        return comm->local ? UNSPECIFIED : root;
    bool is_first = weft_comm_local_group_is_first(comm);
    if (root == WEFT_ROOT)
        return comm->rank + (is_first ? 0 : comm->peer_count);
    return root + (is_first ? comm->size : 0);
}

/* Blocks for one neighbour are summed, since two ranks may be neighbours twice. */
static void add_block(weft_signature *total, weft_block_size block)
{
    weft_signature added = weft_signature_of(block);
    if (added.bytes <= 0)
        return;
    if (total->bytes > 0) {
        added.bytes += total->bytes;
        added.hash += total->hash;
        added.count += total->count;
        added.is_packed |= total->is_packed;
        added.type_id = added.type_id == total->type_id ? added.type_id : -1;
    }
    *total = added;
}

static void describe_neighbours(call_record *ours, const weft_seen_call *call,
                                const weft_comm *comm)
{
    const weft_topology *graph = comm->topology;
    weft_signature nothing = weft_signature_of((weft_block_size){0, WEFT_TYPE(BYTE)});
    for (int peer = 0; peer < comm->peer_count; peer++)
        ours->with[peer] = (peer_data){nothing, nothing};
    for (int index = 0; index < graph->destination_count; index++)
        if (graph->destinations[index] >= 0)
            add_block(&ours->with[graph->destinations[index]].sent,
                      weft_block_in(&call->in, index));
    for (int index = 0; index < graph->source_count; index++)
        if (graph->sources[index] >= 0)
            add_block(&ours->with[graph->sources[index]].expected,
                      weft_block_in(&call->out, index));
}

static void describe_data(call_record *ours, const weft_seen_call *call, const weft_comm *comm)
{
    if (weft_collective_is(call, "neighbor")) {
        describe_neighbours(ours, call, comm);
        return;
    }
    /* On an intercommunicator, a reduce-scatter's counts describe only the local group's part. */
    bool is_specified =
        call->collective && !(comm->local && weft_collective_is(call, "reduce_scatter"));
    const weft_signature unspecified = {.bytes = -1};
    for (int peer = 0; peer < (ours->is_uniform ? 1 : comm->peer_count); peer++)
        ours->with[peer] = is_specified
                               ? (peer_data){weft_signature_of(weft_block_sent(call, peer)),
                                             weft_signature_of(weft_block_in(&call->out, peer))}
                               : (peer_data){unspecified, unspecified};
}

static bool is_uniform(const weft_seen_call *call, const char *name)
{
    return !call->collective ||
           !(strchr("vw", name[strlen(name) - 1]) || weft_collective_is(call, "neighbor") ||
             strcmp(name, "MPI_Reduce_scatter") == 0);
}

static void write_record(call_record *ours, const weft_seen_call *call, const weft_comm *comm,
                         const char *name)
{
    snprintf(ours->name, sizeof ours->name, "%s", name);
    ours->location = weft_location_of(weft_current_call);
    ours->form = (int)call->form;
    ours->op = !call->op ? UNSPECIFIED : call->op->user ? USER_OP : call->op->object.index;
    ours->given_root = call->root;
    ours->root = weft_collective_is_rooted(call) ? root_as_member(call->root, comm) : UNSPECIFIED;
    ours->is_uniform = is_uniform(call, name);
    describe_data(ours, call, comm);
}

static call_record *record_of(const comparison *self, int member)
{
    return (call_record *)(self->records + (size_t)member * self->record_bytes);
}

static int rank_of(const comparison *self, int member)
{
    return member < self->first_group ? member : member - self->first_group;
}

_Noreturn static void disagree(const comparison *self, const char *about, int first,
                               const char *did, int second, const char *other_did)
{
    char sides[2][512];
    for (int side = 0; side < 2; side++) {
        int member = side ? second : first;
        snprintf(sides[side], sizeof *sides, "rank %d%s %s %s", rank_of(self, member),
                 member < self->first_group ? "" : " of the remote group", side ? other_did : did,
                 record_of(self, member)->location.text);
    }
    weft_check_fail("the ranks of %s disagree on %s: %s, but %s",
                    weft_object_label(&self->comm->object), about, sides[0], sides[1]);
}

static const char *root_words(const call_record *record)
{
    return record->given_root == WEFT_ROOT ? "gives MPI_ROOT in"
                                           : weft_label("gives root %d in", record->given_root);
}

static const char *op_words(const call_record *record)
{
    const weft_object *op = weft_object_at(WEFT_KIND_OP, record->op);
    return weft_label("gives %s in", op ? weft_op_label((const weft_op *)op) : "its own operator");
}

static void compare_calls(const comparison *self)
{
    const call_record *leader = record_of(self, 0);
    for (int member = 1; member < self->members; member++) {
        const call_record *other = record_of(self, member);
        if (strcmp(other->name, leader->name) != 0 || other->form != leader->form)
            disagree(self, "the order of collectives", 0, "calls", member, "calls");
    }
    int root_member = 0, op_member = 0;
    for (int member = 1; member < self->members; member++) {
        root_member = record_of(self, root_member)->root == UNSPECIFIED ? member : root_member;
        op_member = record_of(self, op_member)->op == UNSPECIFIED ? member : op_member;
        const call_record *other = record_of(self, member);
        const call_record *root = record_of(self, root_member), *op = record_of(self, op_member);
        if (other->root != UNSPECIFIED && other->root != root->root)
            disagree(self, "the root", root_member, root_words(root), member, root_words(other));
        if (other->op != UNSPECIFIED && other->op != op->op)
            disagree(self, "the operator", op_member, op_words(op), member, op_words(other));
    }
}

static const peer_data *data_for(const comparison *self, int member, int peer)
{
    const call_record *record = record_of(self, member);
    return &record->with[record->is_uniform ? 0 : rank_of(self, peer)];
}

static void compare_data(const comparison *self, int from, int to)
{
    const weft_signature *sent = &data_for(self, from, to)->sent;
    const weft_signature *expected = &data_for(self, to, from)->expected;
    bool types_match = sent->hash == expected->hash || sent->is_packed || expected->is_packed;
    if (sent->bytes < 0 || expected->bytes < 0 || (sent->bytes == expected->bytes && types_match))
        return;
    char did[2][128];
    snprintf(did[0], sizeof *did, "gives %s in", weft_signature_label(sent));
    snprintf(did[1], sizeof *did, "expects %s from it in", weft_signature_label(expected));
    disagree(self, "a type signature", from, did[0], to, did[1]);
}

static void compare_all(const comparison *self)
{
    compare_calls(self);
    for (int from = 0; from < self->members; from++)
        for (int to = 0; to < self->members; to++)
            if (!self->comm->local || (from < self->first_group) != (to < self->first_group))
                compare_data(self, from, to);
}

static bool is_leader(const weft_comm *comm)
{
    return comm->rank == 0 && weft_comm_local_group_is_first(comm);
}

/* Between the leader and another member. Any rank but the leader gives 0 as `member`. */
static weft_transfer transfer_with(const comparison *self, int member, int tag, void *data,
                                   size_t bytes)
{
    weft_comm *comm = self->comm;
    bool is_across = member >= self->first_group || !weft_comm_local_group_is_first(comm);
    weft_transfer transfer =
        weft_transfer_of(data, (int64_t)bytes, WEFT_TYPE(BYTE), rank_of(self, member), tag, comm);
    transfer.comm = comm->local && !is_across ? comm->local : comm;
    transfer.lane = WEFT_LANE_DIAGNOSIS;
    return transfer;
}

static void free_comparison(comparison *self)
{
    comparisons_in_flight--;
    weft_release(&self->comm->object);
    free(self->records);
    free(self);
}

static void complete_one(comparison *self)
{
    if (--self->unfinished > 0)
        return;
    if (is_leader(self->comm))
        compare_all(self);
    if (!self->is_blocking)
        free_comparison(self);
}

/* A truncated record comes from a different collective, which the comparison of names reports. */
static void transfer_done(weft_request *request)
{
    int result = weft_request_result(request);
    if (result != WEFT_ERR_TRUNCATE)
        weft_diagnosis_require(result);
    complete_one(request->context);
}

static void start(comparison *self, int member, void (*start_transfer)(weft_request *request))
{
    weft_request *request = &self->requests[member];
    request->transfer =
        transfer_with(self, member, RECORD_TAG, record_of(self, member), self->record_bytes);
    request->context = self;
    self->unfinished++;
    start_transfer(request);
    weft_request_then(request, transfer_done);
}

static comparison *new_comparison(weft_comm *comm, bool is_same_for_all)
{
    int members = comm->size + (comm->local ? comm->peer_count : 0);
    size_t records = is_leader(comm) ? (size_t)members : 1;
    int max_peers = (int)weft_max(comm->size, comm->peer_count);
    comparison *self = weft_diagnosis_allocate(1, sizeof *self + records * sizeof *self->requests);
    self->comm = comm;
    self->members = members;
    self->first_group = weft_comm_local_group_is_first(comm) ? comm->size : comm->peer_count;
    self->record_bytes =
        sizeof(call_record) + (is_same_for_all ? 1 : (size_t)max_peers) * sizeof(peer_data);
    self->records = weft_diagnosis_allocate(records, self->record_bytes);
    weft_retain(&comm->object);
    comparisons_in_flight++;
    return self;
}

static bool is_complete(void *subject)
{
    return ((comparison *)subject)->unfinished == 0;
}

static void describe_comparison(void *subject, weft_report *report)
{
    comparison *self = subject;
    for (int member = 0; member < (is_leader(self->comm) ? self->members : 1); member++)
        if (self->requests[member].active && !self->requests[member].done) {
            self->requests[member].ops->describe(&self->requests[member], report);
            return;
        }
}

static void await_approval(comparison *self)
{
    weft_check_waits++;
    weft_wait(&(const weft_condition){is_complete, describe_comparison}, self);
    if (!is_leader(self->comm)) {
        weft_transfer approval = transfer_with(self, 0, APPROVAL_TAG, NULL, 0);
        weft_diagnosis_require(weft_pml_receive(&approval, NULL));
    }
    for (int member = 1; is_leader(self->comm) && member < self->members; member++) {
        weft_transfer approval = transfer_with(self, member, APPROVAL_TAG, NULL, 0);
        weft_diagnosis_require(weft_pml_send(&approval));
    }
    weft_check_waits--;
    free_comparison(self);
}

void weft_check_collective(const weft_seen_call *call, weft_comm *comm, const char *name)
{
    comparison *self = new_comparison(comm, is_uniform(call, name));
    bool is_blocking = self->is_blocking = call->form == WEFT_BLOCKING;
    write_record(record_of(self, 0), call, comm, name);
    self->unfinished = 1;
    if (!is_leader(comm))
        start(self, 0, weft_pml_start_send);
    for (int member = 1; is_leader(comm) && member < self->members; member++)
        start(self, member, weft_pml_start_receive);
    complete_one(self);
    if (is_blocking)
        await_approval(self);
}

static bool none_is_in_flight(void *unused)
{
    (void)unused;
    return comparisons_in_flight == 0;
}

static void describe_all(void *unused, weft_report *report)
{
    (void)unused;
    weft_report_add(report, -1, "other ranks to join a nonblocking or persistent collective");
}

void weft_check_await_collectives(void)
{
    weft_wait(&(const weft_condition){none_is_in_flight, describe_all}, NULL);
}
