/* The collective uses of the shared pointer. For an ordered access each rank bids, rank 0 moves the
   pointer once for all, and each is awarded its offset. Short records travel with their bids, and
   rank 0 writes them in one system call. */
#include "coll/collectives.h"
#include "mpi/io/calls.h"
#include "mpi/io/exchange.h"

enum { FAILED = -1, WRITTEN = -2 }; /* in place of a bid's bytes or an award */

typedef struct weft_bid {
    int64_t bytes;
    char record[120];
} weft_bid;

/* The awards follow the bids. */
int weft_file_prepare_bids(weft_file *file)
{
    if (file->comm->rank != 0)
        return WEFT_SUCCESS;
    file->bids = calloc((size_t)file->comm->size, sizeof(weft_bid) + sizeof(int64_t));
    return file->bids ? WEFT_SUCCESS : weft_out_of_memory();
}

static int64_t *awards_of(const weft_file *file)
{
    return file->bids ? (int64_t *)(file->bids + file->comm->size) : NULL;
}

static bool travels(const weft_file_call *call, const weft_bid *bid)
{
    return call->form & WEFT_IO_WRITE && bid->bytes <= (int64_t)sizeof bid->record &&
           call->file->view.representation->encoding == WEFT_ENCODING_NATIVE;
}

/* The standard has all ranks use one view with the shared pointer, so ours serves for all. */
static int write_records(weft_file *file, int64_t offset)
{
    char *joined = (char *)file->bids;
    int64_t total = 0;
    for (const weft_bid *bid = file->bids; bid < file->bids + file->comm->size; bid++) {
        int64_t bytes = bid->bytes;
        memmove(joined + total, bid->record, (size_t)bytes);
        total += bytes;
    }
    return weft_file_access(&(weft_file_call){file, WEFT_IO_ORDERED | WEFT_IO_WRITE, offset, joined,
                                              total, WEFT_TYPE(BYTE), .status = &(weft_status){0}});
}

static void award_all(const weft_file *file, int64_t award)
{
    for (int rank = 0; rank < file->comm->size; rank++)
        awards_of(file)[rank] = award;
}

/* The ranks' parts make one write, which must not touch a byte twice. */
static int check_joint_write(const weft_view *view, int64_t offset, int64_t etypes)
{
    int64_t bytes;
    weft_cursor place;
    if (__builtin_mul_overflow(etypes, view->etype_bytes, &bytes))
        return weft_error(WEFT_ERR_COUNT, "the ranks' counts add up to more than a file holds");
    WEFT_TRY(weft_view_locate(view, offset, bytes, &place));
    return weft_view_check_write(view, &place);
}

static int judge_bids(const weft_file_call *call)
{
    weft_file *file = call->file;
    int64_t *awards = awards_of(file), etypes = 0, offset = 0;
    bool all_travel = true;
    for (int rank = 0; rank < file->comm->size; rank++) {
        const weft_bid *bid = &file->bids[rank];
        if (bid->bytes == FAILED) {
            award_all(file, FAILED);
            return WEFT_SUCCESS;
        }
        awards[rank] = etypes;
        all_travel &= travels(call, bid);
        if (bid->bytes &&
            __builtin_add_overflow(etypes, bid->bytes / file->view.etype_bytes, &etypes))
            return weft_error(WEFT_ERR_COUNT, "the ranks' counts add up to more than a file holds");
    }
    if (etypes)
        WEFT_TRY(weft_pointer_advance(&file->shared, etypes, &offset));
    if (all_travel) {
        award_all(file, WRITTEN);
        return write_records(file, offset);
    }
    if (call->form & WEFT_IO_WRITE)
        WEFT_TRY(check_joint_write(&file->view, offset, etypes));
    for (int rank = 0; rank < file->comm->size; rank++)
        awards[rank] += offset;
    return WEFT_SUCCESS;
}

static int make_bid(const weft_file_call *call, weft_bid *bid)
{
    int result = weft_file_measure_call(call, &bid->bytes);
    if (result != WEFT_SUCCESS) {
        bid->bytes = FAILED;
    } else if (travels(call, bid)) {
        weft_cursor data = weft_cursor_of(call->buffer, call->count, call->type);
        weft_cursor_pack(&data, bid->record, bid->bytes);
    }
    return result;
}

int weft_file_access_ordered(const weft_file_call *call)
{
    weft_file *file = call->file;
    WEFT_TRY(weft_file_check_call(call));
    weft_exchange_drain(file);
    weft_bid bid = {0};
    int result = make_bid(call, &bid);
    WEFT_TRY(weft_gather(&bid, sizeof bid, WEFT_TYPE(BYTE), file->bids, sizeof bid, WEFT_TYPE(BYTE),
                         0, file->comm, NULL));
    if (file->comm->rank == 0) {
        int judged = judge_bids(call);
        if (judged != WEFT_SUCCESS) {
            result = judged;
            award_all(file, FAILED);
        }
    }
    weft_file_call awarded = *call;
    WEFT_TRY(weft_scatter(awards_of(file), 1, WEFT_TYPE(INT64_T), &awarded.offset, 1,
                          WEFT_TYPE(INT64_T), 0, file->comm, NULL));
    if (awarded.offset == FAILED)
        return weft_agree(result, file->comm);
    if (awarded.offset != WRITTEN)
        return weft_file_access(&awarded);
    file->outdated |= file->apart;
    return weft_file_access_done(call, bid.bytes);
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
    weft_file_settle(file);
    /* One reduction compares the arguments, and shows that all have left the old position. */
    int64_t most[] = {offset, ~offset, whence, ~whence, file->shared.touched};
    WEFT_TRY(
        weft_allreduce(WEFT_IN_PLACE, most, 5, WEFT_TYPE(INT64_T), WEFT_OP(MAX), file->comm, NULL));
    if (most[0] != ~most[1] || most[2] != ~most[3])
        return weft_error(WEFT_ERR_NOT_SAME, "offset and whence must be the same on all ranks");
    file->shared.touched = most[4];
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
