/* The calls about a window's memory: attaching, detaching and finding another rank's part. */
#include <inttypes.h>
#include <stdlib.h>

#include "mpi/rma/calls.h"
#include "mpi/rma/window.h"

static int check_dynamic(const weft_win *win)
{
    if (win->flavor == WEFT_WIN_FLAVOR_DYNAMIC)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_RMA_FLAVOR, "%s was not made by MPI_Win_create_dynamic",
                      weft_object_label(&win->object));
}

static int reserve_region(struct weft_attached *list)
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
    /* The component may block, and another thread may then take the item that we reserved. */
    const weft_osc_ops *ops = win->osc->ops;
    if (bytes && ops->attach)
        WEFT_TRY(ops->attach(win->osc, base, bytes));
    struct weft_attached *list = bytes ? &win->attached : &win->attached_empty;
    int result = reserve_region(list);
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

static int first_rank_with_memory(const weft_win *win)
{
    for (int rank = 0; win->parts && rank < win->size; rank++)
        if (win->parts[rank].bytes)
            return rank;
    return 0;
}

int weft_win_shared_query(weft_win *win, int rank, int64_t *size, int64_t *unit, void **base)
{
    if (win->flavor == WEFT_WIN_FLAVOR_DYNAMIC)
        return weft_error(WEFT_ERR_RMA_FLAVOR, "%s is dynamic, so it has no memory to share",
                          weft_object_label(&win->object));
    if (rank == WEFT_PROC_NULL)
        rank = first_rank_with_memory(win);
    if (!weft_win_has_rank(win, rank))
        return weft_win_bad_rank(win, rank);
    const weft_win_part *part = weft_win_part_like(win, rank);
    char *mapped = win->parts || rank == win->comm->rank ? part->mapped : NULL;
    if (mapped && rank != win->comm->rank) {
        win->shares_memory = true;
        if (win->locked_all >= WEFT_EPOCH_NOCHECK)
            WEFT_TRY(weft_win_lock_on_access(win, rank));
    }
    *size = mapped ? part->bytes : 0;
    *unit = part->unit;
    *base = mapped;
    return WEFT_SUCCESS;
}
