/* Assigns the ranks to the hosts. */
#include "layout.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <weft/util.h>

bool layout_is_local(layout places)
{
    for (size_t i = 0; i < places.count; i++)
        if (!host_is_ours(places.runs[i].host))
            return false;
    return true;
}

int layout_count_nodes(layout places)
{
    int count = 0;
    for (const run *each = places.runs; each < places.runs + places.count; each++)
        count = (int)weft_max(count, each->node + 1);
    return count;
}

void layout_free(layout places)
{
    free(places.runs);
    hosts_free(places.universe);
}

/* Fills the slots, and spreads any ranks that remain evenly. */
static void distribute(host_list *all, int ranks, bool round_robin)
{
    for (int done = -1; ranks > 0 && done != 0;) {
        done = 0;
        for (host *each = all->hosts; each < all->hosts + all->count && ranks > 0; each++) {
            int taken = (int)weft_min(each->slots - each->ranks, round_robin ? 1 : ranks);
            each->ranks += taken;
            done += taken;
            ranks -= taken;
        }
    }
    for (size_t i = 0; i < all->count; i++)
        all->hosts[i].ranks += (int)(((size_t)ranks + all->count - 1 - i) / all->count);
}

/* Several programs may name one host, and each may use its slots. */
static host *join_universe(layout *whole, const host *listed)
{
    host *known = hosts_add(&whole->universe, listed->name, 0, "mpiexec");
    return hosts_add(&whole->universe, listed->name, (int)weft_max(listed->slots - known->slots, 0),
                     "mpiexec");
}

/* `where` is in the universe. */
static void add_run(layout *whole, host *where, int ranks)
{
    if (ranks == 0)
        return;
    if (where->node < 0)
        where->node = layout_count_nodes(*whole);
    where->ranks += ranks;
    run *last = whole->count ? &whole->runs[whole->count - 1] : NULL;
    if (last && last->node == where->node) {
        last->ranks += ranks;
    } else {
        whole->runs = resize(whole->runs, whole->count + 1, sizeof *whole->runs);
        whole->runs[whole->count++] = (run){where->name, where->node, ranks};
    }
}

static bool repeats_after(layout whole, size_t period)
{
    for (size_t i = period; i < whole.count; i++)
        if (whole.runs[i].node != whole.runs[i - period].node ||
            whole.runs[i].ranks != whole.runs[i - period].ranks)
            return false;
    return true;
}

/* How many consecutive ranks a host gets before the next host's turn. */
static int ranks_per_turn(const placement *wanted, bool maps_round_robin)
{
    if (wanted->rank_by == LEVEL_UNSET)
        return maps_round_robin ? 1 : MAX_RANKS;
    if (wanted->rank_by == LEVEL_NODE || (wanted->ranks_span_hosts && wanted->rank_by > LEVEL_NONE))
        return binding_count_objects(wanted, wanted->rank_by);
    return MAX_RANKS;
}

static void add_runs(layout *whole, host_list *all, int ranks, const placement *wanted)
{
    bool round_robin = wanted->map_by == LEVEL_NODE && !wanted->ranks_each;
    int per_turn = ranks_per_turn(wanted, round_robin);
    size_t *in_universe = allocate(all->count, sizeof *in_universe);
    for (size_t i = 0; i < all->count; i++) {
        const host *joined = join_universe(whole, &all->hosts[i]);
        in_universe[i] = (size_t)(joined - whole->universe.hosts);
    }
    distribute(all, ranks, round_robin);
    while (ranks > 0)
        for (size_t i = 0; i < all->count; i++) {
            int taken = (int)weft_min(all->hosts[i].ranks, per_turn);
            add_run(whole, &whole->universe.hosts[in_universe[i]], taken);
            all->hosts[i].ranks -= taken;
            ranks -= taken;
        }
    free(in_universe);
}

/* -ppn and ppr replace each host's slots. */
static host_list list_hosts(const program *owner, const placement *wanted, bool *is_default)
{
    host_list all = hosts_of_program(owner);
    *is_default &= all.count == 0;
    if (all.count == 0)
        hosts_add(&all, "localhost", 1, "mpiexec");
    int slots = wanted->ranks_each
                    ? count_within_limit((long)wanted->ranks_each *
                                         binding_count_objects(wanted, wanted->map_by))
                    : options.ranks_per_node;
    for (host *each = all.hosts; each < all.hosts + all.count; each++) {
        if (options.display_allocation)
            fprintf(stderr, "mpiexec: %s has %d slot%s\n", each->name, each->slots,
                    each->slots == 1 ? "" : "s");
        all.slots += slots ? slots - each->slots : 0;
        each->slots = slots ? slots : each->slots;
    }
    return all;
}

/* A lone program without -n fills the slots. Returns the ranks of the programs before `end`. */
static int count_ranks(program *first, const program *end, long slots)
{
    long ranks = 0;
    for (program *each = first; each != end; each = each->next) {
        if (each->ranks == 0)
            each->ranks = first->next != end ? 1 : count_within_limit(slots);
        ranks += each->ranks;
    }
    return count_within_limit(ranks);
}

static void follow_rank_file(layout *whole, const placement *wanted)
{
    host_list listed = list_hosts(options.programs, wanted, &whole->has_no_host_list);
    strings names = rank_file_read(options.rank_file, listed);
    size_t size = (size_t)count_ranks(options.programs, NULL, (long)names.count);
    for (size_t i = 0; i < listed.count && !whole->has_no_host_list; i++)
        join_universe(whole, &listed.hosts[i]);
    for (size_t rank = 0; rank < size; rank++) {
        if (rank >= names.count || !names.items[rank])
            die(STATUS_USAGE, "%s has no line for rank %zu", options.rank_file, rank);
        add_run(whole, hosts_add(&whole->universe, names.items[rank], 0, options.rank_file), 1);
    }
    for (size_t rank = 0; rank < names.count; rank++)
        free(names.items[rank]);
    free(names.items);
    hosts_free(listed);
}

/* A program that names no hosts shares those of the one before it. */
static void fill_slots(layout *whole, const placement *wanted)
{
    for (program *first = options.programs, *next; first; first = next) {
        host_list all = list_hosts(first, wanted, &whole->has_no_host_list);
        next = first->next;
        while (next && next->hosts.count + next->host_files.count == 0)
            next = next->next;
        add_runs(whole, &all, count_ranks(first, next, all.slots), wanted);
        hosts_free(all);
    }
}

layout layout_make(const placement *wanted)
{
    layout whole = {.has_no_host_list = true};
    if (options.rank_file)
        follow_rank_file(&whole, wanted);
    else
        fill_slots(&whole, wanted);
    size_t period = 1;
    while (!repeats_after(whole, period))
        period++;
    whole.count = period;
    return whole;
}
