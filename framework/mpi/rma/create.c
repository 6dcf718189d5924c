/* The windows that a program makes, with their attributes and hints. */
#include <weft/collectives.h>

#include "mpi/comm/attribute.h"
#include "mpi/errors/raise.h"
#include "mpi/init/session.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/hints.h"

static int preset_attributes(weft_win *win)
{
    const weft_win_part *ours = &win->parts[win->comm->rank];
    weft_object *object = &win->object;
    WEFT_TRY(
        weft_attribute_preset(object, WEFT_WIN_BASE, (intptr_t)ours->base, WEFT_ATTRIBUTE_POINTER));
    WEFT_TRY(weft_attribute_preset(object, WEFT_WIN_SIZE, ours->bytes, WEFT_ATTRIBUTE_ADDRESS));
    WEFT_TRY(weft_attribute_preset(object, WEFT_WIN_DISP_UNIT,
                                   ours->unit <= INT32_MAX ? ours->unit : WEFT_UNDEFINED,
                                   WEFT_ATTRIBUTE_INT));
    WEFT_TRY(
        weft_attribute_preset(object, WEFT_WIN_CREATE_FLAVOR, win->flavor, WEFT_ATTRIBUTE_INT));
    return weft_attribute_preset(object, WEFT_WIN_MODEL, WEFT_WIN_UNIFIED, WEFT_ATTRIBUTE_INT);
}

static int furnish(weft_win *win, const weft_win_plan *plan, const weft_info *info, weft_comm *comm)
{
    WEFT_TRY(weft_object_set_session(&win->object, weft_session_of(&comm->object)));
    WEFT_TRY(preset_attributes(win));
    return weft_win_take_hints(win, plan, info);
}

static int make(weft_win_plan plan, const weft_info *info, weft_comm *comm, void **base,
                weft_win **made)
{
    if (base)
        plan.alignment = weft_alignment_hint(info);
    if (plan.flavor == WEFT_WIN_FLAVOR_SHARED)
        weft_info_flag(info, "alloc_shared_noncontig", &plan.spaced);
    weft_win *win;
    WEFT_TRY(weft_win_new(&plan, comm, &win));
    int result = weft_agree(furnish(win, &plan, info, comm), comm);
    if (result != WEFT_SUCCESS) {
        weft_osc_free(win);
        return result;
    }
    if (base)
        *base = win->parts[comm->rank].mapped;
    *made = win;
    return WEFT_SUCCESS;
}

int weft_win_create(void *base, int64_t bytes, int64_t unit, weft_info *info, weft_comm *comm,
                    weft_win **win)
{
    weft_win_plan plan = {
        .flavor = WEFT_WIN_FLAVOR_CREATE, .base = base, .bytes = bytes, .unit = unit};
    return make(plan, info, comm, NULL, win);
}

int weft_win_allocate(int64_t bytes, int64_t unit, weft_info *info, weft_comm *comm, void **base,
                      weft_win **win)
{
    weft_win_plan plan = {.flavor = WEFT_WIN_FLAVOR_ALLOCATE, .bytes = bytes, .unit = unit};
    return make(plan, info, comm, base, win);
}

int weft_win_allocate_shared(int64_t bytes, int64_t unit, weft_info *info, weft_comm *comm,
                             void **base, weft_win **win)
{
    weft_win_plan plan = {.flavor = WEFT_WIN_FLAVOR_SHARED, .bytes = bytes, .unit = unit};
    return make(plan, info, comm, base, win);
}

int weft_win_create_dynamic(weft_info *info, weft_comm *comm, weft_win **win)
{
    return make((weft_win_plan){.flavor = WEFT_WIN_FLAVOR_DYNAMIC, .unit = 1}, info, comm, NULL,
                win);
}

int weft_win_free(weft_win **win)
{
    weft_object *object = &(*win)->object;
    WEFT_TRY(weft_win_check_idle(*win));
    WEFT_TRY(weft_attributes_clear(object));
    int result = weft_win_close(*win);
    if (result != WEFT_SUCCESS)
        weft_blame(object);
    weft_object_retract(object);
    weft_release(object);
    *win = NULL;
    return result;
}

int weft_win_get_group(weft_win *win, weft_group **group)
{
    *group = win->comm->group;
    weft_retain(&(*group)->object);
    return WEFT_SUCCESS;
}
