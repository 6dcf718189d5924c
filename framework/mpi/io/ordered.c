/* The collective calls on the shared pointer. For an ordered access rank 0 gathers the sizes, moves
   the pointer once, and scatters the offsets. Short data is sent inline with its size, and rank 0
   writes it all in one system call. */
#include "coll/collectives.h"
#include "mpi/io/calls.h"
#include "mpi/io/twophase/queue.h"

enum { FAILED = -1, WRITTEN = -2 }; /* in place of a size or an offset */

typedef struct weft_ordered_record {
    int64_t bytes;
    char data[120];
} weft_ordered_record;

/* One allocation holds the records, and then the offsets. Its size grows with the communicator's,
 * so it waits for the first ordered access. */
static int allocate_records(weft_file *file)
{
    if (file->has_ordered)
        return WEFT_SUCCESS;
    bool is_root = file->comm->rank == 0;
    if (is_root)
        file->records =
            calloc((size_t)file->comm->size, sizeof(weft_ordered_record) + sizeof(int64_t));
    int result =
        weft_agree(is_root && !file->records ? weft_out_of_memory() : WEFT_SUCCESS, file->comm);
    file->has_ordered = result == WEFT_SUCCESS;
    if (!file->has_ordered) {
        free(file->records);
        file->records = NULL;
    }
    return result;
}

static int64_t *offsets_of(const weft_file *file)
{
    return file->records ? (int64_t *)(file->records + file->comm->size) : NULL;
}

static bool is_inline(const weft_file_call *call, const weft_ordered_record *record)
{
    return call->form & WEFT_IO_WRITE && record->bytes <= (int64_t)sizeof record->data &&
           call->file->view.representation->encoding == WEFT_ENCODING_NATIVE;
}

/* The standard has all ranks use one view with the shared pointer, so ours serves for all. */
static int write_records(weft_file *file, int64_t offset)
{
    char *joined = (char *)file->records;
    int64_t total = 0;
    for (const weft_ordered_record *record = file->records;
         record < file->records + file->comm->size; record++) {
        int64_t bytes = record->bytes;
        memmove(joined + total, record->data, (size_t)bytes);
        total += bytes;
    }
    return weft_file_access(&(weft_file_call){file, WEFT_IO_ORDERED | WEFT_IO_WRITE, offset, joined,
                                              total, WEFT_TYPE(BYTE), .status = &(weft_status){0}});
}

static void set_all_offsets(const weft_file *file, int64_t offset)
{
    for (int rank = 0; rank < file->comm->size; rank++)
        offsets_of(file)[rank] = offset;
}

static int assign_offsets(const weft_file_call *call)
{
    weft_file *file = call->file;
    int64_t *offsets = offsets_of(file), bytes = 0, offset;
    bool all_inline = true;
    for (int rank = 0; rank < file->comm->size; rank++) {
        const weft_ordered_record *record = &file->records[rank];
        if (record->bytes == FAILED) {
            set_all_offsets(file, FAILED);
            return WEFT_SUCCESS;
        }
        offsets[rank] = weft_view_etypes_in(&file->view, bytes);
        all_inline &= is_inline(call, record);
        if (__builtin_add_overflow(bytes, record->bytes, &bytes))
            return weft_error(WEFT_ERR_COUNT, "the ranks' counts add up to more than a file holds");
    }
    WEFT_TRY(weft_file_advance_shared(file, bytes, call->form & WEFT_IO_WRITE, &offset));
    if (all_inline) {
        set_all_offsets(file, WRITTEN);
        return write_records(file, offset);
    }
    /* The ranks' parts make one write, which must not touch a byte twice. */
    WEFT_TRY(weft_view_locate(&file->view, offset, bytes, call->form & WEFT_IO_WRITE,
                              &(weft_cursor){0}));
    for (int rank = 0; rank < file->comm->size; rank++)
        offsets[rank] += offset;
    return WEFT_SUCCESS;
}

static int make_record(const weft_file_call *call, weft_ordered_record *record)
{
    int result = weft_file_measure_call(call, &record->bytes);
    if (result != WEFT_SUCCESS) {
        record->bytes = FAILED;
    } else if (is_inline(call, record)) {
        weft_cursor data = weft_cursor_of(call->buffer, call->count, call->type);
        weft_cursor_pack(&data, record->data, record->bytes);
    }
    return result;
}

int weft_file_access_ordered(const weft_file_call *call)
{
    weft_file *file = call->file;
    WEFT_TRY(weft_file_check_call(call));
    weft_twophase_drain(file);
    weft_pointer_drain(&file->shared);
    WEFT_TRY(allocate_records(file));
    weft_ordered_record record = {0};
    int result = make_record(call, &record);
    WEFT_TRY(weft_gather(&record, sizeof record, WEFT_TYPE(BYTE), file->records, sizeof record,
                         WEFT_TYPE(BYTE), 0, file->comm, NULL));
    if (file->comm->rank == 0) {
        int assigned = assign_offsets(call);
        if (assigned != WEFT_SUCCESS) {
            result = assigned;
            set_all_offsets(file, FAILED);
        }
    }
    weft_file_call located = *call;
    WEFT_TRY(weft_scatter(offsets_of(file), 1, WEFT_TYPE(INT64_T), &located.offset, 1,
                          WEFT_TYPE(INT64_T), 0, file->comm, NULL));
    if (located.offset == FAILED)
        return weft_agree(result, file->comm);
    if (located.offset != WRITTEN)
        return weft_file_access(&located);
    file->needs_refresh |= file->caches_differ;
    return weft_file_access_done(call, record.bytes);
}

static int find_target(weft_file *file, int64_t offset, int whence, int64_t *target)
{
    int64_t current = 0;
    if (whence == WEFT_SEEK_CUR)
        WEFT_TRY(weft_pointer_peek(&file->shared, &current));
    return weft_file_seek_target(file, current, offset, whence, target);
}

int weft_file_seek_shared(weft_file *file, int64_t offset, int whence)
{
    WEFT_TRY(weft_file_check_seekable(file, "a seek"));
    weft_file_wait_idle(file);
    /* One reduction compares the arguments, and shows that all have left the old position. */
    int64_t max[] = {offset, ~offset, whence, ~whence, file->shared.touched};
    WEFT_TRY(
        weft_allreduce(WEFT_IN_PLACE, max, 5, WEFT_TYPE(INT64_T), WEFT_OP(MAX), file->comm, NULL));
    if (max[0] != ~max[1] || max[2] != ~max[3])
        return weft_error(WEFT_ERR_NOT_SAME, "offset and whence must be the same on all ranks");
    file->shared.touched = max[4];
    int64_t target = 0;
    if (whence == WEFT_SEEK_SET) {
        WEFT_TRY(find_target(file, offset, whence, &target));
    } else {
        int found = file->comm->rank ? WEFT_SUCCESS : find_target(file, offset, whence, &target);
        WEFT_TRY(weft_agree(found, file->comm));
        WEFT_TRY(weft_bcast(&target, 1, WEFT_TYPE(INT64_T), 0, file->comm, NULL));
    }
    return weft_pointer_move(&file->shared, target);
}

int weft_file_get_position_shared(weft_file *file, int64_t *offset)
{
    return weft_pointer_advance(&file->shared, 0, offset);
}
