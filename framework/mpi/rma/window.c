/* The life of a window. */
#include "mpi/rma/window.h"

#include <stdlib.h>
#include <weft/collectives.h>

#include "mpi/comm/construct.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/hints.h"
#include "util/pool.h"

static weft_pool windows = {.kind = WEFT_KIND_WIN, .object_bytes = sizeof(weft_win)};

/* The object itself may live on, for the sake of a request. */
static void dismantle(weft_win *win)
{
    if (win->osc)
        weft_osc_close(win->osc);
    weft_segment_detach(&win->segment);
    free(win->private_memory);
    free(win->attached.regions);
    free(win->attached_empty.regions);
    free(win->parts);
    free(win->holds);
    if (win->comm)
        weft_release(&win->comm->object);
}

static int prepare(const weft_win_plan *plan, int size, weft_win **made)
{
    if (plan->bytes < 0)
        return weft_error(WEFT_ERR_SIZE, "size is %lld, which is negative", (long long)plan->bytes);
    if (plan->unit <= 0)
        return weft_error(WEFT_ERR_DISP, "disp_unit is %lld, but must be positive",
                          (long long)plan->unit);
    if (plan->flavor == WEFT_WIN_FLAVOR_CREATE && plan->bytes && !plan->base)
        return weft_error(WEFT_ERR_BASE, "base is NULL, but size is %lld", (long long)plan->bytes);
    WEFT_TRY(weft_check_alignment(plan->alignment));
    weft_win *win = *made = weft_object_new(&windows);
    if (!win)
        return WEFT_ERR_NO_MEM;
    win->size = size;
    win->flavor = plan->flavor;
    win->parts = calloc((size_t)size, sizeof *win->parts);
    win->holds = calloc((size_t)size, sizeof *win->holds);
    return win->parts && win->holds ? WEFT_SUCCESS : weft_out_of_memory();
}

static int set_up(const weft_win_plan *plan, weft_comm *comm, weft_win **win)
{
    weft_comm *clone;
    WEFT_TRY(weft_comm_clone_private(prepare(plan, comm->size, win), comm, "the window", &clone));
    (*win)->comm = clone;
    WEFT_TRY(weft_win_lay_out(*win, plan));
    return weft_osc_select(*win);
}

int weft_win_new(const weft_win_plan *plan, weft_comm *comm, weft_win **win)
{
    if (comm->local)
        return weft_error(WEFT_ERR_COMM, "%s is an intercommunicator, which can have no window",
                          weft_object_label(&comm->object));
    weft_win *made = NULL;
    int result = set_up(plan, comm, &made);
    if (result == WEFT_SUCCESS) {
        *win = made;
    } else if (made) {
        dismantle(made);
        weft_release(&made->object);
    }
    return result;
}

int weft_osc_allocate(int64_t bytes, weft_comm *comm, void **base, weft_win **win)
{
    weft_win_plan plan = {.flavor = WEFT_WIN_FLAVOR_ALLOCATE, .bytes = bytes, .unit = 1};
    WEFT_TRY(weft_win_new(&plan, comm, win));
    *base = (*win)->parts[comm->rank].mapped;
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
    dismantle(win);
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

void weft_osc_report(const weft_osc *osc, weft_report *report, int actor, const char *what,
                     int rank)
{
    weft_report_add(report, actor < 0 ? -1 : weft_group_proc(osc->comm->group, actor),
                    "%s rank %d of %s", what, rank, weft_object_label(&osc->win->object));
}
