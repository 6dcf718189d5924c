/* Reads lists and files of hosts, and deals the ranks out to them. */
#include "hosts.h"

#include "text_file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct host {
    char *name;
    int slots, ranks;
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

bool hosts_are_named(void)
{
    for (const program *each = options.programs; each; each = each->next)
        if (each->hosts.count + each->host_files.count > 0)
            return true;
    return false;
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
        all->hosts[index] = (host){.name = formatted("%s", name)};
    }
    all->slots += slots ? slots : 1;
    if (all->slots > MOST_RANKS)
        die(STATUS_USAGE, "the hosts have more than %d slots", MOST_RANKS);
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
    if (all.count == 0)
        add_host(&all, our_host(), 0);
    for (size_t i = 0; i < all.count && slots > 0; i++)
        all.hosts[i].slots = slots;
    if (slots > 0)
        all.slots = (long)slots * (long)all.count;
    return all;
}

/* Fills the slots in order, and spreads any ranks that remain evenly. */
static void share_out(pool *all, int ranks, bool in_turn)
{
    for (int done = -1; ranks > 0 && done != 0;) {
        done = 0;
        for (host *each = all->hosts; each < all->hosts + all->count && ranks > 0; each++) {
            int room = each->slots - each->ranks, taken = in_turn && room > 0 ? 1 : room;
            taken = taken < ranks ? taken : ranks;
            each->ranks += taken;
            done += taken;
            ranks -= taken;
        }
    }
    for (size_t i = 0; i < all->count; i++)
        all->hosts[i].ranks += (int)(((size_t)ranks + all->count - 1 - i) / all->count);
}

static void add_run(layout *whole, const char *name, int ranks)
{
    run *last = whole->count ? &whole->runs[whole->count - 1] : NULL;
    if (last && strcasecmp(last->host, name) == 0) {
        last->ranks += ranks;
    } else if (ranks > 0) {
        whole->runs = resize(whole->runs, whole->count + 1, sizeof *whole->runs);
        whole->runs[whole->count++] = (run){name, ranks};
    }
}

static void add_runs(layout *whole, pool *all, int ranks, bool in_turn)
{
    share_out(all, ranks, in_turn);
    while (ranks > 0)
        for (host *each = all->hosts; each < all->hosts + all->count; each++) {
            int taken = in_turn && each->ranks > 0 ? 1 : each->ranks;
            add_run(whole, each->name, taken);
            each->ranks -= taken;
            ranks -= taken;
        }
}

/* A program that names no hosts shares those of the one before it. */
layout hosts_lay_out(int slots, bool in_turn)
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
        add_runs(&whole, &all, count_within_limit(ranks), in_turn);
        free(all.hosts);
    }
    return whole;
}
