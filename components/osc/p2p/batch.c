/* The life of a batch. All windows draw on one bounded stock, so a target that is slow to answer
   holds its origins up, and fills the memory of neither. */
#include "batch.h"

#include <stdlib.h>

enum { MOST_A_CHANNEL = 16, MOST_FETCHES = 128 };

typedef struct fetch {
    weft_cursor result; /* we retain its type */
    weft_request *request;
} fetch;

struct batch {
    channel *channel;
    batch *next, **place;
    uint64_t serial;
    int first_tag;
    const char *awaited; /* for the report of a stuck job */
    bool is_lock, has_bulk;
    int unfinished; /* of its messages */
    int fetch_count;
    size_t bytes, answer_bytes;
    weft_request *bulk_request;
    weft_request send, receive, bulk;
    fetch fetches[MOST_FETCHES];
    _Alignas(8) char commands[BATCH_BYTES];
    char answer[BATCH_BYTES + sizeof(failure)];
};

int64_t most_batches;

static batch *spare, *oldest, **end_of_live = &oldest;
static int64_t made, counted;
static uint64_t last_serial;

static void unpack_answer(batch *self, const failure *failed)
{
    const char *next = self->answer;
    for (fetch *piece = self->fetches; piece < self->fetches + self->fetch_count; piece++) {
        int64_t bytes = weft_cursor_left(&piece->result);
        if (next < self->answer + self->receive.status.bytes && *next)
            weft_cursor_unpack(&piece->result, next + 1, bytes);
        else if (piece->request)
            weft_request_set_error(piece->request, failed->class);
        next += 1 + bytes;
        if (piece->result.type)
            weft_release((weft_object *)&piece->result.type->object);
        request_drop_share(piece->request);
    }
}

static void find_failure(batch *self, failure *failed)
{
    failed->class = WEFT_SUCCESS;
    if ((size_t)self->receive.status.bytes > self->answer_bytes)
        memcpy(failed, self->answer + self->answer_bytes, sizeof *failed);
    note_failure(failed, weft_request_result(&self->send));
    note_failure(failed, weft_request_result(&self->receive));
    if (self->has_bulk)
        note_failure(failed, weft_request_result(&self->bulk));
    if (failed->class == WEFT_SUCCESS)
        return;
    channel *to = self->channel;
    weft_set_message("%s", failed->message);
    to->window->failed_channels += to->failure.class == WEFT_SUCCESS;
    note_failure(&to->failure, failed->class);
}

static void retire(batch *self)
{
    failure failed;
    find_failure(self, &failed);
    unpack_answer(self, &failed);
    if (self->has_bulk) {
        if (self->bulk_request && failed.class != WEFT_SUCCESS)
            weft_request_set_error(self->bulk_request, failed.class);
        request_drop_share(self->bulk_request);
        weft_release(&self->bulk.transfer.type->object);
    }
    self->channel->batches--;
    counted -= !self->is_lock;
    *self->place = self->next;
    *(self->next ? &self->next->place : &end_of_live) = self->place;
    self->next = spare;
    spare = self;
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

static void send_open(channel *to)
{
    batch *self = to->open;
    if (!self)
        return;
    to->open = NULL;
    const weft_osc *osc = to->window->osc;
    *(batch_header *)self->commands =
        (batch_header){.first_tag = self->first_tag, .answer_bytes = (uint16_t)self->answer_bytes};
    self->send.transfer = bytes_with(osc, to->rank, TAG_BATCH, self->commands, self->bytes);
    self->receive.transfer = bytes_with(osc, to->rank, self->first_tag + TAG_ANSWER, self->answer,
                                        self->answer_bytes + sizeof(failure));
    start(self, &self->send, true);
    start(self, &self->receive, false);
}

static bool sending_is_due;

static void send_all_open(weft_task *task)
{
    (void)task;
    sending_is_due = false;
    for (batch *each = oldest; each; each = each->next)
        if (each->channel->open == each)
            send_open(each->channel);
}

static int open_batch(channel *to, bool is_lock, const char *awaited)
{
    static weft_task sender = {.run = send_all_open};
    batch *self = spare;
    if (self) {
        spare = self->next;
    } else {
        self = malloc(sizeof *self);
        if (!self)
            return weft_out_of_memory();
        self->first_tag = TAG_BATCH + 1 + TAGS_A_BATCH * (int)made++;
    }
    self->channel = to;
    self->serial = ++last_serial;
    self->awaited = awaited;
    self->is_lock = is_lock;
    self->has_bulk = false;
    self->unfinished = self->fetch_count = 0;
    self->bytes = sizeof(batch_header);
    self->answer_bytes = 0;
    self->next = NULL;
    self->place = end_of_live;
    *end_of_live = self;
    end_of_live = &self->next;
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
    return counted < most_batches && ((channel *)subject)->batches < MOST_A_CHANNEL;
}

static void describe_shortage(void *subject, weft_report *report)
{
    const channel *to = subject;
    const batch *each = oldest;
    while (each && (each->is_lock || (to->batches >= MOST_A_CHANNEL && each->channel != to)))
        each = each->next;
    if (each)
        report_batch(each, report);
}

int batch_make_room(channel *to, size_t given, size_t asked)
{
    static const weft_condition in_stock = {may_open, describe_shortage};
    const batch *open = to->open;
    if (open && open->bytes + command_bytes(given) <= BATCH_BYTES &&
        open->answer_bytes + 1 + asked <= BATCH_BYTES && open->fetch_count < MOST_FETCHES)
        return WEFT_SUCCESS;
    send_open(to);
    while (!may_open(to)) /* another thread may have been quicker */
        weft_wait(&in_stock, to);
    return open_batch(to, false, "an answer from");
}

int batch_open_for_lock(channel *to, bool exclusive)
{
    send_open(to);
    return open_batch(to, true, exclusive ? "the exclusive lock on" : "a shared lock on");
}

char *batch_add(channel *to, const command *order)
{
    batch *self = to->open;
    char *place = self->commands + self->bytes;
    self->bytes += command_bytes(order->given);
    memset(self->commands + self->bytes - 8, 0, 8); /* the padding */
    memcpy(place, order, sizeof *order);
    return place + sizeof *order;
}

void batch_fetch_into(channel *to, weft_cursor result, int64_t bytes, weft_request *request)
{
    batch *self = to->open;
    result.end = result.position + bytes;
    if (result.type)
        weft_retain((weft_object *)&result.type->object);
    request_share(request);
    self->fetches[self->fetch_count++] = (fetch){result, request};
    self->answer_bytes += 1 + (size_t)bytes;
}

void batch_send_with_bulk(channel *to, bool puts, const weft_items *data, weft_request *request)
{
    batch *self = to->open;
    self->has_bulk = true;
    self->bulk_request = request;
    request_share(request);
    self->bulk.transfer = bytes_with(to->window->osc, to->rank,
                                     self->first_tag + (puts ? TAG_BULK_PUT : TAG_BULK_GET),
                                     data->buffer, (size_t)data->count);
    self->bulk.transfer.type = data->type;
    weft_retain(&data->type->object);
    send_open(to);
    start(self, &self->bulk, puts);
}

typedef struct flush {
    const window *window;
    int rank;
    thoroughness until;
    uint64_t last_serial; /* what other threads start later is not ours to wait for */
} flush;

static bool is_awaited(const batch *each, const flush *self)
{
    const channel *to = each->channel;
    if (to->window != self->window || each->serial > self->last_serial ||
        (self->rank == WEFT_OSC_ALL ? each->is_lock : to->rank != self->rank))
        return false;
    return each->has_bulk || self->until == UNTIL_ANSWERED ||
           (self->until == UNTIL_BUFFERS_ARE_FREE && each->fetch_count);
}

static bool is_flushed(void *subject)
{
    for (const batch *each = oldest; each; each = each->next)
        if (is_awaited(each, subject))
            return false;
    return true;
}

static void describe_flush(void *subject, weft_report *report)
{
    const channel *last = NULL;
    for (const batch *each = oldest; each; each = each->next)
        if (is_awaited(each, subject) && each->channel != last) {
            report_batch(each, report);
            last = each->channel;
        }
}

void batches_await(window *win, int rank, thoroughness until)
{
    static const weft_condition flushed = {is_flushed, describe_flush};
    flush self = {win, rank, until, last_serial};
    for (batch *each = oldest; each; each = each->next)
        if (each->channel->open == each && is_awaited(each, &self))
            send_open(each->channel);
    weft_wait(&flushed, &self);
}
