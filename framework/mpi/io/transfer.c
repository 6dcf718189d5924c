/* Moves data between a stream and a place in a file. A write touches the bytes of its place and no
   others; a read may take small holes along, to save system calls. */
#include "mpi/io/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    STEP_BYTES = 1 << 20, /* of data that must be packed or converted */
    SIEVE_BYTES = 256 << 10,
    LARGEST_HOLE = 8 << 10, /* to copy more costs as much as another system call */
    BATCH = 256,            /* runs on the stack */
};

bool weft_transfer_note(weft_file_transfer *transfer, int result)
{
    if (WEFT_UNLIKELY(result != WEFT_SUCCESS) && transfer->result == WEFT_SUCCESS) {
        transfer->result = result;
        transfer->failure = strdup(weft_message());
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

static int write_place(const weft_file *file, weft_cursor *place, const char *data, int64_t bytes)
{
    struct iovec runs[BATCH];
    for (const char *end = data + bytes; data < end;) {
        size_t count = weft_cursor_segments(place, runs, BATCH, end - data);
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
        if (offset < end || offset - end > LARGEST_HOLE || next_end - first > SIEVE_BYTES)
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
    weft_room sieve;
} reading;

static int read_close_runs(reading *state, const struct iovec *runs, size_t count, int64_t span)
{
    int64_t first = weft_segment_offset(runs), got;
    if (count > 1)
        WEFT_TRY(weft_room_reserve(&state->sieve, span));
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

static int read_runs(reading *state, weft_cursor *place, int64_t bytes)
{
    struct iovec runs[BATCH];
    for (const char *end = state->data + bytes; state->data < end && !state->ended;) {
        size_t count = weft_cursor_segments(place, runs, BATCH, end - state->data);
        for (size_t done = 0, close; done < count && !state->ended; done += close) {
            int64_t span;
            close = count_close_runs(runs + done, count - done, &span);
            WEFT_TRY(read_close_runs(state, runs + done, close, span));
        }
    }
    return WEFT_SUCCESS;
}

static int read_step(weft_file_transfer *transfer, int64_t bytes)
{
    char *room;
    WEFT_TRY(weft_payload_offer(&transfer->payload, bytes, &room));
    reading state = {.file = transfer->file, .data = room};
    int result = read_runs(&state, &transfer->place, bytes);
    free(state.sieve.memory);
    WEFT_TRY(result);
    if (state.ended)
        transfer->place.position = transfer->place.end;
    return weft_payload_deliver(&transfer->payload, state.data - room);
}

static int write_step(weft_file_transfer *transfer, int64_t bytes)
{
    char *data;
    WEFT_TRY(weft_payload_take(&transfer->payload, bytes, &data));
    return write_place(transfer->file, &transfer->place, data, bytes);
}

static int move_all(weft_file_transfer *transfer)
{
    int64_t step = weft_payload_is_direct(&transfer->payload) ? INT64_MAX : STEP_BYTES;
    for (int64_t left; (left = weft_cursor_left(&transfer->place)) > 0;)
        WEFT_TRY((transfer->writing ? write_step : read_step)(transfer, weft_min(left, step)));
    return WEFT_SUCCESS;
}

static int move_fresh(weft_file_transfer *transfer)
{
    const weft_file *file = transfer->file;
    if (file->may_be_stale)
        weft_posix_refresh(file->descriptor);
    WEFT_TRY(move_all(transfer));
    if (file->may_be_stale && transfer->writing && fdatasync(file->descriptor) != 0)
        return weft_posix_error("write to", file->path);
    return WEFT_SUCCESS;
}

static int move_under_lock(weft_file_transfer *transfer)
{
    const weft_file *file = transfer->file;
    const weft_cursor *place = &transfer->place;
    /* The whole file, short of the bytes of weft_posix_check_locks. */
    int64_t first = 0, bytes = INT64_MAX - 1 - UINT32_MAX;
    if (weft_view_ascends(&file->view, place)) {
        first = weft_place_offset(place, place->position);
        bytes = weft_place_offset(place, place->end - 1) + 1 - first;
    }
    if (!weft_posix_lock(file->descriptor, transfer->writing ? F_WRLCK : F_RDLCK, first, bytes))
        return weft_posix_error("lock", file->path);
    int result = move_fresh(transfer);
    if (!weft_posix_lock(file->descriptor, F_UNLCK, first, bytes) && result == WEFT_SUCCESS)
        return weft_posix_error("unlock", file->path);
    return result;
}

void weft_transfer_run(weft_file_transfer *transfer)
{
    weft_file *file = transfer->file;
    if (WEFT_LIKELY(!file->atomic)) {
        weft_transfer_note(transfer, move_all(transfer));
    } else if (weft_cursor_left(&transfer->place) > 0) {
        pthread_mutex_lock(&file->turn);
        weft_transfer_note(transfer, move_under_lock(transfer));
        pthread_mutex_unlock(&file->turn);
    }
    transfer->place.position = transfer->place.end;
}
