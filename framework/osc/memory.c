/* The memory of a window: which rank exposes what, and where the allocated parts lie. */
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <unistd.h>
#include <weft/util.h>

#include "osc/window.h"
#include "proc/comm.h"

/* What one reduction tells about the requests of all ranks. */
typedef struct summary {
    bool on_one_node, same_size_and_unit, over_aligned;
} summary;

/* Ranks differ in a value exactly where a bit is set in both the value and its complement. */
static int summarize(const weft_win_args *args, weft_comm *comm, summary *all)
{
    uint64_t token = weft_node_token(), bytes = (uint64_t)args->bytes, unit = (uint64_t)args->unit;
    uint64_t bits[] = {token, ~token, bytes, ~bytes, unit, ~unit, args->alignment > getpagesize()};
    WEFT_TRY(weft_allreduce(WEFT_IN_PLACE, bits, sizeof bits / sizeof *bits, WEFT_TYPE(UINT64_T),
                            WEFT_OP(BOR), comm, NULL));
    bool fits_node = comm->size <= weft_our_job->local_size || weft_comm_has_other_jobs(comm);
    *all = (summary){.on_one_node = fits_node && token && !(bits[0] & bits[1]),
                     .same_size_and_unit = !(bits[2] & bits[3]) && !(bits[4] & bits[5]),
                     .over_aligned = bits[6]};
    return WEFT_SUCCESS;
}

/* Stores in `table` a new array of every rank's `bytes` bytes. The caller frees it in any case. */
static int gather(const void *ours, int64_t bytes, weft_comm *comm, void **table)
{
    *table = calloc((size_t)comm->size, (size_t)bytes);
    WEFT_TRY(weft_agree(*table ? WEFT_SUCCESS : weft_out_of_memory(), comm));
    return weft_allgather(ours, bytes, WEFT_TYPE(BYTE), *table, bytes, WEFT_TYPE(BYTE), comm, NULL);
}

int weft_win_gather_parts(weft_win *win)
{
    if (win->parts)
        return WEFT_SUCCESS;
    weft_win_part ours = win->own_part;
    ours.mapped = NULL;
    void *parts;
    int result = gather(&ours, sizeof ours, win->comm, &parts);
    win->parts = parts;
    if (result == WEFT_SUCCESS && parts)
        win->parts[win->comm->rank] = win->own_part;
    return result;
}

/* Shared memory is committed page by page, so too much of it would only show as a kill later. */
static int check_node_memory(int64_t bytes)
{
    struct sysinfo machine;
    sysinfo(&machine);
    uint64_t total = ((uint64_t)machine.totalram + machine.totalswap) * machine.mem_unit;
    if ((uint64_t)bytes > total)
        return weft_error(WEFT_ERR_NO_MEM, "the window needs %lld bytes, and the node has %llu",
                          (long long)bytes, (unsigned long long)total);
    return WEFT_SUCCESS;
}

/* One rank's part of a shared segment. */
typedef struct extent {
    int64_t bytes, offset;
    int64_t alignment; /* 1 where the part must directly follow the previous one */
} extent;

/* A segment starts at a page boundary in each process, so it cannot give a larger alignment. */
static int map_extents(weft_win *win, extent *extents)
{
    int64_t end = 0;
    for (extent *each = extents; each < extents + win->size; each++) {
        if (each->alignment > getpagesize())
            return weft_error(WEFT_ERR_INFO_VALUE,
                              "mpi_minimum_memory_alignment is %lld, but shared memory can be "
                              "aligned to at most %d",
                              (long long)each->alignment, getpagesize());
        WEFT_TRY(check_node_memory(each->bytes));
        each->offset = (end + each->alignment - 1) & -each->alignment;
        end = each->offset + each->bytes;
    }
    WEFT_TRY(check_node_memory(end));
    WEFT_TRY(weft_segment_share((size_t)end, win->comm, &win->segment));
    char *memory = win->segment.memory;
    win->own_part.mapped = memory + extents[win->comm->rank].offset;
    win->own_part.base = (uintptr_t)win->own_part.mapped;
    WEFT_TRY(weft_win_gather_parts(win));
    for (int rank = 0; rank < win->size; rank++)
        win->parts[rank].mapped = memory + extents[rank].offset;
    return WEFT_SUCCESS;
}

static int64_t alignment_for(const weft_win_args *args)
{
    if (args->flavor == WEFT_WIN_FLAVOR_SHARED && !args->noncontiguous)
        return args->alignment > getpagesize() ? args->alignment : 1;
    return weft_max(args->alignment,
                    args->bytes >= getpagesize() ? getpagesize() : WEFT_CACHE_LINE);
}

static int allocate_shared(weft_win *win, const weft_win_args *args)
{
    extent ours = {.bytes = args->bytes, .alignment = alignment_for(args)};
    void *extents;
    int result = gather(&ours, sizeof ours, win->comm, &extents);
    if (result == WEFT_SUCCESS && extents)
        result = map_extents(win, extents);
    free(extents);
    return result;
}

static int allocate_private(weft_win *win, const weft_win_args *args)
{
    size_t alignment = (size_t)weft_max(alignment_for(args), WEFT_CACHE_LINE);
    int result = WEFT_SUCCESS;
    if (posix_memalign(&win->private_memory, alignment, (size_t)args->bytes) != 0)
        result = weft_error(WEFT_ERR_NO_MEM, "cannot allocate %lld bytes for the window",
                            (long long)args->bytes);
    win->own_part.mapped = win->private_memory;
    win->own_part.base = (uintptr_t)win->private_memory;
    return weft_agree(result, win->comm);
}

int weft_win_lay_out(weft_win *win, const weft_win_args *args)
{
    summary all;
    WEFT_TRY(summarize(args, win->comm, &all));
    win->on_one_node = all.on_one_node;
    win->own_part = (weft_win_part){(uintptr_t)args->base, args->base, args->bytes, args->unit};
    bool is_shared = win->flavor == WEFT_WIN_FLAVOR_SHARED;
    if (is_shared && !all.on_one_node && win->size > 1)
        return weft_error(WEFT_ERR_RMA_SHARED, "the ranks do not all share memory; "
                                               "MPI_Comm_split_type gives groups that do");
    /* Only private memory can be aligned beyond a page. */
    if (is_shared || win->flavor == WEFT_WIN_FLAVOR_ALLOCATE)
        WEFT_TRY(all.on_one_node && (is_shared || !all.over_aligned) ? allocate_shared(win, args)
                                                                     : allocate_private(win, args));
    return all.same_size_and_unit && !all.on_one_node ? WEFT_SUCCESS : weft_win_gather_parts(win);
}
