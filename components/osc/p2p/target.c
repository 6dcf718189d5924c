/* Executes batches, in background tasks. Each piece of an update is done under the library's
   lock and in the order of arrival, which makes accumulates atomic and ordered. */
#include "target.h"

#include <stdlib.h>

/* What we remember of one origin. */
typedef struct client {
    weft_table_entry by_rank;
    SLIST_ENTRY(client) next;
    weft_datatype *types[TYPE_SLOTS];
    char *description; /* of the type that is arriving */
    int64_t description_bytes, described;
    command checked; /* its latest access with a type, if that was in range; else zeros */
} client;

/* A batch that has yet to get its reply. */
typedef struct job {
    server *server;
    int origin, first_tag;
    bool exclusive;
    TAILQ_ENTRY(job) in_queue;
    weft_request message; /* the bulk data, and then the reply */
    weft_datatype *bulk_type;
    failure failure;
    size_t reply_bytes, reply_capacity;
    char reply[];
} job;

struct server {
    const weft_osc *osc;
    SLIST_HEAD(, client) clients; /* the origins that have sent a type */
    weft_table client_table;
    int jobs;
    bool stopping, stopped;
    int holders; /* of our lock; -1 for an exclusive one */
    TAILQ_HEAD(, job) lock_queue;
    weft_request listener;
    _Alignas(8) char batch[BATCH_BYTES];
};

static void end_job(weft_request *message)
{
    job *self = WEFT_CONTAINER(message, job, message);
    weft_request_result(message); /* nobody could be told of an error */
    self->server->jobs--;
    free(self);
}

static void reply(job *self)
{
    if (self->failure.class != WEFT_SUCCESS) {
        memcpy(self->reply + self->reply_bytes, &self->failure, sizeof self->failure);
        self->reply_bytes += sizeof self->failure;
    }
    self->message.transfer =
        transfer_with(self->server->osc, self->origin, self->first_tag + TAG_REPLY, self->reply,
                      self->reply_bytes);
    weft_pml_start_send(&self->message);
    weft_request_then_background(&self->message, end_job);
}

static void grant_locks(server *self)
{
    for (job *first; (first = TAILQ_FIRST(&self->lock_queue));) {
        if (first->exclusive ? self->holders != 0 : self->holders < 0)
            return;
        TAILQ_REMOVE(&self->lock_queue, first, in_queue);
        self->holders += first->exclusive ? -1 : 1;
        reply(first);
    }
}

static void request_lock(job *self, bool exclusive)
{
    self->exclusive = exclusive;
    TAILQ_INSERT_TAIL(&self->server->lock_queue, self, in_queue);
    grant_locks(self->server);
}

static void overtake(server *self, int origin)
{
    job *request = TAILQ_FIRST(&self->lock_queue);
    while (request && request->origin != origin)
        request = TAILQ_NEXT(request, in_queue);
    if (!request)
        return;
    TAILQ_REMOVE(&self->lock_queue, request, in_queue);
    TAILQ_INSERT_HEAD(&self->lock_queue, request, in_queue);
    grant_locks(self);
}

bool server_has_lock_waiters(const server *self)
{
    return !TAILQ_EMPTY(&self->lock_queue);
}

static int malformed(const job *self)
{
    return weft_error(WEFT_ERR_INTERN, "rank %d has sent a malformed command", self->origin);
}

static client *find_client(const job *self)
{
    weft_table_entry *entry = weft_table_find(&self->server->client_table, 0, self->origin);
    return entry ? WEFT_CONTAINER(entry, client, by_rank) : NULL;
}

static client *add_client(const job *self)
{
    client *added = calloc(1, sizeof *added);
    if (added) {
        SLIST_INSERT_HEAD(&self->server->clients, added, next);
        weft_table_add(&self->server->client_table, &added->by_rank, 0, self->origin);
    }
    return added;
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
    client *from = find_client(self);
    if (!from && !(from = add_client(self)))
        return weft_out_of_memory();
    if (piece->position == 0) {
        forget_type(from, piece->slot);
        from->description_bytes = piece->count;
        from->described = 0;
    }
    if (piece->position != from->described || from->types[piece->slot] ||
        from->described + piece->data_bytes > from->description_bytes)
        return malformed(self);
    /* It grows by what has arrived, since the length that was announced may be anything. */
    char *grown = realloc(from->description, (size_t)(from->described + piece->data_bytes) + 1);
    if (!grown)
        return weft_out_of_memory();
    from->description = grown;
    memcpy(from->description + from->described, piece + 1, piece->data_bytes);
    from->described += piece->data_bytes;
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
    client *from = access->slot == NO_SLOT ? NULL : find_client(self);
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
    uintptr_t address = osc->own_part->base + (uintptr_t)access->offset;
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
    bool compares = piece->opcode == CMD_COMPARE;
    int64_t operand_bytes = compares ? piece->data_bytes / 2 : piece->data_bytes;
    int64_t touched = piece->fetch_bytes ? piece->fetch_bytes : operand_bytes;
    weft_update work = {.origin = weft_cursor_of_bytes(piece + 1, operand_bytes),
                        .result = weft_cursor_of_bytes(fetched, piece->fetch_bytes),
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
    if (!piece->fetch_bytes)
        return apply(self, piece, NULL);
    if (self->reply_bytes + 1 + piece->fetch_bytes > self->reply_capacity)
        return malformed(self);
    char *succeeded = self->reply + self->reply_bytes, *fetched = succeeded + 1;
    self->reply_bytes += 1 + (size_t)piece->fetch_bytes;
    int result = apply(self, piece, fetched);
    *succeeded = (char)(result == WEFT_SUCCESS);
    if (result != WEFT_SUCCESS)
        memset(fetched, 0, piece->fetch_bytes);
    return result;
}

static void end_bulk(weft_request *message)
{
    job *self = WEFT_CONTAINER(message, job, message);
    record_failure(&self->failure, weft_request_result(message));
    weft_release(&self->bulk_type->object);
    reply(self);
}

/* The origin starts its bulk message even if we refuse the access, so we match it with no data. */
static void start_bulk(job *self, const command *access)
{
    bool puts = access->opcode == CMD_BULK_PUT;
    weft_items data = {.type = WEFT_TYPE(BYTE)};
    record_failure(&self->failure, locate(self, access, &data));
    weft_transfer *transfer = &self->message.transfer;
    *transfer = transfer_with(self->server->osc, self->origin,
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

static bool is_valid(const command *cmd, size_t bytes)
{
    return bytes >= sizeof *cmd && bytes >= command_bytes(cmd->data_bytes) &&
           cmd->opcode <= CMD_OVERTAKE && cmd->slot >= NO_SLOT && cmd->slot < TYPE_SLOTS &&
           cmd->count >= 0 && cmd->position >= 0;
}

static void run_commands(job *self, const char *next, const char *end)
{
    for (const command *cmd; next < end; next += command_bytes(cmd->data_bytes)) {
        cmd = (const command *)next;
        if (!is_valid(cmd, (size_t)(end - next))) {
            record_failure(&self->failure, malformed(self));
            break;
        }
        switch ((opcode)cmd->opcode) {
        case CMD_UPDATE:
        case CMD_COMPARE:
            record_failure(&self->failure, update(self, cmd));
            break;
        case CMD_DEFINE:
            record_failure(&self->failure, define_type(self, cmd));
            break;
        case CMD_UNLOCK:
            record_failure(&self->failure, unlock(self, cmd->count));
            break;
        case CMD_OVERTAKE:
            overtake(self->server, self->origin);
            break;
        case CMD_LOCK:
            request_lock(self, cmd->count);
            return;
        case CMD_BULK_PUT:
        case CMD_BULK_GET:
            start_bulk(self, cmd);
            return;
        }
    }
    reply(self);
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
    job *work = malloc(sizeof *work + header->reply_bytes + sizeof(failure));
    if (!work) {
        weft_note_lack_of_memory("another rank's access to a window");
        weft_request_then_background(listener, take_batch); /* sent replies will free memory */
        return;
    }
    work->server = self;
    work->origin = listener->status.source;
    work->first_tag = header->first_tag;
    work->failure.class = WEFT_SUCCESS;
    work->reply_bytes = 0;
    work->reply_capacity = header->reply_bytes;
    self->jobs++;
    run_commands(work, (const char *)(header + 1), self->batch + listener->status.bytes);
    listen_for_batch(self);
}

static void listen_for_batch(server *self)
{
    self->listener.transfer =
        transfer_with(self->osc, WEFT_ANY_SOURCE, TAG_BATCH, self->batch, sizeof self->batch);
    weft_pml_start_receive(&self->listener);
    weft_request_then_background(&self->listener, take_batch);
}

int server_start(const weft_osc *osc, server **made)
{
    server *self = calloc(1, sizeof *self);
    if (!self)
        return weft_out_of_memory();
    self->osc = osc;
    TAILQ_INIT(&self->lock_queue);
    weft_table_reset(&self->client_table);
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
    weft_osc_report(osc, report, -1, "the delivery of the last replies of", osc->comm->rank);
}

void server_stop(server *self)
{
    weft_wait(&(weft_condition){has_no_jobs, describe}, self);
    self->stopping = true;
    if (!self->stopped)
        weft_pml_cancel(&self->listener);
    weft_wait(&(weft_condition){has_stopped, describe}, self);
    for (client *from; (from = SLIST_FIRST(&self->clients));) {
        SLIST_REMOVE_HEAD(&self->clients, next);
        for (int slot = 0; slot < TYPE_SLOTS; slot++)
            forget_type(from, slot);
        free(from->description);
        free(from);
    }
    weft_table_reset(&self->client_table);
    free(self);
}
