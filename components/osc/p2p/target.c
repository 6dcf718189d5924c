/* Carries out batches, in deferred tasks. Each piece of an update is done under the library's
   lock and in the order of arrival, which makes accumulates atomic and ordered. */
#include "target.h"

#include <stdlib.h>

/* What we remember of one origin. */
typedef struct client {
    weft_datatype *types[TYPE_SLOTS];
    char *description; /* of the type that is arriving */
    int64_t description_bytes, described;
    command checked; /* its latest access with a type, if that was in range; else zeros */
} client;

/* A batch that has yet to be answered. */
typedef struct job {
    server *server;
    int origin, first_tag;
    bool exclusive;
    struct job *next_in_line;
    weft_request message; /* the bulk data, and then the answer */
    weft_datatype *bulk_type;
    failure failure;
    size_t answer_bytes, answer_room;
    char answer[];
} job;

struct server {
    const weft_osc *osc;
    client **clients; /* by rank; NULL until it sends a type */
    int jobs;
    bool stopping, stopped;
    int holders; /* of our lock; -1 for an exclusive one */
    job *line, **end_of_line;
    weft_request listener;
    _Alignas(8) char batch[BATCH_BYTES];
};

static void end_job(weft_request *message)
{
    job *self = WEFT_CONTAINER(message, job, message);
    weft_request_result(message); /* there is no one left to tell */
    self->server->jobs--;
    free(self);
}

static void answer(job *self)
{
    if (self->failure.class != WEFT_SUCCESS) {
        memcpy(self->answer + self->answer_bytes, &self->failure, sizeof self->failure);
        self->answer_bytes += sizeof self->failure;
    }
    self->message.transfer =
        bytes_with(self->server->osc, self->origin, self->first_tag + TAG_ANSWER, self->answer,
                   self->answer_bytes);
    weft_pml_start_send(&self->message);
    weft_request_then_background(&self->message, end_job);
}

static void grant_locks(server *self)
{
    while (self->line && (self->line->exclusive ? self->holders == 0 : self->holders >= 0)) {
        job *first = self->line;
        self->line = first->next_in_line;
        if (!self->line)
            self->end_of_line = &self->line;
        self->holders += first->exclusive ? -1 : 1;
        answer(first);
    }
}

static void join_line(job *self, bool exclusive)
{
    self->exclusive = exclusive;
    self->next_in_line = NULL;
    *self->server->end_of_line = self;
    self->server->end_of_line = &self->next_in_line;
    grant_locks(self->server);
}

static int malformed(const job *self)
{
    return weft_error(WEFT_ERR_INTERN, "rank %d has sent a malformed command", self->origin);
}

static void forget_type(client *from, int slot)
{
    if (from->types[slot])
        weft_release(&from->types[slot]->object);
    from->types[slot] = NULL;
    from->checked = (command){0};
}

static int define_type(const job *self, const command *piece)
{
    if (piece->slot == NO_SLOT)
        return malformed(self);
    client **place = &self->server->clients[self->origin];
    if (!*place)
        *place = calloc(1, sizeof **place);
    client *from = *place;
    if (!from)
        return weft_out_of_memory();
    if (piece->position == 0) {
        forget_type(from, piece->slot);
        from->description_bytes = piece->count;
        from->described = 0;
    }
    if (piece->position != from->described || from->types[piece->slot] ||
        from->described + piece->given > from->description_bytes)
        return malformed(self);
    /* It grows by what has arrived, since the length that was announced may be anything. */
    char *grown = realloc(from->description, (size_t)(from->described + piece->given) + 1);
    if (!grown)
        return weft_out_of_memory();
    from->description = grown;
    memcpy(from->description + from->described, piece + 1, piece->given);
    from->described += piece->given;
    if (from->described < from->description_bytes)
        return WEFT_SUCCESS;
    int result =
        weft_datatype_decode(from->description, (size_t)from->described, &from->types[piece->slot]);
    free(from->description);
    from->description = NULL;
    from->described = from->description_bytes = 0;
    return result;
}

/* In a dynamic window the check may take a walk over the whole type, so later pieces skip it. */
static int check_typed_range(const weft_osc *osc, client *from, const command *piece)
{
    if (piece->position > 0 && piece->slot == from->checked.slot &&
        piece->offset == from->checked.offset && piece->count == from->checked.count)
        return WEFT_SUCCESS;
    int result = weft_osc_check_range(osc, piece->offset, piece->count, from->types[piece->slot]);
    from->checked = result == WEFT_SUCCESS ? *piece : (command){0};
    return result;
}

static int locate(const job *self, const command *access, weft_items *data)
{
    const weft_osc *osc = self->server->osc;
    client *from = self->server->clients[self->origin];
    weft_datatype *type = access->slot == NO_SLOT ? WEFT_TYPE(BYTE)
                          : from                  ? from->types[access->slot]
                                                  : NULL;
    if (!type)
        return weft_error(WEFT_ERR_NO_MEM, "rank %d could not keep the target's datatype",
                          osc->comm->rank);
    int64_t bytes;
    if (__builtin_mul_overflow(access->count, type->size, &bytes) || bytes == 0)
        return malformed(self);
    WEFT_TRY(access->slot == NO_SLOT
                 ? weft_osc_check_range(osc, access->offset, access->count, type)
                 : check_typed_range(osc, from, access));
    uintptr_t address = osc->parts[osc->comm->rank].base + (uintptr_t)access->offset;
    *data = (weft_items){(void *)address, access->count, type, bytes};
    return WEFT_SUCCESS;
}

static void *predefined(int id, weft_kind kind)
{
    weft_object *object = id >= 0 && id < WEFT_PREDEFINED_COUNT ? weft_predefined[id] : NULL;
    return object && object->kind == kind ? object : NULL;
}

static int apply(const job *self, const command *piece, char *fetched)
{
    weft_items data;
    WEFT_TRY(locate(self, piece, &data));
    bool compares = piece->verb == VERB_COMPARE;
    int64_t operand_bytes = compares ? piece->given / 2 : piece->given;
    int64_t touched = piece->asked ? piece->asked : operand_bytes;
    weft_update work = {.origin = weft_cursor_of_bytes(piece + 1, operand_bytes),
                        .result = weft_cursor_of_bytes(fetched, piece->asked),
                        .op = predefined(piece->op, WEFT_KIND_OP),
                        .element = piece->element == NO_ELEMENT
                                       ? data.type->element
                                       : predefined(piece->element, WEFT_KIND_DATATYPE),
                        .compare = compares ? (const char *)(piece + 1) + operand_bytes : NULL};
    if (!work.op || !work.element || operand_bytes % work.element->size ||
        piece->position > data.bytes - touched)
        return malformed(self);
    WEFT_TRY(weft_op_check(work.op, work.element));
    weft_cursor target = weft_cursor_of(data.buffer, data.count, data.type);
    target.position = piece->position;
    target.end = piece->position + touched;
    weft_update_apply(&work, target);
    return WEFT_SUCCESS;
}

static int update(job *self, const command *piece)
{
    if (!piece->asked)
        return apply(self, piece, NULL);
    if (self->answer_bytes + 1 + piece->asked > self->answer_room)
        return malformed(self);
    char *succeeded = self->answer + self->answer_bytes, *fetched = succeeded + 1;
    self->answer_bytes += 1 + (size_t)piece->asked;
    int result = apply(self, piece, fetched);
    *succeeded = (char)(result == WEFT_SUCCESS);
    if (result != WEFT_SUCCESS)
        memset(fetched, 0, piece->asked);
    return result;
}

static void end_bulk(weft_request *message)
{
    job *self = WEFT_CONTAINER(message, job, message);
    note_failure(&self->failure, weft_request_result(message));
    weft_release(&self->bulk_type->object);
    answer(self);
}

/* A refused access still has its message, with no data on our side. */
static void start_bulk(job *self, const command *access)
{
    bool puts = access->verb == VERB_BULK_PUT;
    weft_items data = {.type = WEFT_TYPE(BYTE)};
    note_failure(&self->failure, locate(self, access, &data));
    weft_transfer *transfer = &self->message.transfer;
    *transfer = bytes_with(self->server->osc, self->origin,
                           self->first_tag + (puts ? TAG_BULK_PUT : TAG_BULK_GET), data.buffer,
                           (size_t)data.count);
    transfer->type = self->bulk_type = data.type;
    weft_retain(&data.type->object);
    (puts ? weft_pml_start_receive : weft_pml_start_send)(&self->message);
    weft_request_then_background(&self->message, end_bulk);
}

static int unlock(const job *self, bool exclusive)
{
    server *target = self->server;
    if (exclusive ? target->holders != -1 : target->holders <= 0)
        return malformed(self);
    target->holders += exclusive ? 1 : -1;
    grant_locks(target);
    return WEFT_SUCCESS;
}

static bool is_whole(const command *order, size_t bytes)
{
    return bytes >= sizeof *order && bytes >= command_bytes(order->given) &&
           order->verb <= VERB_UNLOCK && order->slot >= NO_SLOT && order->slot < TYPE_SLOTS &&
           order->count >= 0 && order->position >= 0;
}

static void run_commands(job *self, const char *next, const char *end)
{
    for (const command *order; next < end; next += command_bytes(order->given)) {
        order = (const command *)next;
        if (!is_whole(order, (size_t)(end - next))) {
            note_failure(&self->failure, malformed(self));
            break;
        }
        switch ((verb)order->verb) {
        case VERB_UPDATE:
        case VERB_COMPARE:
            note_failure(&self->failure, update(self, order));
            break;
        case VERB_DEFINE:
            note_failure(&self->failure, define_type(self, order));
            break;
        case VERB_UNLOCK:
            note_failure(&self->failure, unlock(self, order->count));
            break;
        case VERB_LOCK:
            join_line(self, order->count);
            return;
        case VERB_BULK_PUT:
        case VERB_BULK_GET:
            start_bulk(self, order);
            return;
        }
    }
    answer(self);
}

static void listen_for_batch(server *self);

static void take_batch(weft_request *listener)
{
    server *self = WEFT_CONTAINER(listener, server, listener);
    if (weft_request_result(listener) != WEFT_SUCCESS || self->stopping) {
        self->stopped = true;
        return;
    }
    const batch_header *header = (const batch_header *)self->batch;
    job *work = malloc(sizeof *work + header->answer_bytes + sizeof(failure));
    if (!work) {
        weft_request_then_background(listener, take_batch); /* answers that leave will make room */
        return;
    }
    work->server = self;
    work->origin = listener->status.source;
    work->first_tag = header->first_tag;
    work->failure.class = WEFT_SUCCESS;
    work->answer_bytes = 0;
    work->answer_room = header->answer_bytes;
    self->jobs++;
    run_commands(work, (const char *)(header + 1), self->batch + listener->status.bytes);
    listen_for_batch(self);
}

static void listen_for_batch(server *self)
{
    self->listener.transfer =
        bytes_with(self->osc, WEFT_ANY_SOURCE, TAG_BATCH, self->batch, sizeof self->batch);
    weft_pml_start_receive(&self->listener);
    weft_request_then_background(&self->listener, take_batch);
}

static void free_server(server *self)
{
    free(self->clients);
    free(self);
}

int server_start(const weft_osc *osc, server **made)
{
    server *self = calloc(1, sizeof *self);
    if (!self)
        return weft_out_of_memory();
    self->osc = osc;
    self->end_of_line = &self->line;
    self->clients = calloc((size_t)osc->comm->size, sizeof(client *));
    if (!self->clients) {
        free_server(self);
        return weft_out_of_memory();
    }
    listen_for_batch(self);
    *made = self;
    return WEFT_SUCCESS;
}

static bool has_no_jobs(void *subject)
{
    return ((server *)subject)->jobs == 0;
}

static bool has_stopped(void *subject)
{
    return ((server *)subject)->stopped;
}

static void describe(void *subject, weft_report *report)
{
    const weft_osc *osc = ((server *)subject)->osc;
    weft_osc_report(osc, report, -1, "the delivery of the last answers of", osc->comm->rank);
}

void server_stop(server *self)
{
    weft_wait(&(weft_condition){has_no_jobs, describe}, self);
    self->stopping = true;
    if (!self->stopped)
        weft_pml_cancel(&self->listener);
    weft_wait(&(weft_condition){has_stopped, describe}, self);
    for (int rank = 0; rank < self->osc->comm->size; rank++) {
        client *from = self->clients[rank];
        if (!from)
            continue;
        for (int slot = 0; slot < TYPE_SLOTS; slot++)
            forget_type(from, slot);
        free(from->description);
        free(from);
    }
    free_server(self);
}
