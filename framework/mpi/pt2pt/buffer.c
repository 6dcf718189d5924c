/* Buffered sends. A message is charged its payload and OVERHEAD, so the buffer never fragments: a
   copy that is paid for and finds no place in the program's memory goes on the heap. */
#include "mpi/pt2pt/buffer.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <weft/table.h>

#include "pml/transfer.h"
#include "util/log.h"

enum { OVERHEAD = 96 }; /* the least MPI_BSEND_OVERHEAD of any ABI that we offer */

typedef struct copy {
    weft_request send;
    struct weft_send_buffer *buffer;
    TAILQ_ENTRY(copy) link;
    uint64_t number;
    char heap[];
} copy;

typedef struct flush {
    weft_request *request;
    uint64_t before; /* it waits for the copies with lower numbers */
    STAILQ_ENTRY(flush) link;
} flush;

typedef struct weft_send_buffer {
    char *memory; /* or WEFT_BUFFER_AUTOMATIC */
    int64_t bytes, charged;
    int64_t head, tail;        /* the copies in `memory` lie from head to tail, wrapping around */
    TAILQ_HEAD(, copy) copies; /* the oldest first, like the flushes */
    uint64_t next_number;
    STAILQ_HEAD(, flush) flushes;
    weft_object *comm; /* that it is attached to, if any */
    weft_table_entry entry;
} send_buffer;

static send_buffer *process_buffer;
static weft_table comm_buffers = WEFT_TABLE_INIT(comm_buffers); /* by session */

static copy *oldest_of(const send_buffer *buffer)
{
    return TAILQ_FIRST(&buffer->copies);
}

static bool is_automatic(const send_buffer *buffer)
{
    return buffer->memory == WEFT_BUFFER_AUTOMATIC;
}

static send_buffer *buffer_of(const weft_object *holder)
{
    const weft_full_metadata *metadata = holder ? weft_metadata_if_any(holder) : NULL;
    return !holder ? process_buffer : metadata ? metadata->buffer : NULL;
}

static send_buffer *buffer_serving(const weft_comm *comm)
{
    const weft_full_metadata *metadata = weft_metadata_if_any(&comm->object);
    if (metadata && metadata->buffer)
        return metadata->buffer;
    send_buffer *buffer =
        metadata && metadata->session ? buffer_of((weft_object *)metadata->session) : NULL;
    return buffer ? buffer : process_buffer;
}

static bool is_in_memory(const copy *message)
{
    return message->send.transfer.buffer != message->heap;
}

static void end_flushes(send_buffer *buffer)
{
    const copy *oldest = oldest_of(buffer);
    for (flush *first; (first = STAILQ_FIRST(&buffer->flushes));) {
        if (oldest && oldest->number < first->before)
            return;
        STAILQ_REMOVE_HEAD(&buffer->flushes, link);
        weft_request_complete(first->request);
    }
}

static void end_copy(weft_request *send)
{
    copy *message = WEFT_CONTAINER(send, copy, send);
    send_buffer *buffer = message->buffer;
    if (weft_request_result(send))
        weft_say("a buffered send has failed: %s", weft_message());
    TAILQ_REMOVE(&buffer->copies, message, link);
    const copy *oldest = oldest_of(buffer);
    if (!oldest)
        buffer->head = buffer->tail = 0;
    else if (is_in_memory(oldest))
        buffer->head = (char *)oldest->send.transfer.buffer - buffer->memory;
    buffer->charged -= send->transfer.count + OVERHEAD;
    weft_buffered_sends--;
    weft_release(&send->transfer.comm->object);
    free(message);
    end_flushes(buffer);
}

/* An offset in the program's memory, or -1. The tail never reaches the head from below. */
static int64_t find_place(const send_buffer *buffer, int64_t bytes)
{
    if (is_automatic(buffer))
        return -1;
    if (buffer->tail < buffer->head)
        return bytes < buffer->head - buffer->tail ? buffer->tail : -1;
    if (bytes <= buffer->bytes - buffer->tail)
        return buffer->tail;
    return bytes < buffer->head ? 0 : -1;
}

static int send_copy(send_buffer *buffer, const weft_transfer *original, int64_t bytes)
{
    int64_t place = find_place(buffer, bytes);
    copy *message = malloc(sizeof *message + (place < 0 ? (size_t)bytes : 0));
    if (!message)
        return weft_out_of_memory();
    if (place >= 0)
        buffer->tail = place + bytes;
    buffer->charged += bytes + OVERHEAD;
    message->buffer = buffer;
    message->number = buffer->next_number++;
    TAILQ_INSERT_TAIL(&buffer->copies, message, link);

    char *packed = place < 0 ? message->heap : buffer->memory + place;
    weft_cursor data = weft_cursor_of(original->buffer, original->count, original->type);
    weft_cursor_pack(&data, packed, bytes);
    message->send.transfer = weft_transfer_of(packed, bytes, WEFT_TYPE(PACKED), original->peer,
                                              original->tag, original->comm);
    weft_retain(&original->comm->object);
    weft_buffered_sends++;
    weft_pml_start_send(&message->send);
    int result = message->send.done ? weft_request_result(&message->send) : WEFT_SUCCESS;
    if (message->send.done) {
        message->send.status.error = WEFT_SUCCESS;
        end_copy(&message->send);
    } else {
        weft_request_then_background(&message->send, end_copy);
    }
    return result;
}

static bool has_space(const send_buffer *buffer, int64_t bytes)
{
    return buffer && (bytes <= buffer->bytes - buffer->charged - OVERHEAD || is_automatic(buffer));
}

static int refuse(const send_buffer *buffer, int64_t bytes)
{
    if (!buffer)
        return weft_error(WEFT_ERR_BUFFER, "no buffer is attached for buffered sends");
    return weft_error(WEFT_ERR_BUFFER,
                      "a message of %" PRId64 " bytes and its overhead do not fit the attached "
                      "buffer of %" PRId64 " bytes, of which %" PRId64 " are in use",
                      bytes, buffer->bytes, buffer->charged);
}

int weft_buffer_send(const weft_transfer *transfer)
{
    if (WEFT_UNLIKELY(transfer->peer == WEFT_PROC_NULL))
        return WEFT_SUCCESS;
    int64_t bytes = transfer->count * transfer->type->size;
    send_buffer *buffer = buffer_serving(transfer->comm);
    while (WEFT_UNLIKELY(!has_space(buffer, bytes))) {
        bool progressed = buffer && oldest_of(buffer) && weft_progress();
        buffer = buffer_serving(transfer->comm);
        if (!progressed)
            return refuse(buffer, bytes);
    }
    int result = weft_pml.try_send(transfer);
    return WEFT_LIKELY(result != WEFT_AGAIN) ? result : send_copy(buffer, transfer, bytes);
}

static void describe_flush(weft_request *request, weft_report *report)
{
    const send_buffer *buffer = request->context;
    if (oldest_of(buffer))
        weft_transfer_describe(&oldest_of(buffer)->send.transfer, "a buffered send to", report);
}

static const weft_request_ops flush_ops = {.describe = describe_flush};

static void start_flush(send_buffer *buffer, weft_request *request)
{
    if (!buffer) {
        weft_request_complete(request);
        return;
    }
    flush *waiting =
        memcpy(request->scratch, &(flush){.request = request, .before = buffer->next_number},
               sizeof(flush));
    request->context = buffer;
    STAILQ_INSERT_TAIL(&buffer->flushes, waiting, link);
    end_flushes(buffer);
}

static int flush_now(send_buffer *buffer)
{
    weft_request request;
    weft_request_init(&request, &flush_ops);
    start_flush(buffer, &request);
    return weft_request_wait(&request);
}

static int flush_later(weft_object *holder, weft_request **request)
{
    *request = weft_request_new(&flush_ops, holder);
    if (!*request)
        return WEFT_ERR_NO_MEM;
    start_flush(buffer_of(holder), *request);
    return WEFT_SUCCESS;
}

static int attach(weft_object *holder, void *memory, int64_t bytes)
{
    bool automatic = memory == WEFT_BUFFER_AUTOMATIC;
    if (buffer_of(holder))
        return weft_error(WEFT_ERR_BUFFER, "%s has a buffer attached already",
                          holder ? weft_object_label(holder) : "the process");
    if (!automatic && bytes < 0)
        return weft_error(WEFT_ERR_ARG, "size is %" PRId64 ", which is negative", bytes);
    if (!memory && bytes > 0)
        return weft_error(WEFT_ERR_BUFFER, "buffer is NULL, and size is %" PRId64, bytes);
    weft_full_metadata *metadata = holder ? weft_metadata_of(holder) : NULL;
    send_buffer *buffer = !holder || metadata ? malloc(sizeof *buffer) : NULL;
    if (!buffer)
        return weft_out_of_memory();
    *buffer = (send_buffer){.memory = memory, .bytes = automatic ? 0 : bytes};
    TAILQ_INIT(&buffer->copies);
    STAILQ_INIT(&buffer->flushes);
    if (holder && holder->kind == WEFT_KIND_COMM) {
        buffer->comm = holder;
        weft_table_add(&comm_buffers, &buffer->entry, (uintptr_t)metadata->session, 0);
    }
    *(holder ? &metadata->buffer : &process_buffer) = buffer;
    return WEFT_SUCCESS;
}

/* With no buffer attached it gives an empty one, which libraries that save and restore the
   program's buffer rely on. */
static int detach(weft_object *holder, void **memory, int64_t *bytes)
{
    send_buffer *buffer = buffer_of(holder);
    *memory = buffer ? buffer->memory : NULL;
    *bytes = buffer ? buffer->bytes : 0;
    if (!buffer)
        return WEFT_SUCCESS;
    *(holder ? &weft_metadata_if_any(holder)->buffer : &process_buffer) = NULL;
    if (buffer->comm)
        weft_table_remove(&comm_buffers, &buffer->entry);
    int result = flush_now(buffer);
    free(buffer);
    return result;
}

void weft_buffer_close(weft_object *holder)
{
    detach(holder, &(void *){NULL}, &(int64_t){0});
}

void weft_buffer_close_on_comms(const weft_session *session)
{
    for (weft_table_entry *entry; (entry = weft_table_find(&comm_buffers, (uintptr_t)session, 0));)
        weft_buffer_close(WEFT_CONTAINER(entry, send_buffer, entry)->comm);
}

int weft_buffer_attach(void *memory, int64_t bytes)
{
    return attach(NULL, memory, bytes);
}

int weft_buffer_detach(void **memory, int64_t *bytes)
{
    return detach(NULL, memory, bytes);
}

int weft_buffer_flush(void)
{
    return flush_now(process_buffer);
}

int weft_buffer_iflush(weft_request **request)
{
    return flush_later(NULL, request);
}

#define CALLS_ON(kind)                                                                             \
    int weft_##kind##_attach_buffer(weft_##kind *holder, void *memory, int64_t bytes)              \
    {                                                                                              \
        return attach((weft_object *)holder, memory, bytes);                                       \
    }                                                                                              \
    int weft_##kind##_detach_buffer(weft_##kind *holder, void **memory, int64_t *bytes)            \
    {                                                                                              \
        return detach((weft_object *)holder, memory, bytes);                                       \
    }                                                                                              \
    int weft_##kind##_flush_buffer(weft_##kind *holder)                                            \
    {                                                                                              \
        return flush_now(buffer_of((weft_object *)holder));                                        \
    }                                                                                              \
    int weft_##kind##_iflush_buffer(weft_##kind *holder, weft_request **request)                   \
    {                                                                                              \
        return flush_later((weft_object *)holder, request);                                        \
    }

CALLS_ON(comm)
CALLS_ON(session)
