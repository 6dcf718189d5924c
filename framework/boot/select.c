/* Chooses the component that speaks to this process's launcher. */
#include "boot/boot.h"
#include "mca/loader.h"
#include "proc/runtime.h"

WEFT_FRAMEWORK(boot, "How a process learns of its job from the launcher")

static int ask(const weft_candidate *candidate, void *context)
{
    const weft_boot_ops *ops = candidate->ops;
    weft_boot_place *place = context;
    *place = (weft_boot_place){.appnum = -1, .universe_size = -1};
    WEFT_TRY(ops->open(place));
    /* The choice is explained by rank 0, so the rank has to be known before this returns. */
    return weft_runtime_start(ops, place);
}

int weft_boot_start(void)
{
    static const weft_candidate *chosen;
    weft_boot_place place;
    return chosen ? WEFT_SUCCESS
                  : weft_framework_select(&weft_boot_framework, NULL, ask, &place, &chosen);
}
