/* Creating and freeing a window, and its table of targets. */
#include "mpi/rma/window.h"

#include <stdlib.h>

#include "mpi/comm/construct.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/hints.h"
#include "object/pool.h"

static weft_pool windows = {.kind = WEFT_KIND_WIN, .object_bytes = sizeof(weft_win)};

/* The object itself stays as long as a request refers to it. */
static void free_resources(weft_win *win)
{
    if (win->osc)
        weft_osc_close(win->osc);
    weft_segment_detach(&win->segment);
    free(win->private_memory);
    free(win->attached.regions);
    free(win->attached_empty.regions);
    free(win->parts);
    for (weft_target *target; !win->direct_targets && (target = SLIST_FIRST(&win->targets));) {
        SLIST_REMOVE_HEAD(&win->targets, next);
        free(target);
    }
    free(win->direct_targets);
    weft_table_reset(&win->target_table);
    if (win->comm)
        weft_release(&win->comm->object);
}

static int prepare(const weft_win_args *args, int size, weft_win **made)
{
    if (args->bytes < 0)
        return weft_error(WEFT_ERR_SIZE, "size is %lld, which is negative", (long long)args->bytes);
    if (args->unit <= 0)
        return weft_error(WEFT_ERR_DISP, "disp_unit is %lld, but must be positive",
                          (long long)args->unit);
    if (args->flavor == WEFT_WIN_FLAVOR_CREATE && args->bytes && !args->base)
        return weft_error(WEFT_ERR_BASE, "base is NULL, but size is %lld", (long long)args->bytes);
    WEFT_TRY(weft_check_alignment(args->alignment));
    weft_win *win = *made = weft_object_new(&windows);
    if (!win)
        return WEFT_ERR_NO_MEM;
    win->size = size;
    win->flavor = args->flavor;
    win->accumulate_granularity = args->accumulate_granularity;
    win->shares_memory = args->flavor == WEFT_WIN_FLAVOR_SHARED;
    weft_table_reset(&win->target_table);
    return WEFT_SUCCESS;
}

static int make_direct_targets(weft_win *win)
{
    if (!(win->direct_targets = calloc((size_t)win->size, sizeof *win->direct_targets)))
        return weft_out_of_memory();
    for (int rank = 0; rank < win->size; rank++) {
        weft_target *target = &win->direct_targets[rank];
        *target = (weft_target){.rank = rank, .part = win->parts[rank]};
        SLIST_INSERT_HEAD(&win->targets, target, next);
    }
    win->direct_size = win->size;
    return WEFT_SUCCESS;
}

static int set_up(const weft_win_args *args, weft_comm *comm, weft_win **win)
{
    weft_comm *clone;
    WEFT_TRY(weft_comm_clone_private(prepare(args, comm->size, win), comm, "the window", &clone));
    (*win)->comm = clone;
    WEFT_TRY(weft_win_lay_out(*win, args));
    WEFT_TRY(weft_osc_select(*win));
    if (!(*win)->on_one_node)
        return WEFT_SUCCESS;
    return weft_agree((*win)->osc->direct ? make_direct_targets(*win) : WEFT_SUCCESS, clone);
}

int weft_win_new(const weft_win_args *args, weft_comm *comm, weft_win **win)
{
    if (comm->local)
        return weft_error(WEFT_ERR_COMM, "%s is an intercommunicator, which can have no window",
                          weft_object_label(&comm->object));
    weft_win *made = NULL;
    int result = set_up(args, comm, &made);
    if (result == WEFT_SUCCESS) {
        *win = made;
    } else if (made) {
        free_resources(made);
        weft_release(&made->object);
    }
    return result;
}

int weft_osc_allocate(int64_t bytes, weft_comm *comm, void **base, weft_win **win)
{
    weft_win_args args = {.flavor = WEFT_WIN_FLAVOR_ALLOCATE, .bytes = bytes, .unit = 1};
    WEFT_TRY(weft_win_new(&args, comm, win));
    *base = (*win)->own_part.mapped;
    if ((*win)->segment.memory)
        return WEFT_SUCCESS;
    if (bytes)
        memset(*base, 0, (size_t)bytes);
    return weft_barrier(comm, NULL);
}

int weft_win_check_idle(const weft_win *win)
{
    if (win->posted)
        return weft_error(WEFT_ERR_RMA_SYNC, "%s is still exposed by MPI_Win_post",
                          weft_object_label(&win->object));
    return weft_win_check_no_access_epoch(win);
}

int weft_win_close(weft_win *win)
{
    int result = weft_win_fence(WEFT_MODE_NOSUCCEED, win);
    free_resources(win);
    return result;
}

int weft_osc_free(weft_win *win)
{
    WEFT_TRY(weft_win_check_idle(win));
    int result = weft_win_close(win);
    weft_release(&win->object);
    return result;
}

int weft_win_bad_rank(const weft_win *win, int rank)
{
    return weft_error(WEFT_ERR_RANK, "the target is rank %d, but %s has ranks 0 to %d", rank,
                      weft_object_label(&win->object), win->size - 1);
}

int weft_win_get_target(weft_win *win, int rank, weft_target **target)
{
    if ((*target = weft_win_find_target(win, rank)))
        return WEFT_SUCCESS;
    if (!(*target = calloc(1, sizeof **target)))
        return weft_out_of_memory();
    (*target)->rank = rank;
    SLIST_INSERT_HEAD(&win->targets, *target, next);
    weft_table_add(&win->target_table, &(*target)->by_rank, 0, rank);
    return WEFT_SUCCESS;
}
