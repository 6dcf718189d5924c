/* Carries out a read or write of any form: checks it, finds its place, and decides who does it. */
#include "mpi/io/access.h"

#include <inttypes.h>

#include "datatype/types.h"
#include "mpi/io/exchange.h"

enum {
    LARGE_BYTES = 256 << 10, /* a transfer that is worth a thread */
    LARGE_PIECE = 32 << 10,  /* a piece that is worth a system call of its own */
    SAMPLE = 64,
};

int weft_file_check_call(const weft_file_call *call)
{
    if (!(call->form & (WEFT_IO_SHARED | WEFT_IO_ORDERED)))
        WEFT_TRY(weft_file_check_seekable(call->file, "access without the shared pointer"));
    return weft_file_check_permits(call->file, call->form & WEFT_IO_WRITE);
}

int weft_file_measure_call(const weft_file_call *call, int64_t *bytes)
{
    WEFT_TRY(call->refusal);
    const weft_view *view = &call->file->view;
    int64_t item_bytes = call->type->size;
    if (view->representation->encoding == WEFT_ENCODING_EXTERNAL32) {
        item_bytes = weft_external32_bytes(call->type);
    } else if (view->representation->encoding == WEFT_ENCODING_REGISTERED) {
        weft_datatype *stored;
        WEFT_TRY(weft_representation_lay_out(view->representation, call->type, &stored));
        item_bytes = stored->size;
        weft_release(&stored->object);
    }
    if (__builtin_mul_overflow(call->count, item_bytes, bytes))
        return weft_error(WEFT_ERR_COUNT, "count is %" PRId64 ", which is more than a file holds",
                          call->count);
    if (*bytes == 0)
        return WEFT_SUCCESS;
    if (view->etype_bytes == 0 || *bytes % view->etype_bytes != 0)
        return weft_error(WEFT_ERR_TYPE,
                          "the data has %" PRId64
                          " bytes, which is no whole number of the view's etypes of %" PRId64,
                          *bytes, view->etype_bytes);
    if (view->tile->size == 0 && call->form & WEFT_IO_WRITE)
        return weft_error(WEFT_ERR_TYPE, "the view's filetype is empty, so nothing can be written");
    return WEFT_SUCCESS;
}

/* A pointer moves by what was asked for, even where the file ends before that. */
static int locate(const weft_file_call *call, weft_cursor *place)
{
    weft_file *file = call->file;
    int64_t bytes, offset = call->form & WEFT_IO_INDIVIDUAL ? file->position : call->offset;
    WEFT_TRY(weft_file_measure_call(call, &bytes));
    int64_t etypes = bytes && file->view.tile->size ? bytes / file->view.etype_bytes : 0;
    if (call->form & WEFT_IO_SHARED && etypes)
        WEFT_TRY(weft_pointer_advance(&file->shared, etypes, &offset));
    WEFT_TRY(weft_view_locate(&file->view, offset, bytes, place));
    if (call->form & WEFT_IO_WRITE && place->type)
        WEFT_TRY(weft_view_check_write(&file->view, place));
    if (call->form & WEFT_IO_INDIVIDUAL)
        file->position += etypes;
    return WEFT_SUCCESS;
}

/* An error stays in the transfer, since the other ranks of a collective call must hear of it. */
static void prepare(const weft_file_call *call, weft_file_transfer *transfer)
{
    weft_file *file = call->file;
    transfer->file = file;
    transfer->writing = call->form & WEFT_IO_WRITE;
    transfer->collective = call->form & WEFT_IO_COLLECTIVE;
    transfer->result = WEFT_SUCCESS;
    transfer->failure = NULL;
    transfer->payload =
        (weft_payload){.memory = weft_cursor_of(call->buffer, call->count, call->type),
                       .buffer = (void *)call->buffer,
                       .type = call->type,
                       .representation = file->view.representation};
    file->unfinished++;
    if (WEFT_UNLIKELY(file->outdated) && !transfer->writing)
        weft_file_refresh(file);
    if (!weft_transfer_note(transfer, locate(call, &transfer->place)))
        transfer->place = (weft_cursor){0};
}

static int conclude(weft_file_transfer *transfer, weft_status *status)
{
    transfer->file->unfinished--;
    transfer->file->changed |= transfer->writing;
    transfer->file->outdated |= transfer->writing && transfer->collective && transfer->file->apart;
    free(transfer->payload.stage.memory);
    if (WEFT_LIKELY(transfer->result == WEFT_SUCCESS)) {
        status->bytes = transfer->payload.memory.position;
        return WEFT_SUCCESS;
    }
    status->bytes = 0;
    weft_set_message("%s", transfer->failure ? transfer->failure : "out of memory");
    free(transfer->failure);
    return transfer->result;
}

/* The first pieces of a place stand for all. */
typedef struct sample {
    int64_t pieces, bytes, span;
} sample;

static sample sample_of(weft_cursor place)
{
    struct iovec runs[SAMPLE];
    int64_t from = place.position;
    size_t count = weft_cursor_segments(&place, runs, SAMPLE, INT64_MAX);
    if (count == 0)
        return (sample){0};
    int64_t end = weft_segment_offset(&runs[count - 1]) + (int64_t)runs[count - 1].iov_len;
    return (sample){(int64_t)count, place.position - from, end - weft_segment_offset(runs)};
}

/* Each rank decides for itself; one that does its own I/O is still an aggregator for the rest. */
static bool should_gather(const weft_file_transfer *transfer)
{
    const weft_file *file = transfer->file;
    if (!transfer->collective || !file->hints.gathers || file->atomic || file->comm->size == 1 ||
        (!transfer->place.type && file->on_one_node) ||
        !weft_view_ascends(&file->view, &transfer->place))
        return false;
    sample first = sample_of(transfer->place);
    /* Where half of the bytes are ours, sending them costs more than reading the rest along. */
    if (!transfer->writing && file->on_one_node && first.span / 2 <= first.bytes)
        return false;
    return first.bytes < first.pieces * LARGE_PIECE;
}

static bool is_large(const weft_file_transfer *transfer)
{
    const weft_cursor *place = &transfer->place;
    return !weft_representation_is_users(transfer->payload.representation) &&
           (weft_cursor_left(place) >= LARGE_BYTES ||
            (place->type && transfer->writing && weft_cursor_left(place) >= LARGE_BYTES / 16 &&
             sample_of(*place).pieces == SAMPLE));
}

/* An aggregator reads exactly what it is asked for, so a reader asks only for what is there. */
static void stop_at_end_of_file(weft_file_transfer *transfer)
{
    int64_t size;
    if (!transfer->writing &&
        weft_transfer_note(transfer, weft_file_get_size(transfer->file, &size)))
        weft_place_clip(&transfer->place, size);
}

static void run_here(weft_file_transfer *transfer)
{
    weft_unlock();
    weft_transfer_run(transfer);
    weft_lock();
}

static int access_now(const weft_file_call *call)
{
    weft_file_transfer transfer;
    prepare(call, &transfer);
    if (should_gather(&transfer))
        stop_at_end_of_file(&transfer);
    else
        run_here(&transfer);
    if (transfer.collective)
        weft_exchange_run(&transfer);
    return conclude(&transfer, call->status);
}

static void describe(weft_request *request, weft_report *report)
{
    const weft_file *file = WEFT_CONTAINER(request->owner, weft_file, object);
    weft_report_add(report, -1, "a nonblocking access to %s", weft_path_label(file->path));
}

static const weft_request_ops request_ops = {.describe = describe};

static void complete(weft_request *request, int result)
{
    if (result != WEFT_SUCCESS)
        weft_request_set_error(request, result);
    weft_request_complete(request);
}

void weft_transfer_finish(weft_file_transfer *transfer)
{
    weft_release(&transfer->payload.type->object);
    complete(transfer->request, conclude(transfer, &transfer->request->status));
    free(transfer);
}

static void run_on_worker(weft_errand *errand)
{
    weft_transfer_run(WEFT_CONTAINER(errand, weft_file_transfer, errand));
}

static void return_from_worker(weft_task *task)
{
    weft_file_transfer *transfer = WEFT_CONTAINER(task, weft_file_transfer, errand.finish);
    transfer->with_worker = false;
    if (transfer->collective)
        weft_exchange_resume(transfer->file);
    else
        weft_transfer_finish(transfer);
}

static void start(weft_file_transfer *transfer)
{
    weft_file *file = transfer->file;
    bool gathers = should_gather(transfer), large = is_large(transfer);
    transfer->errand = (weft_errand){.run = run_on_worker, .finish.run = return_from_worker};
    transfer->with_worker = !gathers && large && weft_errand_start(&transfer->errand);
    if (gathers)
        stop_at_end_of_file(transfer);
    else if (!transfer->with_worker)
        run_here(transfer);

    if (transfer->collective)
        weft_exchange_enqueue(transfer);
    else if (!transfer->with_worker)
        weft_transfer_finish(transfer);
    if (gathers && large)
        weft_exchange_escort(file);
}

static int access_later(const weft_file_call *call)
{
    weft_file_transfer *transfer = malloc(sizeof *transfer);
    if (!transfer)
        return weft_out_of_memory();
    prepare(call, transfer);
    /* Where no other rank waits for us, a mistake in the arguments shows at once. */
    bool starts = transfer->result == WEFT_SUCCESS || transfer->collective;
    transfer->request = starts ? weft_request_new(&request_ops, &call->file->object) : NULL;
    if (!transfer->request) {
        weft_transfer_note(transfer, WEFT_ERR_NO_MEM);
        int result = conclude(transfer, &(weft_status){0});
        free(transfer);
        return result;
    }
    *call->request = transfer->request;
    weft_retain(&call->type->object);
    start(transfer);
    return WEFT_SUCCESS;
}

int weft_file_access(const weft_file_call *call)
{
    WEFT_TRY(weft_file_check_call(call));
    return call->request ? access_later(call) : access_now(call);
}

int weft_file_access_done(const weft_file_call *call, int64_t bytes)
{
    if (!call->request) {
        call->status->bytes = bytes;
        return WEFT_SUCCESS;
    }
    weft_request *request = *call->request = weft_request_new(&request_ops, &call->file->object);
    if (!request)
        return WEFT_ERR_NO_MEM;
    request->status.bytes = bytes;
    complete(request, WEFT_SUCCESS);
    return WEFT_SUCCESS;
}

int weft_file_split_begin(weft_file_call *call, int (*access)(const weft_file_call *call))
{
    weft_file *file = call->file;
    if (file->split)
        return weft_error(WEFT_ERR_IO, "a split collective access to %s has begun and not ended",
                          weft_path_label(file->path));
    call->request = &file->split;
    file->split_form = call->form;
    return access(call);
}

int weft_file_split_end(weft_file *file, unsigned form, weft_status *status)
{
    weft_request *request = file->split;
    if (!request || file->split_form != form)
        return weft_error(WEFT_ERR_IO, "no split collective access of this sort to %s has begun",
                          weft_path_label(file->path));
    file->split = NULL;
    int result = weft_request_wait(request);
    status->bytes = request->status.bytes;
    weft_release(&request->object);
    return result;
}
