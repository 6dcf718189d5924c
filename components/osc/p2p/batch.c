/* Filling, sending and completing batches. All windows share one bounded pool, so a slow target
   makes its origins wait, and memory does not grow on either side. */
#include "batch.h"

#include <stdlib.h>

enum { MAX_PER_CHANNEL = 16, MAX_FETCHES = 128 };

typedef struct fetch {
    weft_cursor result; /* we retain its type */
    weft_request *request;
} fetch;

struct batch {
    channel *channel;
    TAILQ_ENTRY(batch) link;
    uint64_t serial;
    int first_tag;
    const char *awaited; /* for the report of a stuck job */
    bool is_lock, has_bulk;
    int unfinished; /* of its messages */
    int fetch_count;
    size_t bytes, reply_bytes;
    weft_request *bulk_request;
    weft_request send, receive, bulk;
    fetch fetches[MAX_FETCHES];
    _Alignas(8) char commands[BATCH_BYTES];
    char reply[BATCH_BYTES + sizeof(failure)];
};

int64_t max_batches;

static TAILQ_HEAD(, batch) live = TAILQ_HEAD_INITIALIZER(live), /* oldest first */
    spare = TAILQ_HEAD_INITIALIZER(spare);
static int64_t allocated, counted; /* `counted` against the limit */
static uint64_t last_serial;

static void unpack_reply(batch *self, const failure *failed)
{
    const char *next = self->reply;
    for (fetch *piece = self->fetches; piece < self->fetches + self->fetch_count; piece++) {
        int64_t bytes = weft_cursor_left(&piece->result);
        if (next < self->reply + self->receive.status.bytes && *next)
            weft_cursor_unpack(&piece->result, next + 1, bytes);
        else if (piece->request)
            weft_request_set_error(piece->request, failed->class);
        next += 1 + bytes;
        if (piece->result.type)
            weft_release((weft_object *)&piece->result.type->object);
        weft_access_end_piece(piece->request);
    }
}

static void find_failure(batch *self, failure *failed)
{
    failed->class = WEFT_SUCCESS;
    if ((size_t)self->receive.status.bytes > self->reply_bytes)
        memcpy(failed, self->reply + self->reply_bytes, sizeof *failed);
    record_failure(failed, weft_request_result(&self->send));
    record_failure(failed, weft_request_result(&self->receive));
    if (self->has_bulk)
        record_failure(failed, weft_request_result(&self->bulk));
    if (failed->class == WEFT_SUCCESS)
        return;
    channel *to = self->channel;
    weft_set_message("%s", failed->message);
    to->window->failed_channels += to->failure.class == WEFT_SUCCESS;
    record_failure(&to->failure, failed->class);
}

static void retire(batch *self)
{
    failure failed;
    find_failure(self, &failed);
    unpack_reply(self, &failed);
    if (self->has_bulk) {
        if (self->bulk_request && failed.class != WEFT_SUCCESS)
            weft_request_set_error(self->bulk_request, failed.class);
        weft_access_end_piece(self->bulk_request);
        weft_release(&self->bulk.transfer.type->object);
    }
    self->channel->batches--;
    counted -= !self->is_lock;
    TAILQ_REMOVE(&live, self, link);
    TAILQ_INSERT_HEAD(&spare, self, link);
}

static void message_ended(weft_request *message)
{
    batch *self = message->context;
    if (message == &self->send && message->status.error != WEFT_SUCCESS) {
        weft_pml_cancel(&self->receive);
        if (self->has_bulk && !self->bulk.done)
            weft_pml_cancel(&self->bulk);
    }
    if (--self->unfinished == 0)
        retire(self);
}

static void start(batch *self, weft_request *message, bool sends)
{
    message->context = self;
    (sends ? weft_pml_start_send : weft_pml_start_receive)(message);
    if (sends && message->done && message->status.error == WEFT_SUCCESS)
        return;
    self->unfinished++;
    weft_request_then_background(message, message_ended);
}

void batch_send(channel *to)
{
    batch *self = to->open;
    if (!self)
        return;
    to->open = NULL;
    const weft_osc *osc = to->window->osc;
    *(batch_header *)self->commands =
        (batch_header){.first_tag = self->first_tag, .reply_bytes = (uint16_t)self->reply_bytes};
    self->send.transfer = transfer_with(osc, to->rank, TAG_BATCH, self->commands, self->bytes);
    self->receive.transfer = transfer_with(osc, to->rank, self->first_tag + TAG_REPLY, self->reply,
                                           self->reply_bytes + sizeof(failure));
    start(self, &self->send, true);
    start(self, &self->receive, false);
}

static bool sending_is_due;

static void send_all_open(weft_task *task)
{
    (void)task;
    sending_is_due = false;
    batch *each;
    TAILQ_FOREACH (each, &live, link)
        if (each->channel->open == each)
            batch_send(each->channel);
}

static int open_batch(channel *to, bool is_lock, const char *awaited)
{
    static weft_task sender = {.run = send_all_open};
    batch *self = TAILQ_FIRST(&spare);
    if (self) {
        TAILQ_REMOVE(&spare, self, link);
    } else {
        self = malloc(sizeof *self);
        if (!self)
            return weft_out_of_memory();
        self->first_tag = TAG_BATCH + 1 + TAGS_PER_BATCH * (int)allocated++;
    }
    self->channel = to;
    self->serial = ++last_serial;
    self->awaited = awaited;
    self->is_lock = is_lock;
    self->has_bulk = false;
    self->unfinished = self->fetch_count = 0;
    self->bytes = sizeof(batch_header);
    self->reply_bytes = 0;
    TAILQ_INSERT_TAIL(&live, self, link);
    to->open = self;
    to->batches++;
    counted += !is_lock;
    if (!sending_is_due)
        weft_defer_background(&sender);
    sending_is_due = true;
    return WEFT_SUCCESS;
}

static void report_batch(const batch *self, weft_report *report)
{
    const channel *to = self->channel;
    weft_osc_report(to->window->osc, report, self->is_lock ? -1 : to->rank, self->awaited,
                    to->rank);
}

static bool may_open(void *subject)
{
    return counted < max_batches && ((channel *)subject)->batches < MAX_PER_CHANNEL;
}

static void describe_shortage(void *subject, weft_report *report)
{
    const channel *to = subject;
    const batch *each = TAILQ_FIRST(&live);
    while (each && (each->is_lock || (to->batches >= MAX_PER_CHANNEL && each->channel != to)))
        each = TAILQ_NEXT(each, link);
    if (each)
        report_batch(each, report);
}

int batch_reserve(channel *to, size_t data_bytes, size_t fetch_bytes)
{
    static const weft_condition available = {may_open, describe_shortage};
    const batch *open = to->open;
    if (open && open->bytes + command_bytes(data_bytes) <= BATCH_BYTES &&
        open->reply_bytes + 1 + fetch_bytes <= BATCH_BYTES && open->fetch_count < MAX_FETCHES)
        return WEFT_SUCCESS;
    batch_send(to);
    while (!may_open(to)) /* another thread may have been quicker */
        weft_wait(&available, to);
    return open_batch(to, false, "a reply from");
}

int batch_open_for_lock(channel *to, bool exclusive)
{
    batch_send(to);
    return open_batch(to, true, exclusive ? "the exclusive lock on" : "a shared lock on");
}

char *batch_add(channel *to, const command *cmd)
{
    batch *self = to->open;
    char *place = self->commands + self->bytes;
    self->bytes += command_bytes(cmd->data_bytes);
    memset(self->commands + self->bytes - 8, 0, 8); /* the padding */
    memcpy(place, cmd, sizeof *cmd);
    return place + sizeof *cmd;
}

void batch_fetch_into(channel *to, weft_cursor result, int64_t bytes, weft_request *request)
{
    batch *self = to->open;
    result.end = result.position + bytes;
    if (result.type)
        weft_retain((weft_object *)&result.type->object);
    weft_access_add_piece(request);
    self->fetches[self->fetch_count++] = (fetch){result, request};
    self->reply_bytes += 1 + (size_t)bytes;
}

void batch_send_with_bulk(channel *to, bool puts, const weft_items *data, weft_request *request)
{
    batch *self = to->open;
    self->has_bulk = true;
    self->bulk_request = request;
    weft_access_add_piece(request);
    self->bulk.transfer = transfer_with(to->window->osc, to->rank,
                                        self->first_tag + (puts ? TAG_BULK_PUT : TAG_BULK_GET),
                                        data->buffer, (size_t)data->count);
    self->bulk.transfer.type = data->type;
    weft_retain(&data->type->object);
    batch_send(to);
    start(self, &self->bulk, puts);
}

typedef struct flush {
    const window *window;
    int rank;
    flush_level until;
    uint64_t last_serial; /* batches that other threads open later are not awaited */
} flush;

static bool is_awaited(const batch *each, const flush *self)
{
    const channel *to = each->channel;
    if (to->window != self->window || each->serial > self->last_serial ||
        (self->rank == WEFT_OSC_ALL ? each->is_lock : to->rank != self->rank))
        return false;
    return each->has_bulk || self->until == UNTIL_REPLIED ||
           (self->until == UNTIL_BUFFERS_ARE_FREE && each->fetch_count);
}

static bool is_flushed(void *subject)
{
    const batch *each;
    TAILQ_FOREACH (each, &live, link)
        if (is_awaited(each, subject))
            return false;
    return true;
}

static void describe_flush(void *subject, weft_report *report)
{
    const channel *last = NULL;
    const batch *each;
    TAILQ_FOREACH (each, &live, link)
        if (is_awaited(each, subject) && each->channel != last) {
            report_batch(each, report);
            last = each->channel;
        }
}

void batches_await(window *win, int rank, flush_level until)
{
    static const weft_condition flushed = {is_flushed, describe_flush};
    flush self = {win, rank, until, last_serial};
    batch *each;
    TAILQ_FOREACH (each, &live, link)
        if (each->channel->open == each && is_awaited(each, &self))
            batch_send(each->channel);
    weft_wait(&flushed, &self);
}
