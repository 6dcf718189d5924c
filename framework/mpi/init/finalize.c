/* What makes MPI_Finalize and MPI_Session_finalize collective: a barrier on each communicator that
   connects us to others. They all run at once, since processes may end their sessions in any order.

   The barrier is a binomial tree in which a process that has ended counts as arrived. Its children
   go to the nearest ancestor that is alive, or if there is none, to the lowest living member. */
#include "mpi/init/finalize.h"

#include "pml/transfer.h"
#include "proc/comm.h"
#include "proc/runtime.h"

#include <stdlib.h>
#include <weft/peer.h>

enum { TAG_ARRIVED, TAG_RELEASED };

/* Members are numbered through both groups of an intercommunicator, in the same order on both
 * sides. */
typedef struct barrier {
    weft_comm *comm;
    int size, self;
    int local_start, remote_start;
    int next, end; /* the members from `next` to `end` - 1 have yet to arrive here */
    int parent;
    bool has_no_ancestor, has_notified_parent, carries_cards;
    TAILQ_ENTRY(barrier) link;
} barrier;

typedef struct finalizer {
    weft_session *session;
    TAILQ_HEAD(, barrier) barriers;
    LIST_ENTRY(finalizer) link;
} finalizer;

static LIST_HEAD(, finalizer) finalizers;

/* A member's subtree is a range of this many members, starting with itself. */
static int subtree_size(int member)
{
    return member & -member;
}

static weft_transfer transfer_with(const barrier *self, int member, int tag)
{
    weft_comm *comm = self->comm;
    bool is_local = member >= self->local_start && member < self->local_start + comm->size;
    return (weft_transfer){.type = WEFT_TYPE(BYTE),
                           .comm = is_local && comm->local ? comm->local : comm,
                           .peer = member - (is_local ? self->local_start : self->remote_start),
                           .tag = tag,
                           .lane = WEFT_LANE_FINALIZE};
}

static weft_proc proc_of(const weft_transfer *transfer)
{
    return weft_group_proc(transfer->comm->peers, transfer->peer);
}

static bool has_ended(const weft_transfer *transfer)
{
    const weft_peer *peer = weft_peer_find(proc_of(transfer));
    return peer && peer->state != WEFT_PEER_ALIVE;
}

/* Sends the cards of the members from `first` to `end` - 1 along, if the barrier carries them. */
static int notify(const barrier *self, int member, int tag, int first, int end)
{
    weft_transfer message = transfer_with(self, member, tag);
    size_t bytes = 0;
    if (self->carries_cards) /* a card that is left out can still be fetched */
        (void)weft_cards_pack(self->comm->group, first, end, true, &message.buffer, &bytes);
    message.count = (int64_t)bytes;
    int result = weft_pml_send(&message);
    free(message.buffer);
    return result == WEFT_ERR_PROC_ABORTED || has_ended(&message) ? WEFT_SUCCESS : result;
}

static weft_transfer awaited(const barrier *self)
{
    return self->next < self->end ? transfer_with(self, self->next, TAG_ARRIVED)
                                  : transfer_with(self, self->parent, TAG_RELEASED);
}

/* Gives WEFT_AGAIN while the awaited message may still come, and an error if it cannot. */
static int probe_awaited(const barrier *self, weft_status *status)
{
    weft_transfer message = awaited(self);
    int result = weft_pml_probe(&message, status, NULL);
    return result == WEFT_AGAIN && has_ended(&message) ? WEFT_ERR_PROC_ABORTED : result;
}

/* As `probe_awaited`, but it receives the message. If there is no memory for its cards, they are
 * fetched later. */
static int receive_awaited(const barrier *self)
{
    weft_transfer message = awaited(self);
    weft_status status;
    int result = probe_awaited(self, &status);
    weft_peer *sender = result == WEFT_AGAIN ? weft_peer_get(proc_of(&message)) : NULL;
    if (sender)
        weft_peer_watch(sender);
    WEFT_TRY(result);
    message.buffer = status.bytes > 0 ? malloc((size_t)status.bytes) : NULL;
    message.count = message.buffer ? status.bytes : 0;
    result = weft_pml_receive(&message, NULL);
    const char *cards = message.buffer;
    for (const char *next = cards; result == WEFT_SUCCESS && next - cards < message.count;)
        (void)weft_card_unpack(&next, cards + message.count, true, &(weft_proc){0});
    free(message.buffer);
    return result == WEFT_ERR_TRUNCATE ? WEFT_SUCCESS : result;
}

static void replace_parent(barrier *self)
{
    self->has_no_ancestor |= self->parent == 0;
    self->parent += self->has_no_ancestor ? 1 : -subtree_size(self->parent);
    self->has_notified_parent = false;
    if (self->parent == self->self)
        self->end = self->size;
}

static int release_children(const barrier *self)
{
    for (int child = self->self + 1; child < self->end;) {
        WEFT_TRY(notify(self, child, TAG_RELEASED, 0, self->size));
        weft_transfer message = transfer_with(self, child, TAG_RELEASED);
        child += has_ended(&message) ? 1 : subtree_size(child);
    }
    return WEFT_SUCCESS;
}

/* Goes as far as the messages that have arrived allow. Returns WEFT_AGAIN until the barrier is
 * complete. */
static int advance(barrier *self)
{
    for (;;) {
        bool gathers = self->next < self->end;
        if (!gathers && self->parent == self->self)
            return release_children(self);
        if (!gathers && !self->has_notified_parent) {
            WEFT_TRY(notify(self, self->parent, TAG_ARRIVED, self->self, self->end));
            self->has_notified_parent = true;
        }
        int result = receive_awaited(self);
        if (result == WEFT_AGAIN)
            return WEFT_AGAIN;
        if (gathers)
            self->next += result == WEFT_SUCCESS ? subtree_size(self->next) : 1;
        else if (result == WEFT_SUCCESS)
            return release_children(self);
        else
            replace_parent(self);
    }
}

static int add_barrier(finalizer *owner, weft_comm *comm)
{
    barrier *added = malloc(sizeof *added);
    if (!added)
        return weft_out_of_memory();
    bool is_second = !weft_comm_local_group_is_first(comm);
    int local_start = is_second ? comm->peer_count : 0, self = local_start + comm->rank;
    int size = comm->size + (comm->local ? comm->peer_count : 0);
    bool is_whole_subtree = self > 0 && subtree_size(self) < size - self;
    *added = (barrier){.comm = comm,
                       .size = size,
                       .self = self,
                       .local_start = local_start,
                       .remote_start = is_second ? 0 : comm->size,
                       .next = self + 1,
                       .end = is_whole_subtree ? self + subtree_size(self) : size,
                       .parent = self - subtree_size(self),
                       .carries_cards =
                           comm->context == WEFT_CONTEXT_WORLD && weft_runtime_needs_all_cards()};
    weft_retain(&comm->object);
    TAILQ_INSERT_TAIL(&owner->barriers, added, link);
    return WEFT_SUCCESS;
}

static bool is_in_use(const weft_comm *comm)
{
    return comm->object.handles > 0 || comm->is_private;
}

static int add_session_barriers(finalizer *self)
{
    const weft_full_metadata *each;
    LIST_FOREACH (each, &self->session->comms, session_link)
        if (is_in_use(each->comm))
            WEFT_TRY(add_barrier(self, each->comm));
    return WEFT_SUCCESS;
}

/* MPI_COMM_WORLD stands for all communicators within our job. */
static int add_world_barriers(finalizer *self)
{
    WEFT_TRY(add_barrier(self, (weft_comm *)weft_predefined[WEFT_ID_COMM_WORLD]));
    if (!weft_other_job_at(0, &(uint64_t){0}))
        return WEFT_SUCCESS;
    for (weft_comm *comm = weft_comm_after(NULL); comm; comm = weft_comm_after(comm))
        if (is_in_use(comm) && !weft_session_of(&comm->object) && weft_comm_has_other_jobs(comm))
            WEFT_TRY(add_barrier(self, comm));
    return WEFT_SUCCESS;
}

static bool can_advance(void *subject)
{
    const barrier *each;
    TAILQ_FOREACH (each, &((finalizer *)subject)->barriers, link)
        if (probe_awaited(each, NULL) != WEFT_AGAIN)
            return true;
    return false;
}

static void describe(void *subject, weft_report *report)
{
    const barrier *each;
    TAILQ_FOREACH (each, &((finalizer *)subject)->barriers, link) {
        weft_transfer message = awaited(each);
        weft_report_add(report, proc_of(&message), "other ranks of %s",
                        weft_object_label(&each->comm->object));
    }
}

static int run_barriers(finalizer *self)
{
    int first_error = WEFT_SUCCESS;
    while (!TAILQ_EMPTY(&self->barriers)) {
        for (barrier *each = TAILQ_FIRST(&self->barriers), *next; each; each = next) {
            next = TAILQ_NEXT(each, link);
            int result = advance(each);
            if (result == WEFT_AGAIN)
                continue;
            first_error = first_error ? first_error : result;
            TAILQ_REMOVE(&self->barriers, each, link);
            weft_release(&each->comm->object);
            free(each);
        }
        if (!TAILQ_EMPTY(&self->barriers))
            weft_wait(&(const weft_condition){can_advance, describe}, self);
    }
    return first_error;
}

int weft_finalize_collectively(weft_session *session)
{
    finalizer self = {.session = session, .barriers = TAILQ_HEAD_INITIALIZER(self.barriers)};
    LIST_INSERT_HEAD(&finalizers, &self, link);
    weft_finish_messages_of(session);
    int added = session ? add_session_barriers(&self) : add_world_barriers(&self);
    int result = run_barriers(&self);
    weft_finish_abandoned(session, true); /* until now, their messages could still be sent */
    LIST_REMOVE(&self, link);
    return added ? added : result;
}

bool weft_context_is_finalizing(uint32_t context)
{
    if (LIST_EMPTY(&finalizers))
        return false;
    const weft_comm *comm = weft_comm_after(NULL);
    while (comm && comm->context != context)
        comm = weft_comm_after(comm);
    if (!comm && context >= WEFT_FIRST_CONTEXT)
        return true; /* it has been freed */
    const finalizer *each;
    LIST_FOREACH (each, &finalizers, link)
        if (each->session == (comm ? weft_session_of(&comm->object) : NULL))
            return true;
    return false;
}
