/* Replaces topology.c where Weft is built without hwloc: ranks stay unbound. */
#include "../base/support.h"
#include "../command/options.h"
#include "binding.h"

_Noreturn static void refuse(void)
{
    die(STATUS_USAGE, "this mpiexec was built without hwloc, and cannot bind or map ranks");
}

binding *binding_plan(const placement *wanted, int ranks)
{
    (void)ranks;
    if (wanted->bind_to > LEVEL_NONE || wanted->cores_each || options.cpu_set)
        refuse();
    return NULL;
}

binding *binding_plan_slots(int first, int ranks)
{
    for (int rank = first; rank < first + ranks; rank++)
        if (*options.rank_slots.items[rank])
            refuse();
    return NULL;
}

int binding_count_objects(const placement *wanted, level counted)
{
    (void)wanted;
    if (counted != LEVEL_NODE)
        refuse();
    return 1;
}
