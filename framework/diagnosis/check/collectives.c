/* Before a collective, each rank sends an account of its call to a leader, which compares them all.
   In a blocking call the ranks wait for its consent, so a faulty collective never runs. */
#include "diagnosis/check/check.h"

#include "datatype/types.h"
#include "pml/transfer.h"
#include "proc/topology.h"
#include "util/pool.h"
#include "util/text.h"

#include <stdio.h>
#include <stdlib.h>

enum { ACCOUNT_TAG, CONSENT_TAG };
enum { UNSAID = -1, USER_OP = 0 };

typedef struct dealing {
    weft_signature sent, expected;
} dealing;

/* Members are numbered through the leader's group, and then through the other, if there is one. */
typedef struct account {
    char name[32];
    weft_place place;
    int form, op;
    int root, given_root; /* as a member, and as the program gave it */
    bool is_uniform;      /* the first dealing stands for all */
    dealing with[];       /* by peer */
} account;

typedef struct audit {
    weft_comm *comm;
    int members, first_group, unfinished;
    bool is_blocking;
    size_t account_bytes;
    char *accounts; /* by member at the leader; elsewhere only our own */
    weft_request requests[];
} audit;

static int64_t audits_under_way;

static bool we_are_in_first_group(const weft_comm *comm)
{
    weft_proc_id ours = weft_proc_identify(weft_group_proc(comm->group, 0));
    weft_proc_id theirs = weft_proc_identify(weft_group_proc(comm->peers, 0));
    return ours.job != theirs.job ? ours.job < theirs.job : ours.rank <= theirs.rank;
}

static int root_as_member(int root, const weft_comm *comm)
{
    if (!comm->local || root == WEFT_PROC_NULL)
        return comm->local ? UNSAID : root;
    bool is_first = we_are_in_first_group(comm);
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

static void deal_with_neighbours(account *ours, const weft_seen_call *call, const weft_comm *comm)
{
    const weft_topology *graph = comm->topology;
    weft_signature nothing = weft_signature_of((weft_block_size){0, WEFT_TYPE(BYTE)});
    for (int peer = 0; peer < comm->peer_count; peer++)
        ours->with[peer] = (dealing){nothing, nothing};
    for (int place = 0; place < graph->destination_count; place++)
        if (graph->destinations[place] >= 0)
            add_block(&ours->with[graph->destinations[place]].sent,
                      weft_block_in(&call->in, place));
    for (int place = 0; place < graph->source_count; place++)
        if (graph->sources[place] >= 0)
            add_block(&ours->with[graph->sources[place]].expected,
                      weft_block_in(&call->out, place));
}

static void write_dealings(account *ours, const weft_seen_call *call, const weft_comm *comm)
{
    if (weft_collective_is(call, "neighbor")) {
        deal_with_neighbours(ours, call, comm);
        return;
    }
    /* Between two groups, each gives only its own share of these. */
    bool is_said = call->collective && !(comm->local && weft_collective_is(call, "reduce_scatter"));
    const weft_signature unsaid = {.bytes = -1};
    for (int peer = 0; peer < (ours->is_uniform ? 1 : comm->peer_count); peer++)
        ours->with[peer] = is_said ? (dealing){weft_signature_of(weft_block_sent(call, peer)),
                                               weft_signature_of(weft_block_in(&call->out, peer))}
                                   : (dealing){unsaid, unsaid};
}

static bool is_uniform(const weft_seen_call *call, const char *name)
{
    return !call->collective ||
           !(strchr("vw", name[strlen(name) - 1]) || weft_collective_is(call, "neighbor") ||
             strcmp(name, "MPI_Reduce_scatter") == 0);
}

static void write_account(account *ours, const weft_seen_call *call, const weft_comm *comm,
                          const char *name)
{
    snprintf(ours->name, sizeof ours->name, "%s", name);
    ours->place = weft_place_of(weft_current_call);
    ours->form = (int)call->form;
    ours->op = !call->op ? UNSAID : call->op->user ? USER_OP : call->op->object.index;
    ours->given_root = call->root;
    ours->root = weft_collective_is_rooted(call) ? root_as_member(call->root, comm) : UNSAID;
    ours->is_uniform = is_uniform(call, name);
    write_dealings(ours, call, comm);
}

static account *account_of(const audit *held, int member)
{
    return (account *)(held->accounts + (size_t)member * held->account_bytes);
}

static int rank_of(const audit *held, int member)
{
    return member < held->first_group ? member : member - held->first_group;
}

_Noreturn static void disagree(const audit *held, const char *about, int first, const char *did,
                               int second, const char *other_did)
{
    char sides[2][512];
    for (int side = 0; side < 2; side++) {
        int member = side ? second : first;
        snprintf(sides[side], sizeof *sides, "rank %d%s %s %s", rank_of(held, member),
                 member < held->first_group ? "" : " of the remote group", side ? other_did : did,
                 account_of(held, member)->place.text);
    }
    weft_mistake("the ranks of %s disagree on %s: %s, but %s",
                 weft_object_label(&held->comm->object), about, sides[0], sides[1]);
}

static const char *root_words(const account *told)
{
    return told->given_root == WEFT_ROOT ? "gives MPI_ROOT in"
                                         : weft_label("gives root %d in", told->given_root);
}

static const char *op_words(const account *told)
{
    const weft_object *op = weft_object_at(WEFT_KIND_OP, told->op);
    return weft_label("gives %s in", op ? weft_op_label((const weft_op *)op) : "its own operator");
}

static void compare_calls(const audit *held)
{
    const account *leader = account_of(held, 0);
    for (int member = 1; member < held->members; member++) {
        const account *other = account_of(held, member);
        if (strcmp(other->name, leader->name) != 0 || other->form != leader->form)
            disagree(held, "the order of collectives", 0, "calls", member, "calls");
    }
    int root_giver = 0, op_giver = 0;
    for (int member = 1; member < held->members; member++) {
        root_giver = account_of(held, root_giver)->root == UNSAID ? member : root_giver;
        op_giver = account_of(held, op_giver)->op == UNSAID ? member : op_giver;
        const account *other = account_of(held, member);
        const account *root = account_of(held, root_giver), *op = account_of(held, op_giver);
        if (other->root != UNSAID && other->root != root->root)
            disagree(held, "the root", root_giver, root_words(root), member, root_words(other));
        if (other->op != UNSAID && other->op != op->op)
            disagree(held, "the operator", op_giver, op_words(op), member, op_words(other));
    }
}

static const dealing *dealing_of(const audit *held, int member, int peer)
{
    const account *told = account_of(held, member);
    return &told->with[told->is_uniform ? 0 : rank_of(held, peer)];
}

static void compare_data(const audit *held, int from, int to)
{
    const weft_signature *sent = &dealing_of(held, from, to)->sent;
    const weft_signature *expected = &dealing_of(held, to, from)->expected;
    bool types_match = sent->hash == expected->hash || sent->is_packed || expected->is_packed;
    if (sent->bytes < 0 || expected->bytes < 0 || (sent->bytes == expected->bytes && types_match))
        return;
    char did[2][128];
    snprintf(did[0], sizeof *did, "gives %s in", weft_signature_label(sent));
    snprintf(did[1], sizeof *did, "expects %s from it in", weft_signature_label(expected));
    disagree(held, "a type signature", from, did[0], to, did[1]);
}

static void judge(const audit *held)
{
    compare_calls(held);
    for (int from = 0; from < held->members; from++)
        for (int to = 0; to < held->members; to++)
            if (!held->comm->local || (from < held->first_group) != (to < held->first_group))
                compare_data(held, from, to);
}

static bool we_lead(const weft_comm *comm)
{
    return comm->rank == 0 && we_are_in_first_group(comm);
}

/* Between the leader and another member. Any rank but the leader gives 0 as `member`. */
static weft_transfer link_to(const audit *held, int member, int tag, void *data, size_t bytes)
{
    weft_comm *comm = held->comm;
    bool is_across = member >= held->first_group || !we_are_in_first_group(comm);
    weft_transfer link =
        weft_transfer_of(data, (int64_t)bytes, WEFT_TYPE(BYTE), rank_of(held, member), tag, comm);
    link.comm = comm->local && !is_across ? comm->local : comm;
    link.lane = WEFT_LANE_DIAGNOSIS;
    return link;
}

static void close_audit(audit *held)
{
    audits_under_way--;
    weft_release(&held->comm->object);
    free(held->accounts);
    free(held);
}

static void count_off(audit *held)
{
    if (--held->unfinished > 0)
        return;
    if (we_lead(held->comm))
        judge(held);
    if (!held->is_blocking)
        close_audit(held);
}

/* An account that is too long is that of another call, which its start shows. */
static void account_has_moved(weft_request *request)
{
    int result = weft_request_result(request);
    if (result != WEFT_ERR_TRUNCATE)
        weft_diagnosis_require(result);
    count_off(request->context);
}

static void start(audit *held, int member, void (*start_transfer)(weft_request *request))
{
    weft_request *request = &held->requests[member];
    request->transfer =
        link_to(held, member, ACCOUNT_TAG, account_of(held, member), held->account_bytes);
    request->context = held;
    held->unfinished++;
    start_transfer(request);
    weft_request_then(request, account_has_moved);
}

static audit *open_audit(weft_comm *comm, bool has_one_dealing)
{
    int members = comm->size + (comm->local ? comm->peer_count : 0);
    size_t accounts = we_lead(comm) ? (size_t)members : 1;
    int most_peers = comm->size > comm->peer_count ? comm->size : comm->peer_count;
    audit *held = weft_diagnosis_allocate(1, sizeof *held + accounts * sizeof *held->requests);
    held->comm = comm;
    held->members = members;
    held->first_group = we_are_in_first_group(comm) ? comm->size : comm->peer_count;
    held->account_bytes =
        sizeof(account) + (has_one_dealing ? 1 : (size_t)most_peers) * sizeof(dealing);
    held->accounts = weft_diagnosis_allocate(accounts, held->account_bytes);
    weft_retain(&comm->object);
    audits_under_way++;
    return held;
}

static bool is_settled(void *subject)
{
    return ((audit *)subject)->unfinished == 0;
}

static void describe_audit(void *subject, weft_report *report)
{
    audit *held = subject;
    for (int member = 0; member < (we_lead(held->comm) ? held->members : 1); member++)
        if (held->requests[member].active && !held->requests[member].done) {
            held->requests[member].ops->describe(&held->requests[member], report);
            return;
        }
}

static void await_consent(audit *held)
{
    weft_check_waits++;
    weft_wait(&(const weft_condition){is_settled, describe_audit}, held);
    if (!we_lead(held->comm)) {
        weft_transfer consent = link_to(held, 0, CONSENT_TAG, NULL, 0);
        weft_diagnosis_require(weft_pml_receive(&consent, NULL));
    }
    for (int member = 1; we_lead(held->comm) && member < held->members; member++) {
        weft_transfer consent = link_to(held, member, CONSENT_TAG, NULL, 0);
        weft_diagnosis_require(weft_pml_send(&consent));
    }
    weft_check_waits--;
    close_audit(held);
}

void weft_check_collective(const weft_seen_call *call, weft_comm *comm, const char *name)
{
    audit *held = open_audit(comm, is_uniform(call, name));
    bool is_blocking = held->is_blocking = call->form == WEFT_BLOCKING;
    write_account(account_of(held, 0), call, comm, name);
    held->unfinished = 1;
    if (!we_lead(comm))
        start(held, 0, weft_pml_start_send);
    for (int member = 1; we_lead(comm) && member < held->members; member++)
        start(held, member, weft_pml_start_receive);
    count_off(held);
    if (is_blocking)
        await_consent(held);
}

static bool none_is_under_way(void *unused)
{
    (void)unused;
    return audits_under_way == 0;
}

static void describe_audits(void *unused, weft_report *report)
{
    (void)unused;
    weft_report_add(report, -1, "other ranks to join a nonblocking or persistent collective");
}

void weft_check_await_collectives(void)
{
    weft_wait(&(const weft_condition){none_is_under_way, describe_audits}, NULL);
}
