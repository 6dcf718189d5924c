/* The shared file pointer as a counter on rank 0, which the other ranks change by sending it a
   message. No rank keeps anything for each of the others, and only rank 0 has receives posted. */
#include <stdlib.h>
#include <weft/pml.h>
#include <weft/sharedfp.h>
#include <weft/util.h>

enum { TAG_ADD, TAG_REPLY };

/* Requests that rank 0 serves at a time, so that one slow client does not delay the rest. */
enum { SLOTS = 4 };

/* On rank 0 a slot receives an addend, sends the old value back, and starts again. */
typedef struct slot {
    weft_request message;
    int64_t value;
    struct server *server;
} slot;

typedef struct server {
    weft_comm *comm;
    uint64_t counter;
    bool is_closing;
    int busy_slots;
    slot slots[SLOTS];
} server;

/* Any other rank has one fetch-and-add in flight at most. */
typedef struct client {
    weft_request send, receive;
    int64_t addend;
    weft_request *request; /* the caller's */
} client;

static weft_transfer message_of(weft_comm *comm, int peer, int tag, int64_t *value)
{
    return (weft_transfer){.buffer = value,
                           .count = 1,
                           .type = WEFT_TYPE(INT64_T),
                           .comm = comm,
                           .peer = peer,
                           .tag = tag,
                           .lane = WEFT_LANE_SERVER};
}

static int64_t add(server *self, int64_t etypes)
{
    uint64_t before = self->counter;
    self->counter += (uint64_t)etypes;
    return (int64_t)before;
}

static void on_addend(weft_request *message);

static void post_receive(slot *self)
{
    if (self->server->is_closing) {
        self->server->busy_slots--;
        return;
    }
    self->message.transfer = message_of(self->server->comm, WEFT_ANY_SOURCE, TAG_ADD, &self->value);
    weft_pml_start_receive(&self->message);
    weft_request_then_background(&self->message, on_addend);
}

/* A reply fails only if its client is lost, and the others still need the slot. */
static void on_reply_sent(weft_request *message)
{
    weft_request_result(message);
    post_receive(WEFT_CONTAINER(message, slot, message));
}

static void on_addend(weft_request *message)
{
    slot *self = WEFT_CONTAINER(message, slot, message);
    if (weft_request_result(message) != WEFT_SUCCESS || message->status.cancelled) {
        post_receive(self);
        return;
    }
    self->value = add(self->server, self->value);
    message->transfer =
        message_of(self->server->comm, message->status.source, TAG_REPLY, &self->value);
    weft_pml_start_send(message);
    weft_request_then_background(message, on_reply_sent);
}

static void on_reply(weft_request *receive)
{
    client *self = WEFT_CONTAINER(receive, client, receive);
    weft_request_set_error(self->request, weft_request_result(receive));
    weft_request_complete(self->request);
}

static void on_addend_sent(weft_request *send)
{
    client *self = WEFT_CONTAINER(send, client, send);
    int result = weft_request_result(send);
    if (result != WEFT_SUCCESS) {
        weft_request_set_error(self->request, result);
        weft_pml_cancel(&self->receive);
    }
    weft_request_then_background(&self->receive, on_reply);
}

static void start_fetch_and_add(weft_sharedfp *pointer, int64_t etypes, int64_t *before,
                                weft_request *request)
{
    if (pointer->comm->rank == 0) {
        *before = add(pointer->state, etypes);
        weft_request_complete(request);
        return;
    }
    client *self = pointer->state;
    self->addend = etypes;
    self->request = request;
    self->receive.transfer = message_of(pointer->comm, 0, TAG_REPLY, before);
    self->send.transfer = message_of(pointer->comm, 0, TAG_ADD, &self->addend);
    weft_pml_start_receive(&self->receive);
    weft_pml_start_send(&self->send);
    weft_request_then_background(&self->send, on_addend_sent);
}

/* Rank 0 serves the others first, or they would starve while it uses the pointer in a loop. */
static int fetch_and_add(weft_sharedfp *pointer, int64_t etypes, int64_t *before)
{
    if (pointer->comm->rank == 0) {
        weft_progress();
        *before = add(pointer->state, etypes);
        return WEFT_SUCCESS;
    }
    weft_transfer addend = message_of(pointer->comm, 0, TAG_ADD, &etypes);
    weft_transfer reply = message_of(pointer->comm, 0, TAG_REPLY, before);
    WEFT_TRY(weft_pml_send(&addend));
    return weft_pml_receive(&reply, NULL);
}

/* No other rank uses the counter meanwhile, so two steps are as good as one. */
static int set(weft_sharedfp *pointer, int64_t etypes)
{
    int64_t before;
    WEFT_TRY(fetch_and_add(pointer, 0, &before));
    return fetch_and_add(pointer, (int64_t)((uint64_t)etypes - (uint64_t)before), &before);
}

static bool has_stopped(void *subject)
{
    const server *self = subject;
    return self->busy_slots == 0;
}

static void describe(void *subject, weft_report *report)
{
    (void)subject;
    weft_report_add(report, -1, "the last replies about a shared file pointer to be sent");
}

static void stop_serving(server *self)
{
    self->is_closing = true;
    for (slot *each = self->slots; each < self->slots + self->busy_slots; each++)
        if (!weft_request_is_send(&each->message))
            weft_pml_cancel(&each->message);
    weft_wait(&(weft_condition){has_stopped, describe}, self);
}

static void start_serving(server *self, weft_comm *comm)
{
    self->comm = comm;
    self->busy_slots = (int)weft_min(comm->size - 1, SLOTS);
    for (slot *each = self->slots; each < self->slots + self->busy_slots; each++) {
        each->server = self;
        post_receive(each);
    }
}

static int detach(weft_sharedfp *pointer)
{
    if (pointer->comm->rank == 0)
        stop_serving(pointer->state);
    free(pointer->state);
    return WEFT_SUCCESS;
}

static int attach(weft_sharedfp *pointer)
{
    weft_comm *comm = pointer->comm;
    pointer->state = calloc(1, comm->rank == 0 ? sizeof(server) : sizeof(client));
    int result = weft_agree(pointer->state ? WEFT_SUCCESS : weft_out_of_memory(), comm);
    if (result != WEFT_SUCCESS)
        free(pointer->state);
    else if (comm->rank == 0)
        start_serving(pointer->state, comm);
    return result;
}

WEFT_COMPONENT(sharedfp, p2p, .summary = "Shared file pointer on rank 0, over messages",
               .priority = 25,
               .ops = &(const weft_sharedfp_ops){.attach = attach,
                                                 .detach = detach,
                                                 .fetch_and_add = fetch_and_add,
                                                 .set = set,
                                                 .start_fetch_and_add = start_fetch_and_add});
