/* Which processors each rank runs on. */
#ifndef WEFT_MPIEXEC_BINDING_H
#define WEFT_MPIEXEC_BINDING_H

#include <sched.h>
#include <stdbool.h>

/* Large enough for the 8,192 processors that Linux can be built for. An empty set binds nothing. */
typedef struct binding {
    cpu_set_t processors[8];
} binding;

typedef enum level {
    LEVEL_UNSET = -1,
    LEVEL_NONE,
    LEVEL_HWTHREAD,
    LEVEL_CORE,
    LEVEL_L1CACHE,
    LEVEL_L2CACHE,
    LEVEL_L3CACHE,
    LEVEL_NUMA,
    LEVEL_PACKAGE,
    LEVEL_NODE,
} level;

/* What --bind-to, --map-by and --rank-by say. */
typedef struct placement {
    level bind_to, map_by, rank_by;
    bool ranks_span_hosts; /* --rank-by goes round the objects of all hosts */
    bool is_silent;        /* another process gives the warnings */
    int ranks_each;        /* of the objects that are mapped by, or 0 to map ranks round-robin */
    int cores_each;        /* of the ranks, or 0 */
} placement;

/* Exits after a mistake. */
placement binding_parse(void);
const char *level_name(level named);

/* Of our own affinity mask. */
int binding_processor_count(void);

/* An entry for each rank, in memory from malloc, or NULL where ranks stay unbound. */
binding *binding_plan(const placement *wanted, int ranks);

/* The same for the ranks from `first` on, by their lines in the rank file. */
binding *binding_plan_slots(int first, int ranks);

/* The objects of a level on this host. */
int binding_count_objects(const placement *wanted, level counted);

void binding_apply(const binding *bound);

/* `bound` is NULL for an unbound rank. */
void binding_report(int rank, const binding *bound);

#endif
