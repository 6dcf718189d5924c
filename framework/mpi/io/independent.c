/* Moves data between a stream and a region in a file. A write touches the bytes of its region and
   no others; a read may take small holes along, to save system calls. */
#include "mpi/io/io.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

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

int weft_write_fully(const weft_file *file, const char *data, int64_t bytes, int64_t offset)
{
    for (int64_t done = 0; done < bytes;) {
        ssize_t put = TEMP_FAILURE_RETRY(
            pwrite(file->descriptor, data + done, (size_t)(bytes - done), offset + done));
        if (put == 0)
            errno = ENOSPC;
        if (put <= 0)
            return weft_posix_error("write to", file->path);
        done += put;
    }
    return WEFT_SUCCESS;
}

int weft_read_fully(const weft_file *file, char *data, int64_t bytes, int64_t offset, int64_t *got)
{
    for (*got = 0; *got < bytes;) {
        ssize_t more = TEMP_FAILURE_RETRY(
            pread(file->descriptor, data + *got, (size_t)(bytes - *got), offset + *got));
        if (more < 0)
            return weft_posix_error("read", file->path);
        if (more == 0)
            break;
        *got += more;
    }
    return WEFT_SUCCESS;
}

static int write_region(const weft_file *file, weft_cursor *region, const char *data, int64_t bytes)
{
    struct iovec runs[BATCH];
    for (const char *end = data + bytes; data < end;) {
        size_t count = weft_cursor_segments(region, runs, BATCH, end - data);
        for (const struct iovec *run = runs; run < runs + count; data += run++->iov_len)
            WEFT_TRY(weft_write_fully(file, data, (int64_t)run->iov_len, weft_segment_offset(run)));
    }
    return WEFT_SUCCESS;
}

/* How many of the runs lie so close together that one read should fetch them. */
static size_t count_close_runs(const struct iovec *runs, size_t count, int64_t *span)
{
    int64_t first = weft_segment_offset(runs), end = first + (int64_t)runs->iov_len;
    size_t close = 1;
    for (; close < count; close++) {
        int64_t offset = weft_segment_offset(&runs[close]);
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
    bool ended; /* the file has */
    weft_io_buffer sieve;
} reading;

static int read_close_runs(reading *state, const struct iovec *runs, size_t count, int64_t span)
{
    int64_t first = weft_segment_offset(runs), got;
    if (count > 1)
        WEFT_TRY(weft_io_buffer_reserve(&state->sieve, span));
    char *landing = count > 1 ? state->sieve.memory : state->data;
    WEFT_TRY(weft_read_fully(state->file, landing, span, first, &got));
    state->ended = got < span;
    if (count == 1) {
        state->data += got;
        return WEFT_SUCCESS;
    }
    char *data = state->data;
    for (const struct iovec *run = runs; run < runs + count; run++) {
        int64_t from = weft_segment_offset(run) - first;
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
    if (file->may_be_stale)
        weft_posix_refresh(file->descriptor);
    WEFT_TRY(move_all(io));
    if (file->may_be_stale && io->writing && fdatasync(file->descriptor) != 0)
        return weft_posix_error("write to", file->path);
    return WEFT_SUCCESS;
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
    if (!weft_posix_lock(file->descriptor, io->writing ? F_WRLCK : F_RDLCK, first, bytes))
        return weft_posix_error("lock", file->path);
    int result = move_fresh(io);
    if (!weft_posix_lock(file->descriptor, F_UNLCK, first, bytes) && result == WEFT_SUCCESS)
        return weft_posix_error("unlock", file->path);
    return result;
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
