/* Independent I/O. A write touches the bytes of its region and no others; a read uses data sieving
 * over small holes, to save system calls. */
#include "mpi/io/io.h"

#include <fcntl.h>

enum {
    STEP_BYTES = 1 << 20, /* of data that must be packed or converted */
    SIEVE_BYTES = 256 << 10,
    MAX_HOLE = 8 << 10, /* to copy more costs as much as another system call */
    BATCH = 256,        /* runs on the stack */
};

bool weft_io_record(weft_io *io, int result)
{
    if (WEFT_UNLIKELY(result != WEFT_SUCCESS) && io->result == WEFT_SUCCESS) {
        io->result = result;
        io->failure = strdup(weft_message());
    }
    return result == WEFT_SUCCESS;
}

static int write_batches(const weft_file *file, weft_cursor *region, const char *data,
                         int64_t bytes, struct iovec *runs, size_t capacity)
{
    for (int64_t done = 0, start = region->position; done < bytes;
         done = region->position - start) {
        size_t count = weft_cursor_segments(region, runs, capacity, bytes - done);
        WEFT_TRY(weft_fs_write_runs(&file->fs, data + done, runs, count));
    }
    return WEFT_SUCCESS;
}

/* A contiguous write allocates nothing. Without memory, a strided one goes run by run. */
static int write_region(const weft_file *file, weft_cursor *region, const char *data, int64_t bytes)
{
    struct iovec run, *runs = region->type ? malloc(WEFT_FS_RUN_BATCH * sizeof *runs) : NULL;
    int result =
        write_batches(file, region, data, bytes, runs ? runs : &run, runs ? WEFT_FS_RUN_BATCH : 1);
    free(runs);
    return result;
}

/* How many of the runs lie so close together that one read should fetch them. */
static size_t count_close_runs(const struct iovec *runs, size_t count, int64_t *span)
{
    int64_t first = weft_run_offset(runs), end = first + (int64_t)runs->iov_len;
    size_t close = 1;
    for (; close < count; close++) {
        int64_t offset = weft_run_offset(&runs[close]);
        int64_t next_end = offset + (int64_t)runs[close].iov_len;
        if (offset < end || offset - end > MAX_HOLE || next_end - first > SIEVE_BYTES)
            break;
        end = next_end;
    }
    *span = end - first;
    return close;
}

typedef struct reading {
    const weft_file *file;
    char *data; /* where the next byte goes */
    bool ended; /* the end of the file was reached */
    weft_io_buffer sieve;
} reading;

static int read_close_runs(reading *state, const struct iovec *runs, size_t count, int64_t span)
{
    int64_t first = weft_run_offset(runs), got;
    if (count > 1)
        WEFT_TRY(weft_io_buffer_reserve(&state->sieve, span));
    char *landing = count > 1 ? state->sieve.memory : state->data;
    WEFT_TRY(weft_fs_read(&state->file->fs, landing, span, first, &got));
    state->ended = got < span;
    if (count == 1) {
        state->data += got;
        return WEFT_SUCCESS;
    }
    char *data = state->data;
    for (const struct iovec *run = runs; run < runs + count; run++) {
        int64_t from = weft_run_offset(run) - first;
        int64_t bytes = weft_min((int64_t)run->iov_len, got - from);
        if (bytes <= 0)
            break;
        weft_copy(data, landing + from, bytes);
        data += bytes;
    }
    state->data = data;
    return WEFT_SUCCESS;
}

static int read_runs(reading *state, weft_cursor *region, int64_t bytes)
{
    struct iovec runs[BATCH];
    for (const char *end = state->data + bytes; state->data < end && !state->ended;) {
        size_t count = weft_cursor_segments(region, runs, BATCH, end - state->data);
        for (size_t done = 0, close; done < count && !state->ended; done += close) {
            int64_t span;
            close = count_close_runs(runs + done, count - done, &span);
            WEFT_TRY(read_close_runs(state, runs + done, close, span));
        }
    }
    return WEFT_SUCCESS;
}

static int read_step(weft_io *io, int64_t bytes)
{
    char *buffer;
    WEFT_TRY(weft_packer_reserve(&io->packer, bytes, &buffer));
    reading state = {.file = io->file, .data = buffer};
    int result = read_runs(&state, &io->region, bytes);
    free(state.sieve.memory);
    WEFT_TRY(result);
    if (state.ended)
        io->region.position = io->region.end;
    return weft_packer_unpack(&io->packer, state.data - buffer);
}

static int write_step(weft_io *io, int64_t bytes)
{
    char *data;
    WEFT_TRY(weft_packer_pack(&io->packer, bytes, &data));
    return write_region(io->file, &io->region, data, bytes);
}

static int move_all(weft_io *io)
{
    int64_t step = weft_packer_is_direct(&io->packer) ? INT64_MAX : STEP_BYTES;
    for (int64_t left; (left = weft_cursor_left(&io->region)) > 0;)
        WEFT_TRY((io->writing ? write_step : read_step)(io, weft_min(left, step)));
    return WEFT_SUCCESS;
}

static int move_fresh(weft_io *io)
{
    const weft_file *file = io->file;
    if (file->fs.may_be_stale)
        weft_posix_refresh(file->fs.descriptor);
    WEFT_TRY(move_all(io));
    return file->fs.may_be_stale && io->writing ? weft_fs_sync(&file->fs) : WEFT_SUCCESS;
}

static int move_under_lock(weft_io *io)
{
    const weft_file *file = io->file;
    const weft_cursor *region = &io->region;
    /* The whole file, short of the bytes of weft_posix_check_locks. */
    int64_t first = 0, bytes = INT64_MAX - 1 - UINT32_MAX;
    if (weft_view_ascends(&file->view, region)) {
        first = weft_view_offset_at(region, region->position);
        bytes = weft_view_offset_at(region, region->end - 1) + 1 - first;
    }
    WEFT_TRY(weft_fs_lock(&file->fs, io->writing ? F_WRLCK : F_RDLCK, first, bytes));
    weft_io_record(io, move_fresh(io));
    return weft_fs_lock(&file->fs, F_UNLCK, first, bytes);
}

void weft_io_run_independent(weft_io *io)
{
    weft_file *file = io->file;
    if (WEFT_LIKELY(!file->atomic)) {
        weft_io_record(io, move_all(io));
    } else if (weft_cursor_left(&io->region) > 0) {
        pthread_mutex_lock(&file->atomic_mutex);
        weft_io_record(io, move_under_lock(io));
        pthread_mutex_unlock(&file->atomic_mutex);
    }
    io->region.position = io->region.end;
}
