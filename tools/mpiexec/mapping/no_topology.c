/* Stands in for topology.c where Weft is built without hwloc: ranks stay unbound. */
#include "../base/support.h"
#include "binding.h"

_Noreturn static void refuse(void)
{
    die(STATUS_USAGE, "this mpiexec was built without hwloc, and cannot bind or map ranks");
}

binding *binding_plan(const placement *wanted, int ranks)
{
    (void)ranks;
    if (wanted->bind_to > LEVEL_NONE || wanted->cores_each)
        refuse();
    return NULL;
}

int binding_count_ranks(const placement *wanted)
{
    if (wanted->map_by != LEVEL_NODE)
        refuse();
    return wanted->ranks_each;
}
