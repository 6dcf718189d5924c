/* The choice of a window's component. */
#include <stdlib.h>

#include "coll/agree.h"
#include "osc/window.h"

WEFT_FRAMEWORK(osc, "One-sided communication")

static const char *subject_of(const weft_win *win)
{
    switch (win->flavor) {
    case WEFT_WIN_FLAVOR_CREATE:
        return "a window of MPI_Win_create";
    case WEFT_WIN_FLAVOR_ALLOCATE:
        return "a window of MPI_Win_allocate";
    case WEFT_WIN_FLAVOR_SHARED:
        return "a window of MPI_Win_allocate_shared";
    default:
        return "a window of MPI_Win_create_dynamic";
    }
}

static int open_one(weft_win *win, const weft_candidate *candidate, weft_osc **opened)
{
    const weft_osc_ops *ops = candidate->ops;
    if (!ops->parts_are_optional)
        WEFT_TRY(weft_win_gather_parts(win));
    weft_osc *osc = malloc(sizeof *osc);
    int result = weft_agree(osc ? WEFT_SUCCESS : weft_out_of_memory(), win->comm);
    if (result == WEFT_SUCCESS && osc) {
        *osc = (weft_osc){.ops = ops,
                          .parts = win->parts,
                          .comm = win->comm,
                          .flavor = win->flavor,
                          .on_one_node = win->on_one_node,
                          .win = win,
                          .candidate = candidate,
                          .own_part = &win->own_part,
                          .accumulate_granularity = win->accumulate_granularity};
        int ours = osc->ops->open(osc);
        result = weft_agree(ours, win->comm);
        if (result == WEFT_SUCCESS) {
            *opened = osc;
            return WEFT_SUCCESS;
        }
        if (ours == WEFT_SUCCESS)
            osc->ops->close(osc);
    }
    free(osc);
    return result;
}

static int open_best(weft_win *win, const weft_candidate *candidate, weft_osc **opened)
{
    for (; candidate; candidate = candidate->next) {
        int result = open_one(win, candidate, opened);
        if (result == WEFT_SUCCESS) {
            weft_candidate_chosen(candidate);
            weft_candidate_carries(candidate);
        }
        if (result != WEFT_DECLINED)
            return result;
        weft_candidate_declined(candidate);
    }
    return weft_decline("no osc of a lower priority can serve the window");
}

int weft_osc_select(weft_win *win)
{
    const weft_candidate *ranked;
    WEFT_TRY(weft_framework_open_collective(&weft_osc_framework, weft_agree_and_compare, win->comm,
                                            &ranked));
    int result = open_best(win, ranked, &win->osc);
    if (result == WEFT_DECLINED)
        return weft_framework_none(&weft_osc_framework, subject_of(win));
    WEFT_TRY(result);
    weft_framework_explain(&weft_osc_framework, subject_of(win));
    return WEFT_SUCCESS;
}

int weft_osc_open_next(weft_osc *osc, weft_osc **next)
{
    const weft_candidate *below;
    WEFT_TRY(weft_agree(weft_candidates_below(osc->candidate, &below), osc->comm));
    return open_best(osc->win, below, next);
}

void weft_osc_close(weft_osc *next)
{
    next->ops->close(next);
    free(next);
}

const char *weft_win_component_name(const weft_win *win)
{
    return win->osc->candidate->component->name;
}

void weft_osc_report(const weft_osc *osc, weft_report *report, int actor, const char *what,
                     int rank)
{
    weft_report_add(report, actor < 0 ? -1 : weft_group_proc(osc->comm->group, actor),
                    "%s rank %d of %s", what, rank, weft_object_label(&osc->win->object));
}
