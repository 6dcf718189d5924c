/* Reads --bind-to, --map-by and --rank-by, and applies and reports the bindings that topology.c
 * plans. */
#include "binding.h"

#include "../command/options.h"
#include "util/words.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *const level_names[] = {"none",    "hwthread", "core",    "l1cache", "l2cache",
                                          "l3cache", "numa",     "package", "node"};

const char *level_name(level named)
{
    return level_names[named];
}

static level parse_level(const char *word, const char *option, const char *others)
{
    if (word && strcasecmp(word, "socket") == 0)
        return LEVEL_PACKAGE;
    for (size_t i = 0; word && i < COUNT_OF(level_names); i++)
        if (strcasecmp(word, level_names[i]) == 0)
            return (level)i;
    die(STATUS_USAGE,
        "%s has no level \"%s\". It takes %s, hwthread, core, l1cache, l2cache, l3cache, numa, "
        "package or socket",
        option, word ? word : "", others);
}

/* Open MPI's ways to allow what we always allow. */
static void skip_modifier(const char *word, const char *option)
{
    if (weft_word_find("oversubscribe,overload-allowed,if-supported,span", word) < 0)
        die(STATUS_USAGE, "%s has no modifier \"%s\"", option, word);
}

static void parse_bind_to(char *rest, placement *wanted)
{
    wanted->bind_to = parse_level(strsep(&rest, ":"), "--bind-to", "none");
    while (rest)
        skip_modifier(strsep(&rest, ":,"), "--bind-to");
}

static void parse_map_by(char *rest, placement *wanted)
{
    const char *word = strncasecmp(rest, "pe-list=", 8) == 0 ? "" : strsep(&rest, ":");
    bool needs_file = strcasecmp(word, "rankfile") == 0;
    if (strcasecmp(word, "ppr") == 0) {
        wanted->ranks_each = parse_count(rest ? strsep(&rest, ":") : "", "the N of --map-by ppr:N");
        word = strsep(&rest, ":");
    }
    if (wanted->ranks_each || !word || (*word && strcasecmp(word, "slot") != 0 && !needs_file))
        wanted->map_by = parse_level(word, "--map-by", "slot, node, ppr:N:LEVEL");
    if (wanted->map_by == LEVEL_NONE)
        wanted->map_by = LEVEL_UNSET;
    while (rest) {
        word = strsep(&rest, strncasecmp(rest, "pe-list=", 8) == 0 ? ":" : ":,");
        if (strncasecmp(word, "pe=", 3) == 0)
            wanted->cores_each = parse_count(word + 3, "the PE of --map-by");
        else if (strncasecmp(word, "pe-list=", 8) == 0)
            options.cpu_set = formatted("%s", word + 8);
        else if (strncasecmp(word, "file=", 5) == 0)
            options.rank_file = formatted("%s", word + 5);
        else if (strcasecmp(word, "hwtcpus") == 0)
            options.counts_hwthreads = true;
        else
            skip_modifier(word, "--map-by");
    }
    if (needs_file && !options.rank_file)
        die(STATUS_USAGE, "--map-by rankfile needs a file, as in --map-by rankfile:file=ranks");
}

/* Open MPI 5 has fill and span, which refer to the level of --map-by. */
static void parse_rank_by(char *rest, placement *wanted)
{
    for (const char *word; (word = strsep(&rest, ":,"));) {
        if (strcasecmp(word, "span") == 0)
            wanted->ranks_span_hosts = true;
        else if (strcasecmp(word, "fill") == 0)
            wanted->rank_by = LEVEL_HWTHREAD;
        else if (strcasecmp(word, "slot") == 0)
            wanted->rank_by = LEVEL_NONE;
        else
            wanted->rank_by = parse_level(word, "--rank-by", "slot, node, fill, span");
    }
    if (wanted->ranks_span_hosts && wanted->rank_by == LEVEL_UNSET)
        wanted->rank_by = wanted->map_by == LEVEL_UNSET ? LEVEL_CORE : wanted->map_by;
}

static void parse_copy(const char *text, void (*parse)(char *, placement *), placement *wanted)
{
    if (text) {
        char *copy = formatted("%s", text);
        parse(copy, wanted);
        free(copy);
    }
}

placement binding_parse(void)
{
    placement wanted = {.bind_to = LEVEL_UNSET, .map_by = LEVEL_UNSET, .rank_by = LEVEL_UNSET};
    parse_copy(options.bind_to, parse_bind_to, &wanted);
    parse_copy(options.map_by, parse_map_by, &wanted);
    parse_copy(options.rank_by, parse_rank_by, &wanted);
    return wanted;
}

int binding_processor_count(void)
{
    binding ours;
    if (sched_getaffinity(0, sizeof ours, ours.processors) != 0)
        return 1;
    return CPU_COUNT_S(sizeof ours, ours.processors);
}

/* The kernel refuses an empty set, and processors that were taken from us since the plan. The rank
   then keeps our mask. */
void binding_apply(const binding *bound)
{
    sched_setaffinity(0, sizeof *bound, bound->processors);
}

static void print_ranges(const binding *bound)
{
    const char *separator = "";
    for (size_t first = 0; first < 8 * sizeof *bound; first++) {
        size_t end = first;
        while (CPU_ISSET_S(end, sizeof *bound, bound->processors))
            end++;
        if (end == first)
            continue;
        fprintf(stderr, "%s%zu", separator, first);
        if (end > first + 1)
            fprintf(stderr, "-%zu", end - 1);
        separator = ",";
        first = end;
    }
}

void binding_report(int rank, const binding *bound)
{
    setvbuf(stderr, NULL, _IOLBF, 0); /* other hosts report at the same time */
    fprintf(stderr, "mpiexec: rank %d is %s", rank, bound ? "bound to " : "not bound");
    if (bound)
        print_ranges(bound);
    fputc('\n', stderr);
}
