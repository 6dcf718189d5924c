/* Reads lists and files of hosts, and assigns the ranks to them. */
#include "hosts.h"

#include "../base/text_file.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct host {
    char *name;
    int slots, ranks;
    int node; /* -1 until it has a run */
} host;

typedef struct pool {
    host *hosts;
    size_t count;
    long slots;
} pool;

bool host_is_ours(const char *name)
{
    size_t length = strlen(name), short_length = strcspn(our_host(), ".");
    return strcasecmp(name, "localhost") == 0 || strcmp(name, "127.0.0.1") == 0 ||
           strcasecmp(name, our_host()) == 0 ||
           (length == short_length && strncasecmp(name, our_host(), length) == 0);
}

bool layout_is_local(layout places)
{
    for (size_t i = 0; i < places.count; i++)
        if (!host_is_ours(places.runs[i].host))
            return false;
    return true;
}

void layout_free(layout places)
{
    for (size_t i = 0; i < places.count; i++)
        free(places.runs[i].host);
    free(places.runs);
}

/* Launchers put a host's name into a command for ssh, so it must hold nothing else. */
static void check_name(const char *name, const char *place)
{
    const char *end = name;
    while (isalnum((unsigned char)*end) || (end > name && *end && strchr(".-_@", *end)))
        end++;
    if (end == name || *end || end - name > 255)
        die(STATUS_USAGE, "%s: \"%.80s\" is not the name of a host", place, name);
}

/* A host that is named again gets more slots. */
static void add_host(pool *all, const char *name, int slots)
{
    size_t index = 0;
    while (index < all->count && strcasecmp(all->hosts[index].name, name) != 0)
        index++;
    if (index == all->count) {
        all->hosts = resize(all->hosts, ++all->count, sizeof *all->hosts);
        all->hosts[index] = (host){.name = formatted("%s", name), .node = -1};
    }
    all->slots += slots ? slots : 1;
    if (all->slots > MAX_RANKS)
        die(STATUS_USAGE, "the hosts have more than %d slots", MAX_RANKS);
    all->hosts[index].slots += slots ? slots : 1;
}

static int parse_slots(const char *text, const char *place)
{
    char *what = formatted("%s: the number of slots", place);
    int slots = parse_count(text, what);
    free(what);
    return slots;
}

/* HOST or HOST:N, then any of slots=N, cpu=N and max_slots=N. */
static void add_entry(pool *all, char *text, const char *place)
{
    static const char separators[] = " \t=\"'";
    char *rest, *colon = strchr(text, ':');
    if (colon)
        *colon = ' ';
    char *name = strtok_r(text, separators, &rest);
    if (!name)
        return;
    check_name(name, place);
    const char *number = colon ? strtok_r(NULL, separators, &rest) : NULL;
    int slots = colon ? parse_slots(number ? number : "", place) : 0;
    for (char *key; (key = strtok_r(NULL, separators, &rest));) {
        number = strtok_r(NULL, separators, &rest);
        if (number && (strcasecmp(key, "slots") == 0 || strcasecmp(key, "cpu") == 0))
            slots = parse_slots(number, place);
        else if (!number ||
                 (strcasecmp(key, "max_slots") != 0 && strcasecmp(key, "max-slots") != 0))
            die(STATUS_USAGE, "%s: \"%.80s\" follows the host %s, where only slots=N may", place,
                key, name);
    }
    add_host(all, name, slots);
}

static void add_line(char *line, const char *place, void *all)
{
    line[strcspn(line, "#")] = '\0';
    while (line)
        add_entry(all, strsep(&line, ","), place);
}

/* Inside a step of several tasks, each task's mpiexec keeps to its own host. */
static bool has_allocation(void)
{
    const char *nodes = getenv("SLURM_JOB_NUM_NODES"), *tasks = getenv("SLURM_STEP_NUM_TASKS");
    return nodes && strtol(nodes, NULL, 10) > 1 && (!tasks || strtol(tasks, NULL, 10) < 2);
}

/* The slots are as in "4(x3),2". Slurm itself spells out the names, which have a rich syntax. */
static void add_allocation(pool *all)
{
    const char *counts = getenv("SLURM_STEP_NUM_TASKS") ? NULL : getenv("SLURM_TASKS_PER_NODE");
    char *rest = (char *)(counts ? counts : getenv("SLURM_JOB_CPUS_PER_NODE")), name[256];
    FILE *names = popen("scontrol show hostnames", "re"); /* NOLINT(cert-env33-c): fixed text */
    for (long slots = 1, repeats = 0; names && fscanf(names, "%255s", name) == 1; repeats--) {
        if (repeats <= 0 && rest && *rest) {
            slots = strtol(rest, &rest, 10);
            repeats = strncmp(rest, "(x", 2) == 0 ? strtol(rest + 2, &rest, 10) : 1;
            rest += strspn(rest, "),");
        }
        check_name(name, "Slurm's allocation");
        add_host(all, name, count_within_limit(slots > 0 ? slots : 1));
    }
    if (!names || pclose(names) != 0 || all->count == 0)
        die(STATUS_FAILED, "\"scontrol show hostnames\" does not list the hosts of this Slurm "
                           "allocation; name them with -H");
}

static pool read_pool(const program *owner, int slots)
{
    pool all = {0};
    for (size_t i = 0; i < owner->hosts.count; i++)
        add_line(owner->hosts.items[i], "-H", &all);
    for (size_t i = 0; i < owner->host_files.count; i++)
        text_file_read(owner->host_files.items[i], add_line, &all);
    if (all.count == 0 && owner->hosts.count + owner->host_files.count > 0)
        die(STATUS_USAGE, "%s names no host",
            owner->host_files.count ? owner->host_files.items[0] : "-H");
    if (all.count == 0 && has_allocation())
        add_allocation(&all);
    if (all.count == 0)
        add_host(&all, our_host(), 0);
    for (size_t i = 0; i < all.count && slots > 0; i++)
        all.hosts[i].slots = slots;
    if (slots > 0)
        all.slots = (long)slots * (long)all.count;
    return all;
}

/* Fills the slots in order, and spreads any ranks that remain evenly. */
static void distribute(pool *all, int ranks, bool round_robin)
{
    for (int done = -1; ranks > 0 && done != 0;) {
        done = 0;
        for (host *each = all->hosts; each < all->hosts + all->count && ranks > 0; each++) {
            int free_slots = each->slots - each->ranks,
                taken = round_robin && free_slots > 0 ? 1 : free_slots;
            taken = taken < ranks ? taken : ranks;
            each->ranks += taken;
            done += taken;
            ranks -= taken;
        }
    }
    for (size_t i = 0; i < all->count; i++)
        all->hosts[i].ranks += (int)(((size_t)ranks + all->count - 1 - i) / all->count);
}

/* The programs of a job may each name the same host. */
static int node_named(layout whole, const char *name)
{
    int count = 0;
    for (const run *each = whole.runs; each < whole.runs + whole.count; each++) {
        if (strcasecmp(each->host, name) == 0)
            return each->node;
        count = each->node < count ? count : each->node + 1;
    }
    return count;
}

static void add_run(layout *whole, host *where, int ranks)
{
    if (ranks == 0)
        return;
    if (where->node < 0)
        where->node = node_named(*whole, where->name);
    run *last = whole->count ? &whole->runs[whole->count - 1] : NULL;
    if (last && last->node == where->node) {
        last->ranks += ranks;
    } else {
        whole->runs = resize(whole->runs, whole->count + 1, sizeof *whole->runs);
        whole->runs[whole->count++] = (run){formatted("%s", where->name), where->node, ranks};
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

static layout without_repeats(layout whole)
{
    size_t period = 1;
    while (!repeats_after(whole, period))
        period++;
    for (size_t i = period; i < whole.count; i++)
        free(whole.runs[i].host);
    return (layout){whole.runs, period};
}

static void add_runs(layout *whole, pool *all, int ranks, bool round_robin)
{
    distribute(all, ranks, round_robin);
    while (ranks > 0)
        for (host *each = all->hosts; each < all->hosts + all->count; each++) {
            int taken = round_robin && each->ranks > 0 ? 1 : each->ranks;
            add_run(whole, each, taken);
            each->ranks -= taken;
            ranks -= taken;
        }
}

/* A program that names no hosts shares those of the one before it. */
layout hosts_lay_out(int slots, bool round_robin)
{
    layout whole = {0};
    for (program *first = options.programs, *next; first; first = next) {
        pool all = read_pool(first, slots);
        next = first->next;
        while (next && next->hosts.count + next->host_files.count == 0)
            next = next->next;
        long ranks = 0;
        for (program *each = first; each != next; each = each->next) {
            if (each->ranks == 0)
                each->ranks = first->next != next ? 1 : count_within_limit(all.slots);
            ranks += each->ranks;
        }
        add_runs(&whole, &all, count_within_limit(ranks), round_robin);
        for (size_t i = 0; i < all.count; i++)
            free(all.hosts[i].name);
        free(all.hosts);
    }
    return without_repeats(whole);
}
