/* The memory of a window: who exposes what, and where the allocated parts lie. */
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>
#include <weft/collectives.h>

#include "mpi/rma/calls.h"
#include "mpi/rma/window.h"

/* What each rank tells the others. */
typedef struct offer {
    uint64_t base, token;
    int64_t bytes, unit;
    int64_t alignment; /* 1 where the part must follow the one before it */
} offer;

static int64_t align_up(int64_t offset, int64_t alignment)
{
    return (offset + alignment - 1) & -alignment;
}

/* Shared memory is given out page by page, so too much of it would only show as a kill later. */
static int check_room(int64_t bytes)
{
    struct sysinfo machine;
    sysinfo(&machine);
    uint64_t room = ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit;
    if ((uint64_t)bytes > room)
        return weft_error(WEFT_ERR_NO_MEM, "the window needs %lld bytes, and the node has %llu",
                          (long long)bytes, (unsigned long long)room);
    return WEFT_SUCCESS;
}

static int tell_bases(weft_win *win, offer *offers, void *ours)
{
    uint64_t base = (uintptr_t)ours, *bases = (uint64_t *)offers; /* the offers are spent */
    WEFT_TRY(weft_allgather(&base, 1, WEFT_TYPE(UINT64_T), bases, 1, WEFT_TYPE(UINT64_T), win->comm,
                            NULL));
    for (int rank = 0; rank < win->size; rank++)
        win->parts[rank].base = bases[rank];
    return WEFT_SUCCESS;
}

/* A segment starts at a page boundary in each process, so that is the most that it can promise. */
static int allocate_together(weft_win *win, offer *offers)
{
    int64_t end = 0;
    for (int rank = 0; rank < win->size; rank++) {
        if (offers[rank].alignment > getpagesize())
            return weft_error(WEFT_ERR_INFO_VALUE,
                              "mpi_minimum_memory_alignment is %lld, but shared memory can be "
                              "aligned to at most %d",
                              (long long)offers[rank].alignment, getpagesize());
        WEFT_TRY(check_room(offers[rank].bytes));
        end = align_up(end, offers[rank].alignment);
        offers[rank].base = (uint64_t)end;
        end += offers[rank].bytes;
    }
    WEFT_TRY(check_room(end));
    WEFT_TRY(weft_segment_share((size_t)end, win->comm, &win->segment));
    for (int rank = 0; rank < win->size; rank++)
        win->parts[rank].mapped = (char *)win->segment.memory + offers[rank].base;
    return tell_bases(win, offers, win->parts[win->comm->rank].mapped);
}

static int allocate_apart(weft_win *win, offer *offers)
{
    const offer *ours = &offers[win->comm->rank];
    size_t alignment = ours->alignment > WEFT_CACHE_LINE ? ours->alignment : WEFT_CACHE_LINE;
    int result = WEFT_SUCCESS;
    if (posix_memalign(&win->private_memory, alignment, (size_t)ours->bytes) != 0)
        result = weft_error(WEFT_ERR_NO_MEM, "cannot allocate %lld bytes for the window",
                            (long long)ours->bytes);
    WEFT_TRY(weft_agree(result, win->comm));
    win->parts[win->comm->rank].mapped = win->private_memory;
    return tell_bases(win, offers, win->private_memory);
}

static int64_t alignment_for(const weft_win_plan *plan)
{
    if (plan->flavor == WEFT_WIN_FLAVOR_SHARED && !plan->spaced)
        return plan->alignment > getpagesize() ? plan->alignment : 1;
    int64_t least = plan->bytes >= getpagesize() ? getpagesize() : WEFT_CACHE_LINE;
    return plan->alignment > least ? plan->alignment : least;
}

/* Beyond a page, a part that others need not see is better off in private memory. */
static bool can_share(const weft_win *win, const offer *offers)
{
    for (int rank = 0; win->flavor == WEFT_WIN_FLAVOR_ALLOCATE && rank < win->size; rank++)
        if (offers[rank].alignment > getpagesize())
            return false;
    return win->on_one_node;
}

static int lay_out(weft_win *win, const weft_win_plan *plan, offer *offers)
{
    offer ours = {(uintptr_t)plan->base, weft_node_token(), plan->bytes, plan->unit,
                  alignment_for(plan)};
    WEFT_TRY(weft_allgather(&ours, sizeof ours, WEFT_TYPE(BYTE), offers, sizeof ours,
                            WEFT_TYPE(BYTE), win->comm, NULL));
    win->on_one_node = ours.token != 0;
    for (int rank = 0; rank < win->size; rank++) {
        const offer *theirs = &offers[rank];
        win->on_one_node &= theirs->token == ours.token;
        win->parts[rank] =
            (weft_win_part){.base = theirs->base, .bytes = theirs->bytes, .unit = theirs->unit};
    }
    if (win->flavor == WEFT_WIN_FLAVOR_CREATE || win->flavor == WEFT_WIN_FLAVOR_DYNAMIC) {
        win->parts[win->comm->rank].mapped = plan->base;
        return WEFT_SUCCESS;
    }
    if (win->flavor == WEFT_WIN_FLAVOR_SHARED && !win->on_one_node && win->size > 1)
        return weft_error(WEFT_ERR_RMA_SHARED, "the ranks do not all share memory; "
                                               "MPI_Comm_split_type gives groups that do");
    return can_share(win, offers) ? allocate_together(win, offers) : allocate_apart(win, offers);
}

int weft_win_lay_out(weft_win *win, const weft_win_plan *plan)
{
    offer *offers = calloc((size_t)win->size, sizeof *offers);
    int result = weft_agree(offers ? WEFT_SUCCESS : weft_out_of_memory(), win->comm);
    if (result == WEFT_SUCCESS && offers)
        result = lay_out(win, plan, offers);
    free(offers);
    return result;
}

static int first_rank_with_memory(const weft_win *win)
{
    for (int rank = 0; rank < win->size; rank++)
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
    const weft_win_part *part = &win->parts[rank];
    *size = part->mapped ? part->bytes : 0;
    *unit = part->unit;
    *base = part->mapped;
    return WEFT_SUCCESS;
}
