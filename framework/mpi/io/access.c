/* Carries out a read or write of any form: checks it, finds its region of the file, and runs it in
   the caller, on a worker thread or as two-phase I/O. */
#include "mpi/io/access.h"

#include <inttypes.h>

#include "datatype/types.h"
#include "mpi/io/twophase/queue.h"

enum {
    LARGE_BYTES = 256 << 10, /* an access that is worth a thread */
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
    WEFT_TRY(call->argument_error);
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

static int check_access(const weft_view *view, int64_t offset, int64_t bytes, bool writing)
{
    return weft_view_locate(view, offset, bytes, writing, &(weft_cursor){0});
}

/* An access that is too long at the pointer's origin is too long wherever the pointer is. */
static int check_length(const weft_file *file, int64_t bytes)
{
    return weft_view_check_range(&file->view, file->shared.origin, bytes);
}

int weft_file_advance_shared(weft_file *file, int64_t bytes, bool writing, int64_t *offset)
{
    int64_t etypes = weft_view_etypes_in(&file->view, bytes);
    *offset = 0;
    if (etypes == 0)
        return WEFT_SUCCESS;
    WEFT_TRY(check_length(file, bytes));
    if (writing && weft_view_may_overlap(&file->view)) {
        WEFT_TRY(weft_pointer_advance(&file->shared, 0, offset));
        WEFT_TRY(check_access(&file->view, *offset, bytes, true));
    }
    return weft_pointer_advance(&file->shared, etypes, offset);
}

/* A pointer moves by what was asked for, even where the file ends before that. */
static int locate(const weft_file_call *call, weft_io *io)
{
    weft_file *file = call->file;
    int64_t bytes, offset = call->form & WEFT_IO_INDIVIDUAL ? file->position : call->offset;
    WEFT_TRY(weft_file_measure_call(call, &bytes));
    if (call->form & WEFT_IO_SHARED)
        WEFT_TRY(weft_file_advance_shared(file, bytes, io->writing, &offset));
    WEFT_TRY(weft_view_locate(&file->view, offset, bytes, io->writing, &io->region));
    if (call->form & WEFT_IO_INDIVIDUAL)
        file->position += weft_view_etypes_in(&file->view, bytes);
    return WEFT_SUCCESS;
}

static void init_io(const weft_file_call *call, weft_io *io)
{
    weft_file *file = call->file;
    io->file = file;
    io->writing = call->form & WEFT_IO_WRITE;
    io->collective = call->form & WEFT_IO_COLLECTIVE;
    io->result = WEFT_SUCCESS;
    io->failure = NULL;
    io->packer = (weft_packer){.memory = weft_cursor_of(call->buffer, call->count, call->type),
                               .buffer = (void *)call->buffer,
                               .type = call->type,
                               .representation = file->view.representation};
    file->unfinished++;
    if (WEFT_UNLIKELY(file->needs_refresh) && !io->writing)
        weft_file_refresh(file);
}

/* An error stays in the access, since the other ranks of a collective call must hear of it. */
static void prepare(const weft_file_call *call, weft_io *io)
{
    init_io(call, io);
    if (!weft_io_record(io, locate(call, io)))
        io->region = (weft_cursor){0};
}

static int finish_io(weft_io *io, weft_status *status)
{
    io->file->unfinished--;
    io->file->changed |= io->writing;
    io->file->needs_refresh |= io->writing && io->collective && io->file->caches_differ;
    free(io->packer.staging.memory);
    if (WEFT_LIKELY(io->result == WEFT_SUCCESS)) {
        status->bytes = io->packer.memory.position;
        return WEFT_SUCCESS;
    }
    status->bytes = 0;
    weft_set_message("%s", io->failure ? io->failure : "out of memory");
    free(io->failure);
    return io->result;
}

/* The first pieces of a region, from which the shape of the rest is estimated. */
typedef struct sample {
    int64_t pieces, bytes, span;
} sample;

static sample sample_of(weft_cursor region)
{
    struct iovec runs[SAMPLE];
    int64_t from = region.position;
    size_t count = weft_cursor_segments(&region, runs, SAMPLE, INT64_MAX);
    if (count == 0)
        return (sample){0};
    int64_t end = weft_run_offset(&runs[count - 1]) + (int64_t)runs[count - 1].iov_len;
    return (sample){(int64_t)count, region.position - from, end - weft_run_offset(runs)};
}

/* Each rank decides for itself; one that does its own I/O is still an aggregator for the rest. */
static bool should_aggregate(const weft_io *io)
{
    const weft_file *file = io->file;
    if (!io->collective || !file->hints.aggregates || file->atomic || file->comm->size == 1 ||
        (!io->region.type && file->on_one_node && !file->hints.stripe_bytes) ||
        !weft_view_ascends(&file->view, &io->region))
        return false;
    sample first = sample_of(io->region);
    /* If half of the span is ours, data sieving costs less than the messages would. */
    if (!io->writing && file->on_one_node && first.span / 2 <= first.bytes)
        return false;
    /* Writers of pieces smaller than a stripe would contend for the stripes' locks. */
    int64_t stripe_bytes = io->writing ? file->hints.stripe_bytes : 0;
    return first.bytes < first.pieces * weft_max(LARGE_PIECE, stripe_bytes);
}

static bool is_large(const weft_io *io)
{
    const weft_cursor *region = &io->region;
    return !weft_representation_is_users(io->packer.representation) &&
           (weft_cursor_left(region) >= LARGE_BYTES ||
            (region->type && io->writing && weft_cursor_left(region) >= LARGE_BYTES / 16 &&
             sample_of(*region).pieces == SAMPLE));
}

/* An aggregator takes a short read for an error, so a reader must not ask past the end. */
static void stop_at_end_of_file(weft_io *io)
{
    int64_t size;
    if (!io->writing && weft_io_record(io, weft_file_get_size(io->file, &size)))
        weft_view_clip(&io->region, size);
}

static void run_in_caller(weft_io *io)
{
    weft_unlock();
    weft_io_run_independent(io);
    weft_lock();
}

static int access_blocking(const weft_file_call *call)
{
    weft_io io;
    prepare(call, &io);
    if (should_aggregate(&io))
        stop_at_end_of_file(&io);
    else
        run_in_caller(&io);
    if (io.collective)
        weft_twophase_run(&io);
    return finish_io(&io, call->status);
}

static void describe(weft_request *request, weft_report *report)
{
    const weft_file *file = WEFT_CONTAINER(request->owner, weft_file, object);
    weft_report_add(report, -1, "a nonblocking access to %s", weft_path_label(file->fs.path));
}

static const weft_request_ops request_ops = {.describe = describe};

static void complete(weft_request *request, int result)
{
    if (result != WEFT_SUCCESS)
        weft_request_set_error(request, result);
    weft_request_complete(request);
}

void weft_io_finish(weft_io *io)
{
    weft_release(&io->packer.type->object);
    complete(io->request, finish_io(io, &io->request->status));
    free(io);
}

static void run_on_worker(weft_work *work)
{
    weft_io_run_independent(WEFT_CONTAINER(work, weft_io, work));
}

static void return_from_worker(weft_task *task)
{
    weft_io *io = WEFT_CONTAINER(task, weft_io, work.finish);
    io->with_worker = false;
    if (io->collective)
        weft_twophase_resume(io->file);
    else
        weft_io_finish(io);
}

static void start(weft_io *io)
{
    bool aggregates = should_aggregate(io), large = is_large(io);
    io->work = (weft_work){.run = run_on_worker, .finish.run = return_from_worker};
    io->with_worker = !aggregates && large && weft_work_submit(&io->work);
    if (aggregates)
        stop_at_end_of_file(io);
    else if (!io->with_worker)
        run_in_caller(io);

    if (io->collective)
        weft_twophase_enqueue(io);
    else if (!io->with_worker)
        weft_io_finish(io);
}

/* Allocates `bytes` that start with a weft_io, and its request. This comes before any pointer
 * moves. */
static void *new_io(const weft_file_call *call, size_t bytes)
{
    weft_io *io = malloc(bytes);
    if (!io || !(io->request = weft_request_new(&request_ops, &call->file->object))) {
        free(io);
        return NULL;
    }
    weft_retain(&call->type->object);
    return io;
}

static int access_nonblocking(const weft_file_call *call)
{
    weft_io *io = new_io(call, sizeof *io);
    if (!io)
        return weft_out_of_memory();
    weft_request *request = io->request;
    prepare(call, io);
    if (io->result == WEFT_SUCCESS || io->collective) {
        *call->request = request;
        start(io);
        return WEFT_SUCCESS;
    }
    /* No other rank waits for us, so a mistake in the arguments shows at once. */
    weft_io_finish(io);
    int result = weft_request_result(request);
    weft_release(&request->object);
    return result;
}

/* A nonblocking access that first waits for its offset from the shared pointer. */
typedef struct shared_io {
    weft_io io;
    int64_t bytes;
    weft_pointer_update update;
} shared_io;

static int check_shared_write(weft_pointer_update *update, int64_t position)
{
    const shared_io *self = WEFT_CONTAINER(update, shared_io, update);
    return check_access(&self->io.file->view, position, self->bytes, true);
}

static void start_at_shared_offset(weft_request *updated)
{
    shared_io *self = WEFT_CONTAINER(updated, shared_io, update.request);
    weft_io *io = &self->io;
    if (weft_io_record(io, weft_request_result(updated)) &&
        weft_io_record(io, weft_view_locate(&io->file->view, self->update.before, self->bytes,
                                            io->writing, &io->region)))
        start(io);
    else
        weft_io_finish(io);
}

static int access_shared_nonblocking(const weft_file_call *call)
{
    weft_file *file = call->file;
    int64_t bytes;
    WEFT_TRY(weft_file_measure_call(call, &bytes));
    int64_t etypes = weft_view_etypes_in(&file->view, bytes);
    if (etypes == 0)
        return weft_file_access_done(call, 0);
    WEFT_TRY(check_length(file, bytes));
    shared_io *self = new_io(call, sizeof *self);
    if (!self)
        return weft_out_of_memory();
    *call->request = self->io.request;
    init_io(call, &self->io);
    self->bytes = bytes;
    self->update = (weft_pointer_update){.etypes = etypes};
    if (self->io.writing && weft_view_may_overlap(&file->view))
        self->update.check = check_shared_write;
    weft_pointer_start(&file->shared, &self->update);
    weft_file_then(file, &self->update.request, start_at_shared_offset);
    return WEFT_SUCCESS;
}

int weft_file_access(const weft_file_call *call)
{
    WEFT_TRY(weft_file_check_call(call));
    if (!call->request)
        return access_blocking(call);
    if (call->form & WEFT_IO_SHARED && weft_pointer_can_start(&call->file->shared))
        return access_shared_nonblocking(call);
    return access_nonblocking(call);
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
                          weft_path_label(file->fs.path));
    call->request = &file->split;
    file->split_form = call->form;
    return access(call);
}

int weft_file_split_end(weft_file *file, unsigned form, weft_status *status)
{
    weft_request *request = file->split;
    if (!request || file->split_form != form)
        return weft_error(WEFT_ERR_IO, "no split collective access of this sort to %s has begun",
                          weft_path_label(file->fs.path));
    file->split = NULL;
    int result = weft_request_wait(request);
    status->bytes = request->status.bytes;
    weft_release(&request->object);
    return result;
}
