/* What lies inside a window: the attached regions of a dynamic one, and the check of an access. */
#include <inttypes.h>
#include <stdlib.h>

#include "mpi/rma/calls.h"
#include "mpi/rma/window.h"

/* Regions that touch count as one. */
static bool covers(const weft_regions *regions, uintptr_t start, uintptr_t end)
{
    do {
        const struct weft_region *region = weft_regions_find(regions, start);
        if (!region || region->end <= start)
            return false;
        start = region->end;
    } while (start < end);
    return true;
}

/* The lowest byte of the target's data, and the end of its highest. */
static int find_span(const weft_access *access, int64_t *low, int64_t *high)
{
    const weft_datatype *type = access->type;
    int64_t reach, first;
    if (__builtin_mul_overflow(access->count - 1, type->extent, &reach) ||
        __builtin_add_overflow(access->offset, type->true_lb, &first) ||
        __builtin_add_overflow(first, reach < 0 ? reach : 0, low) ||
        __builtin_add_overflow(first, reach > 0 ? reach : 0, high) ||
        __builtin_add_overflow(*high, type->true_extent, high))
        return weft_error(WEFT_ERR_RMA_RANGE,
                          "the access to rank %d, of %" PRId64 " items from byte %" PRId64
                          ", reaches past every address",
                          access->rank, access->count, access->offset);
    return WEFT_SUCCESS;
}

static int not_attached(const struct weft_region *near, int rank, uintptr_t start, uintptr_t end)
{
    weft_set_message("the access covers addresses %#" PRIxPTR " to %#" PRIxPTR
                     ", which rank %d has not attached",
                     start, end - 1, rank);
    if (near)
        weft_set_message("%s; its nearest region has %" PRIuPTR " bytes at %#" PRIxPTR,
                         weft_message(), near->end - near->base, near->base);
    return WEFT_ERR_RMA_RANGE;
}

int weft_regions_check(const weft_regions *regions, const weft_access *access)
{
    int64_t low, high;
    WEFT_TRY(find_span(access, &low, &high));
    if (low < 0)
        return not_attached(NULL, access->rank, (uintptr_t)low, (uintptr_t)high);
    if (covers(regions, (uintptr_t)low, (uintptr_t)high))
        return WEFT_SUCCESS;
    /* One type may gather from many regions. */
    enum { BATCH = 64 };
    struct iovec runs[BATCH];
    weft_cursor data = weft_cursor_of((void *)access->offset, access->count, access->type);
    while (weft_cursor_left(&data)) {
        size_t count = weft_cursor_segments(&data, runs, BATCH, weft_cursor_left(&data));
        for (const struct iovec *run = runs; run < runs + count; run++) {
            uintptr_t start = (uintptr_t)run->iov_base, end = start + run->iov_len;
            if (!covers(regions, start, end))
                return not_attached(weft_regions_find(regions, end - 1), access->rank, start, end);
        }
    }
    return WEFT_SUCCESS;
}

/* Of another rank's dynamic window we know nothing, so only an overflow is caught there. */
int weft_win_check_range(const weft_win *win, const weft_access *access)
{
    bool dynamic = win->flavor == WEFT_WIN_FLAVOR_DYNAMIC;
    if (dynamic && access->rank == win->comm->rank)
        return weft_regions_check(win->attached.regions, access);
    int64_t low, high, bytes = win->parts[access->rank].bytes;
    WEFT_TRY(find_span(access, &low, &high));
    if (dynamic || (low >= 0 && high <= bytes))
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_RMA_RANGE,
                      "the access covers bytes %" PRId64 " to %" PRId64 ", but rank %d's part of "
                      "%s has %" PRId64 " bytes",
                      low, high - 1, access->rank, weft_object_label(&win->object), bytes);
}

int weft_osc_check_range(const weft_osc *osc, int64_t offset, int64_t count,
                         const weft_datatype *type)
{
    weft_access access = {
        .rank = osc->comm->rank, .offset = offset, .count = count, .type = (weft_datatype *)type};
    return weft_win_check_range(osc->win, &access);
}

static int check_dynamic(const weft_win *win)
{
    if (win->flavor == WEFT_WIN_FLAVOR_DYNAMIC)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_RMA_FLAVOR, "%s was not made by MPI_Win_create_dynamic",
                      weft_object_label(&win->object));
}

static int make_room(struct weft_attached *list)
{
    int64_t count = list->regions ? list->regions->count : 0;
    if (count < list->capacity)
        return WEFT_SUCCESS;
    int64_t capacity = 2 * count + 16;
    weft_regions *grown =
        capacity > UINT32_MAX
            ? NULL
            : realloc(list->regions, sizeof *grown + (size_t)capacity * sizeof *grown->items);
    if (!grown)
        return weft_error(WEFT_ERR_RMA_ATTACH, "out of memory for the list of attached regions");
    grown->count = count;
    *list = (struct weft_attached){grown, capacity};
    return WEFT_SUCCESS;
}

static int check_new_region(const weft_win *win, void *base, int64_t bytes)
{
    if (bytes < 0)
        return weft_error(WEFT_ERR_SIZE, "size is %" PRId64 ", which is negative", bytes);
    if (bytes == 0)
        return WEFT_SUCCESS;
    if (!base)
        return weft_error(WEFT_ERR_BASE, "base is NULL, but size is %" PRId64, bytes);
    const struct weft_region *near =
        weft_regions_find(win->attached.regions, (uintptr_t)base + (uintptr_t)bytes - 1);
    if (near && near->end > (uintptr_t)base)
        return weft_error(WEFT_ERR_RMA_ATTACH,
                          "the %" PRId64 " bytes at %p overlap the %" PRIuPTR " at %#" PRIxPTR
                          ", which are attached already",
                          bytes, base, near->end - near->base, near->base);
    return WEFT_SUCCESS;
}

int weft_win_attach(weft_win *win, void *base, int64_t bytes)
{
    WEFT_TRY(check_dynamic(win));
    WEFT_TRY(check_new_region(win, base, bytes));
    /* The component may block, so it comes before we make room. */
    const weft_osc_ops *ops = win->osc->ops;
    if (bytes && ops->attach)
        WEFT_TRY(ops->attach(win->osc, base, bytes));
    struct weft_attached *list = bytes ? &win->attached : &win->attached_empty;
    int result = make_room(list);
    if (result == WEFT_SUCCESS)
        weft_regions_add(list->regions, base, bytes);
    else if (bytes && ops->detach)
        ops->detach(win->osc, base, bytes);
    return result;
}

int weft_win_detach(weft_win *win, const void *base)
{
    WEFT_TRY(check_dynamic(win));
    weft_regions *lists[] = {win->attached_empty.regions, win->attached.regions};
    for (int which = 0; which < 2; which++) {
        const struct weft_region *region = weft_regions_find(lists[which], (uintptr_t)base);
        if (!region || region->base != (uintptr_t)base)
            continue;
        int64_t bytes = (int64_t)(region->end - region->base);
        weft_regions_remove(lists[which], base);
        if (bytes && win->osc->ops->detach)
            win->osc->ops->detach(win->osc, (void *)base, bytes);
        return WEFT_SUCCESS;
    }
    return weft_error(WEFT_ERR_BASE, "no region that is attached to %s starts at %p",
                      weft_object_label(&win->object), base);
}
