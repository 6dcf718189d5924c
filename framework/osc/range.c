/* What lies inside a window: the attached regions of a dynamic one, and the check of an access. */
#include <inttypes.h>
#include <stdlib.h>

#include "osc/calls.h"
#include "osc/window.h"

/* The number of regions that start at or before an address. */
static int64_t count_up_to(const weft_regions *regions, uintptr_t address)
{
    int64_t low = 0, high = regions ? regions->count : 0;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (regions->items[middle].base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct weft_region *last_up_to(const weft_regions *regions, uintptr_t address)
{
    int64_t count = count_up_to(regions, address);
    return count ? &regions->items[count - 1] : NULL;
}

void weft_regions_add(weft_regions *regions, const void *base, int64_t bytes)
{
    int64_t place = count_up_to(regions, (uintptr_t)base);
    struct weft_region *item = &regions->items[place];
    memmove(item + 1, item, (size_t)(regions->count++ - place) * sizeof *item);
    *item = (struct weft_region){(uintptr_t)base, (uintptr_t)base + (uintptr_t)bytes};
}

void weft_regions_remove(weft_regions *regions, const void *base)
{
    int64_t after = count_up_to(regions, (uintptr_t)base);
    struct weft_region *item = &regions->items[after - 1];
    memmove(item, item + 1, (size_t)(regions->count-- - after) * sizeof *item);
}

/* Regions that touch count as one. */
static bool covers(const weft_regions *regions, uintptr_t start, uintptr_t end)
{
    const struct weft_region *region = last_up_to(regions, start);
    if (!region)
        return false;
    const struct weft_region *last = &regions->items[regions->count - 1];
    while (region->end < end && region < last && region[1].base == region->end)
        region++;
    return end <= region->end;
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

static int not_attached(const weft_regions *regions, int rank, uintptr_t start, uintptr_t end)
{
    const struct weft_region *near = last_up_to(regions, end - 1);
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
                return not_attached(regions, access->rank, start, end);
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
        realloc(list->regions, sizeof *grown + (size_t)capacity * sizeof *grown->items);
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
        last_up_to(win->attached.regions, (uintptr_t)base + (uintptr_t)bytes - 1);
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
        const struct weft_region *region = last_up_to(lists[which], (uintptr_t)base);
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
