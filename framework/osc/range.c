/* Checks that an access lies inside the target's part, or inside its attached regions. */
#include <inttypes.h>
#include <weft/util.h>

#include "osc/window.h"

/* Adjacent regions count as one. */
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
    int64_t last, first;
    if (__builtin_mul_overflow(access->count - 1, type->extent, &last) ||
        __builtin_add_overflow(access->offset, type->true_lb, &first) ||
        __builtin_add_overflow(first, weft_min(last, 0), low) ||
        __builtin_add_overflow(first, weft_max(last, 0), high) ||
        __builtin_add_overflow(*high, type->true_extent, high))
        return weft_error(WEFT_ERR_RMA_RANGE,
                          "the access to rank %d, of %" PRId64 " items from byte %" PRId64
                          ", overflows the address space",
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

/* We do not know what another rank has attached, so only an overflow is caught in that case. */
int weft_win_check_range(const weft_win *win, const weft_access *access)
{
    bool dynamic = win->flavor == WEFT_WIN_FLAVOR_DYNAMIC;
    if (dynamic && access->rank == win->comm->rank)
        return weft_regions_check(win->attached.regions, access);
    int64_t low, high, bytes = weft_win_part_like(win, access->rank)->bytes;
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
