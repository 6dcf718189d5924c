/* Plans bindings on hwloc's topology of the processors that we may use. */
#include "../base/support.h"
#include "../command/options.h"
#include "binding.h"

#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static hwloc_topology_t machine;

static const hwloc_obj_type_t types[] = {
    [LEVEL_HWTHREAD] = HWLOC_OBJ_PU,     [LEVEL_CORE] = HWLOC_OBJ_CORE,
    [LEVEL_L1CACHE] = HWLOC_OBJ_L1CACHE, [LEVEL_L2CACHE] = HWLOC_OBJ_L2CACHE,
    [LEVEL_L3CACHE] = HWLOC_OBJ_L3CACHE, [LEVEL_NUMA] = HWLOC_OBJ_NUMANODE,
    [LEVEL_PACKAGE] = HWLOC_OBJ_PACKAGE, [LEVEL_NODE] = HWLOC_OBJ_MACHINE,
};

static void keep_level(level kept)
{
    if (kept > LEVEL_NONE)
        hwloc_topology_set_type_filter(machine, types[kept], HWLOC_TYPE_FILTER_KEEP_ALL);
}

static void restrict_to_our_mask(void)
{
    hwloc_bitmap_t ours = hwloc_bitmap_alloc();
    if (hwloc_topology_is_thissystem(machine) &&
        hwloc_get_cpubind(machine, ours, HWLOC_CPUBIND_THREAD) == 0)
        hwloc_topology_restrict(machine, ours, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
    hwloc_bitmap_free(ours);
}

static void add_cores(hwloc_bitmap_t found, hwloc_const_cpuset_t domain, const char *range,
                      const char *what)
{
    bool counts_cores =
        !options.counts_hwthreads && hwloc_get_nbobjs_by_type(machine, HWLOC_OBJ_CORE) > 0;
    hwloc_obj_type_t type = counts_cores ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
    long count = hwloc_get_nbobjs_inside_cpuset_by_type(machine, domain, type), first = 0,
         last = count - 1;
    if (strcmp(range, "*") != 0) {
        char *end;
        first = last = strtol(range, &end, 10);
        if (end > range && *end == '-' && end[1])
            last = strtol(end + 1, &end, 10);
        if (end == range || *end || first < 0 || last < first || last >= count)
            die(STATUS_USAGE, "%s has \"%s\", where %s has the %ss 0 to %ld", what, range,
                our_host(), counts_cores ? "core" : "hardware thread", count - 1);
    }
    for (long index = first; index <= last; index++)
        hwloc_bitmap_or(
            found, found,
            hwloc_get_obj_inside_cpuset_by_type(machine, domain, type, (unsigned)index)->cpuset);
}

/* Reads logical numbers of cores, as in 0-2,5. After PACKAGE: they count within that package, up to
   the next semicolon. The caller frees the set. */
static hwloc_bitmap_t parse_cores(const char *text, const char *what)
{
    hwloc_bitmap_t found = hwloc_bitmap_alloc();
    char *copy = formatted("%s", text), *groups = copy;
    for (char *group; (group = strsep(&groups, ";"));) {
        hwloc_obj_t domain = hwloc_get_root_obj(machine);
        for (char *range, *end; (range = strsep(&group, ","));) {
            unsigned long package = strtoul(range, &end, 10);
            if (end > range && *end == ':') {
                domain = package < MAX_RANKS
                             ? hwloc_get_obj_by_type(machine, HWLOC_OBJ_PACKAGE, (unsigned)package)
                             : NULL;
                range = end + 1;
            }
            if (!domain)
                die(STATUS_USAGE, "%s names package %lu, which %s lacks", what, package,
                    our_host());
            add_cores(found, domain->cpuset, range, what);
        }
    }
    free(copy);
    return found;
}

static void restrict_to_cpu_set(void)
{
    hwloc_bitmap_t allowed = parse_cores(options.cpu_set, "--cpu-set");
    hwloc_topology_restrict(machine, allowed, HWLOC_RESTRICT_FLAG_REMOVE_CPULESS);
    hwloc_bitmap_free(allowed);
}

/* Every launch pays for this, so it reads the least that it can. The plugins, which only find
   devices, would triple the time, and the x86 backend visits every processor. */
static void load(const placement *wanted)
{
    if (machine)
        return;
    bool is_ours = !getenv("HWLOC_PLUGINS_PATH");
    setenv("HWLOC_PLUGINS_PATH", "", false);
    int result = hwloc_topology_init(&machine);
    if (is_ours)
        unsetenv("HWLOC_PLUGINS_PATH");
    if (result != 0)
        die(STATUS_FAILED, "hwloc cannot start: %m; --bind-to none does without it");
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_all_types_filter(machine, HWLOC_TYPE_FILTER_KEEP_NONE);
    keep_level(LEVEL_CORE);
    keep_level(LEVEL_PACKAGE);
    keep_level(wanted->bind_to);
    keep_level(wanted->map_by);
    keep_level(wanted->rank_by);
    if (hwloc_topology_load(machine) != 0)
        die(STATUS_FAILED, "hwloc cannot read this machine: %m; --bind-to none does without it");
    restrict_to_our_mask();
    if (options.cpu_set)
        restrict_to_cpu_set();
}

static int count_of(level counted)
{
    return hwloc_get_nbobjs_by_type(machine, types[counted]);
}

static int require(level needed)
{
    if (count_of(needed) < 1)
        die(STATUS_USAGE, "hwloc finds no %s on this machine to bind to or map by",
            level_name(needed));
    return count_of(needed);
}

static hwloc_const_cpuset_t processors_of(level kind, int index)
{
    return hwloc_get_obj_by_type(machine, types[kind], (unsigned)index)->cpuset;
}

/* Adds every object of a level that has a processor in `touched`. */
static void add_objects(binding *bound, level kind, hwloc_const_cpuset_t touched)
{
    for (int index = 0; index < count_of(kind); index++) {
        hwloc_const_cpuset_t object = processors_of(kind, index);
        if (hwloc_bitmap_intersects(object, touched))
            for (int cpu = hwloc_bitmap_first(object); cpu >= 0;
                 cpu = hwloc_bitmap_next(object, cpu))
                CPU_SET_S((size_t)cpu, sizeof *bound, bound->processors);
    }
}

/* Binds each rank to an equal, contiguous share of the units, which its threads can use. */
static void distribute(binding *bindings, int ranks, level unit)
{
    long units = count_of(unit);
    for (int rank = 0; rank < ranks; rank++)
        for (long index = rank * units / ranks; index < (rank + 1) * units / ranks; index++)
            add_objects(&bindings[rank], unit, processors_of(unit, (int)index));
}

/* A mapped process, which --rank-by numbers by its turn in its object, and then by the object. */
typedef struct mapped {
    int turn, object;
    binding bound;
} mapped;

static int compare_mapped(const void *left, const void *right)
{
    const mapped *one = left, *other = right;
    return one->turn != other->turn ? one->turn - other->turn : one->object - other->object;
}

static void renumber(binding *bindings, int ranks, const hwloc_obj_t *first_units, level rank_by)
{
    mapped *all = allocate((size_t)ranks, sizeof *all);
    int objects = require(rank_by), *turns = allocate((size_t)objects, sizeof *turns);
    for (int rank = 0; rank < ranks; rank++) {
        int object = 0;
        while (object < objects - 1 &&
               !hwloc_bitmap_intersects(processors_of(rank_by, object), first_units[rank]->cpuset))
            object++;
        all[rank] = (mapped){turns[object]++, object, bindings[rank]};
    }
    qsort(all, (size_t)ranks, sizeof *all, compare_mapped);
    for (int rank = 0; rank < ranks; rank++)
        bindings[rank] = all[rank].bound;
    free(turns);
    free(all);
}

/* Assigns ranks round-robin to the objects of --map-by. Each takes the next free units there.
   Returns whether a unit got several ranks. */
static bool map_round_robin(binding *bindings, int ranks, const placement *plan, level unit)
{
    int domains = require(plan->map_by);
    unsigned *taken = allocate((size_t)domains, sizeof *taken);
    hwloc_obj_t *first_units = allocate((size_t)ranks, sizeof(hwloc_obj_t));
    bool overlaps = false;
    for (int rank = 0; rank < ranks; rank++) {
        int index = rank / plan->ranks_each % domains;
        hwloc_const_cpuset_t domain = processors_of(plan->map_by, index);
        int units = hwloc_get_nbobjs_inside_cpuset_by_type(machine, domain, types[unit]);
        if (plan->cores_each > units)
            die(STATUS_USAGE, "--map-by asks for %d %ss for each rank, and a %s here has %d",
                plan->cores_each, level_name(unit), level_name(plan->map_by), units);
        for (int i = 0; i < plan->cores_each; i++) {
            hwloc_obj_t next = hwloc_get_obj_inside_cpuset_by_type(
                machine, domain, types[unit], taken[index]++ % (unsigned)units);
            add_objects(&bindings[rank], plan->bind_to, next->cpuset);
            first_units[rank] = i == 0 ? next : first_units[rank];
        }
        overlaps |= taken[index] > (unsigned)units;
    }
    if (plan->rank_by > LEVEL_NONE && plan->rank_by != LEVEL_NODE)
        renumber(bindings, ranks, first_units, plan->rank_by);
    free(first_units);
    free(taken);
    return overlaps;
}

static level choose_unit(const placement *wanted, long needed)
{
    if (wanted->bind_to == LEVEL_HWTHREAD || wanted->map_by == LEVEL_HWTHREAD ||
        count_of(LEVEL_CORE) < 1 || (options.counts_hwthreads && wanted->cores_each))
        return LEVEL_HWTHREAD;
    bool only_threads_suffice = needed > count_of(LEVEL_CORE) && needed <= count_of(LEVEL_HWTHREAD);
    return only_threads_suffice && wanted->bind_to == LEVEL_UNSET ? LEVEL_HWTHREAD : LEVEL_CORE;
}

static placement with_defaults(placement plan, level unit)
{
    if (plan.bind_to == LEVEL_UNSET)
        plan.bind_to = plan.cores_each || plan.map_by <= LEVEL_CORE ? unit : plan.map_by;
    if (plan.map_by == LEVEL_UNSET && !plan.cores_each && plan.bind_to > unit)
        plan.map_by = plan.bind_to;
    else if (plan.map_by <= unit && !plan.ranks_each)
        plan.map_by = LEVEL_NODE;
    plan.ranks_each = plan.ranks_each ? plan.ranks_each : 1;
    plan.cores_each = plan.cores_each ? plan.cores_each : 1;
    require(plan.bind_to);
    return plan;
}

static binding *plan_within_topology(const placement *wanted, int ranks)
{
    bool is_asked_for = wanted->bind_to != LEVEL_UNSET || wanted->cores_each;
    bool is_mapped = wanted->map_by != LEVEL_UNSET && wanted->map_by != LEVEL_NODE;
    bool is_ranked = wanted->rank_by > LEVEL_CORE && wanted->rank_by != LEVEL_NODE;
    bool is_default = !is_asked_for && !is_mapped && !is_ranked;
    if (wanted->bind_to == LEVEL_NONE || (is_default && ranks == 1))
        return NULL;
    if (is_default && ranks > binding_processor_count() && !getenv("HWLOC_SYNTHETIC"))
        return NULL;
    load(wanted);
    level unit = choose_unit(wanted, (long)ranks * (wanted->cores_each ? wanted->cores_each : 1));
    binding *bindings =
        is_asked_for || ranks <= count_of(unit) ? allocate((size_t)ranks, sizeof *bindings) : NULL;
    if (bindings && is_default) {
        distribute(bindings, ranks, unit);
    } else if (bindings) {
        placement plan = with_defaults(*wanted, unit);
        if (map_round_robin(bindings, ranks, &plan, unit) && wanted->cores_each &&
            !wanted->is_silent)
            fprintf(stderr,
                    "mpiexec: warning: %d ranks with PE=%d overlap on the %d %ss of %s, so their "
                    "threads compete\n",
                    ranks, wanted->cores_each, count_of(unit), level_name(unit), our_host());
    }
    return bindings;
}

/* Ranks that are otherwise unbound still stay within --cpu-set. */
binding *binding_plan(const placement *wanted, int ranks)
{
    binding *bindings = plan_within_topology(wanted, ranks);
    if (bindings || !options.cpu_set)
        return bindings;
    load(wanted);
    bindings = allocate((size_t)ranks, sizeof *bindings);
    for (int rank = 0; rank < ranks; rank++)
        add_objects(&bindings[rank], LEVEL_HWTHREAD, processors_of(LEVEL_NODE, 0));
    return bindings;
}

binding *binding_plan_slots(int first, int ranks)
{
    load(&(placement){0});
    binding *bindings = allocate((size_t)ranks, sizeof *bindings);
    for (int i = 0; i < ranks; i++) {
        const char *slots = options.rank_slots.items[first + i];
        char *what = formatted("the slot list of rank %d", first + i);
        hwloc_bitmap_t cores = parse_cores(*slots ? slots : "*", what);
        add_objects(&bindings[i], LEVEL_HWTHREAD, cores);
        hwloc_bitmap_free(cores);
        free(what);
    }
    return bindings;
}

int binding_count_objects(const placement *wanted, level counted)
{
    if (counted == LEVEL_NODE)
        return 1;
    load(wanted);
    return require(counted);
}
