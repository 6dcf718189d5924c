/* The windows that a program makes, with their attributes and hints. */
#include "mpi/comm/attribute.h"
#include "mpi/errors/raise.h"
#include "mpi/init/session.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/hints.h"

static int preset_attributes(weft_win *win)
{
    const weft_win_part *ours = &win->own_part;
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

static int init_metadata(weft_win *win, const weft_win_args *args, const weft_info *info,
                         weft_comm *comm)
{
    WEFT_TRY(weft_object_set_session(&win->object, weft_session_of(&comm->object)));
    WEFT_TRY(preset_attributes(win));
    return weft_win_init_hints(win, args, info);
}

static int make(weft_win_args args, const weft_info *info, weft_comm *comm, void **base,
                weft_win **made)
{
    if (base)
        args.alignment = weft_alignment_hint(info);
    if (args.flavor == WEFT_WIN_FLAVOR_SHARED)
        weft_info_flag(info, "alloc_shared_noncontig", &args.noncontiguous);
    weft_info_number(info, "mpi_accumulate_granularity", &args.accumulate_granularity);
    weft_win *win;
    WEFT_TRY(weft_win_new(&args, comm, &win));
    int result = weft_agree(init_metadata(win, &args, info, comm), comm);
    if (result != WEFT_SUCCESS) {
        weft_osc_free(win);
        return result;
    }
    if (base)
        *base = win->own_part.mapped;
    *made = win;
    return WEFT_SUCCESS;
}

int weft_win_create(void *base, int64_t bytes, int64_t unit, weft_info *info, weft_comm *comm,
                    weft_win **win)
{
    weft_win_args args = {
        .flavor = WEFT_WIN_FLAVOR_CREATE, .base = base, .bytes = bytes, .unit = unit};
    return make(args, info, comm, NULL, win);
}

int weft_win_allocate(int64_t bytes, int64_t unit, weft_info *info, weft_comm *comm, void **base,
                      weft_win **win)
{
    weft_win_args args = {.flavor = WEFT_WIN_FLAVOR_ALLOCATE, .bytes = bytes, .unit = unit};
    return make(args, info, comm, base, win);
}

int weft_win_allocate_shared(int64_t bytes, int64_t unit, weft_info *info, weft_comm *comm,
                             void **base, weft_win **win)
{
    weft_win_args args = {.flavor = WEFT_WIN_FLAVOR_SHARED, .bytes = bytes, .unit = unit};
    return make(args, info, comm, base, win);
}

int weft_win_create_dynamic(weft_info *info, weft_comm *comm, weft_win **win)
{
    return make((weft_win_args){.flavor = WEFT_WIN_FLAVOR_DYNAMIC, .unit = 1}, info, comm, NULL,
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
