/* Checks views, and finds the bytes of a file that their offsets stand for. */
#include "mpi/io/view/view.h"

#include <inttypes.h>

#include "datatype/layout.h"
#include "mpi/io/view/buffer.h"

enum { BATCH = 256 };

/* Whether each block starts after the previous one has ended. This needs no walk over the runs. */
static bool blocks_ascend(const weft_datatype *type)
{
    if (type->contiguous || type->size == 0)
        return true;
    const weft_shape *shape = &type->layout->shape;
    bool regular = !shape->lengths && !shape->displacements && !shape->types;
    const weft_datatype *checked = NULL;
    int64_t end = INT64_MIN;
    for (int64_t index = 0; index < (regular ? weft_min(shape->count, 2) : shape->count); index++) {
        weft_block block = weft_block_at(shape, index);
        const weft_datatype *item = block.type;
        if (block.length == 0 || item->size == 0)
            continue;
        int64_t start = block.offset + item->true_lb;
        if (start < end || (block.length > 1 && item->extent < item->true_extent) ||
            (item != checked && !blocks_ascend(item)))
            return false;
        checked = item;
        end = start + (block.length - 1) * item->extent + item->true_extent;
    }
    return true;
}

/* Checks a tile run by run. Overlap is allowed only in a file that is open for reading alone. */
static int check_runs(weft_view *view, bool writable)
{
    weft_cursor cursor = weft_cursor_of(NULL, 1, view->tile);
    struct iovec runs[BATCH];
    int64_t start = 0, end = 0;
    for (size_t count; (count = weft_cursor_segments(&cursor, runs, BATCH, INT64_MAX));)
        for (const struct iovec *run = runs; run < runs + count; run++) {
            int64_t offset = weft_run_offset(run);
            if (offset < start)
                return weft_error(WEFT_ERR_TYPE,
                                  "the filetype's displacements must not decrease, but %" PRId64
                                  " follows %" PRId64,
                                  offset, start);
            if (offset < end && writable)
                return weft_error(WEFT_ERR_TYPE,
                                  "the filetype covers byte %" PRId64
                                  " twice, but the file is open for writing",
                                  offset);
            view->tile_ascends &= offset >= end;
            start = offset;
            end = offset + (int64_t)run->iov_len;
        }
    return WEFT_SUCCESS;
}

/* The data of as many whole tiles as keep every offset, and their number of bytes, in 63 bits. */
static int64_t max_bytes_of(const weft_datatype *tile, int64_t displacement)
{
    int64_t space = INT64_MAX - displacement - (tile->true_lb + tile->true_extent);
    int64_t tiles = INT64_MAX / tile->size;
    if (space < 0)
        return 0;
    return (tile->extent ? weft_min(tiles, space / tile->extent + 1) : tiles) * tile->size;
}

static int check(weft_view *view, bool writable)
{
    const weft_datatype *tile = view->tile;
    if (tile->size == 0)
        return WEFT_SUCCESS;
    if (view->etype_bytes == 0 || tile->size % view->etype_bytes != 0)
        return weft_error(WEFT_ERR_TYPE,
                          "the filetype holds %" PRId64
                          " bytes, which is no whole number of etypes of %" PRId64,
                          tile->size, view->etype_bytes);
    if (tile->true_lb < 0 || tile->extent < 0)
        return weft_error(WEFT_ERR_TYPE,
                          "the filetype's first displacement is %" PRId64 " and its extent %" PRId64
                          ", but neither may be negative",
                          tile->true_lb, tile->extent);
    view->max_bytes = max_bytes_of(tile, view->displacement);
    return blocks_ascend(tile) ? WEFT_SUCCESS : check_runs(view, writable);
}

int weft_view_make(weft_view *view, int64_t displacement, weft_datatype *etype,
                   weft_datatype *filetype, const weft_representation *representation,
                   bool writable)
{
    *view = (weft_view){.displacement = displacement, .representation = representation};
    weft_datatype *stored;
    WEFT_TRY(weft_representation_lay_out(representation, etype, &stored));
    view->etype_bytes = stored->size;
    weft_release(&stored->object);
    WEFT_TRY(weft_representation_lay_out(representation, filetype, &stored));
    view->tile = stored;
    view->tile_ascends = true;
    view->etype = etype;
    view->filetype = filetype;
    weft_retain(&etype->object);
    weft_retain(&filetype->object);
    int result = check(view, writable);
    if (result != WEFT_SUCCESS)
        weft_view_clear(view);
    return result;
}

void weft_view_clear(weft_view *view)
{
    weft_view old = *view;
    *view = (weft_view){0};
    if (old.tile) {
        weft_release(&old.tile->object);
        weft_release(&old.etype->object);
        weft_release(&old.filetype->object);
    }
}

static weft_cursor region_of_tiles(const weft_view *view, int64_t tiles)
{
    return weft_cursor_of((void *)(uintptr_t)view->displacement, tiles, view->tile);
}

int weft_view_check_range(const weft_view *view, int64_t offset, int64_t bytes)
{
    if (offset < 0)
        return weft_error(WEFT_ERR_ARG, "offset is %" PRId64 ", but must not be negative", offset);
    if (bytes == 0 || view->tile->size == 0)
        return WEFT_SUCCESS;
    int64_t first;
    if (__builtin_mul_overflow(offset, view->etype_bytes, &first) ||
        first > view->max_bytes - bytes)
        return weft_error(WEFT_ERR_ARG,
                          "an access at offset %" PRId64 " reaches past the largest possible file",
                          offset);
    return WEFT_SUCCESS;
}

static inline int locate(const weft_view *view, int64_t offset, int64_t bytes, weft_cursor *region)
{
    *region = (weft_cursor){0};
    WEFT_TRY(weft_view_check_range(view, offset, bytes));
    if (bytes == 0 || view->tile->size == 0)
        return WEFT_SUCCESS;
    int64_t first = offset * view->etype_bytes, end = first + bytes;
    *region = region_of_tiles(view, (end - 1) / view->tile->size + 1);
    region->position = first;
    region->end = end;
    return WEFT_SUCCESS;
}

bool weft_view_ascends(const weft_view *view, const weft_cursor *region)
{
    const weft_datatype *tile = view->tile;
    return !region->type || (view->tile_ascends &&
                             (tile->extent >= tile->true_extent ||
                              region->position / tile->size == (region->end - 1) / tile->size));
}

static int compare_runs(const void *one, const void *other)
{
    int64_t first = weft_run_offset(one), second = weft_run_offset(other);
    return (first > second) - (first < second);
}

static int check_disjoint(weft_cursor region, weft_io_buffer *list)
{
    size_t count = 0;
    while (weft_cursor_left(&region) > 0) {
        size_t more = count + BATCH;
        WEFT_TRY(weft_io_buffer_reserve(list, (int64_t)((count + more) * sizeof(struct iovec))));
        count +=
            weft_cursor_segments(&region, (struct iovec *)list->memory + count, more, INT64_MAX);
    }
    struct iovec *runs = list->memory;
    if (count > 1)
        qsort(runs, count, sizeof *runs, compare_runs);
    for (size_t next = 1; next < count; next++) {
        int64_t offset = weft_run_offset(&runs[next]);
        if (offset - weft_run_offset(&runs[next - 1]) < (int64_t)runs[next - 1].iov_len)
            return weft_error(WEFT_ERR_TYPE,
                              "the write would touch byte %" PRId64 " of the file twice, because "
                              "copies of the view's filetype overlap",
                              offset);
    }
    return WEFT_SUCCESS;
}

/* Tiles may interleave and still share no byte. Their pattern repeats, so it is enough to look as
   far as the first whole tile reaches. */
static int check_write(const weft_view *view, const weft_cursor *region)
{
    if (WEFT_LIKELY(weft_view_ascends(view, region)))
        return WEFT_SUCCESS;
    const weft_datatype *tile = view->tile;
    int64_t reach = tile->extent ? (tile->true_extent - 1) / tile->extent : 1;
    weft_cursor start = *region;
    if (weft_cursor_left(region) / tile->size - 2 > reach)
        start.end = start.position + (reach + 2) * tile->size;
    weft_io_buffer list = {0};
    int result = check_disjoint(start, &list);
    free(list.memory);
    return result;
}

int weft_view_locate(const weft_view *view, int64_t offset, int64_t bytes, bool writing,
                     weft_cursor *region)
{
    WEFT_TRY(locate(view, offset, bytes, region));
    return writing && region->type ? check_write(view, region) : WEFT_SUCCESS;
}

int64_t weft_view_offset_at(const weft_cursor *region, int64_t position)
{
    weft_cursor byte = *region;
    byte.position = position;
    struct iovec run = {0};
    weft_cursor_segments(&byte, &run, 1, 1);
    return weft_run_offset(&run);
}

void weft_view_clip(weft_cursor *region, int64_t offset)
{
    int64_t low = region->position, high = region->end;
    if (low == high || weft_view_offset_at(region, high - 1) < offset)
        return;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (weft_view_offset_at(region, middle) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    region->end = low;
}

int weft_view_byte_offset(const weft_view *view, int64_t offset, int64_t *byte)
{
    weft_cursor region;
    WEFT_TRY(locate(view, offset, 1, &region));
    *byte = region.end ? weft_view_offset_at(&region, region.position) : view->displacement;
    return WEFT_SUCCESS;
}

int weft_view_end(const weft_view *view, int64_t file_bytes, int64_t *offset)
{
    const weft_datatype *tile = view->tile;
    *offset = 0;
    if (tile->size == 0 || file_bytes <= view->displacement)
        return WEFT_SUCCESS;
    int64_t tiles = tile->extent ? (file_bytes - view->displacement - 1) / tile->extent + 1 : 1;
    if (tiles > view->max_bytes / tile->size)
        return weft_error(WEFT_ERR_ARG, "the end of the file is past the view's largest offset");
    weft_cursor region = region_of_tiles(view, tiles);
    weft_view_clip(&region, file_bytes);
    *offset = region.end ? (region.end - 1) / view->etype_bytes + 1 : 0;
    return WEFT_SUCCESS;
}
