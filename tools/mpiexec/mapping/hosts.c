/* Reads lists and files of hosts. */
#include "hosts.h"

#include "../base/text_file.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_ipv6_address(const char *text)
{
    return inet_pton(AF_INET6, text, &(struct in6_addr){0}) == 1;
}

/* Launchers put a host's name into a command for ssh, so it must hold nothing else. */
bool host_name_is_valid(const char *name)
{
    const char *end = name;
    while (isalnum((unsigned char)*end) || (end > name && *end && strchr(".-_@", *end)))
        end++;
    return (end > name && !*end && end - name <= 255) || is_ipv6_address(name);
}

/* The search starts at the end, since schedulers repeat a host once for each slot. */
static host *find_host(const host_list *all, const char *name, bool is_ours)
{
    for (size_t i = all->count; i-- > 0;)
        if (is_ours ? all->hosts[i].is_ours : strcasecmp(all->hosts[i].name, name) == 0)
            return &all->hosts[i];
    return NULL;
}

host *hosts_add(host_list *all, const char *name, int slots, const char *place)
{
    if (!host_name_is_valid(name))
        die(STATUS_USAGE, "%s: \"%.80s\" is not the name of a host", place, name);
    bool is_ours = host_is_ours(name);
    host *found = find_host(all, name, is_ours);
    if (!found) {
        all->hosts = resize(all->hosts, all->count + 1, sizeof *all->hosts);
        found = &all->hosts[all->count++];
        *found = (host){.name = formatted("%s", host_is_loopback(name) ? our_host() : name),
                        .is_ours = is_ours,
                        .node = -1};
    }
    if ((all->slots += slots) > MAX_RANKS)
        die(STATUS_USAGE, "the hosts have more than %d slots", MAX_RANKS);
    found->slots += slots;
    return found;
}

void hosts_free(host_list all)
{
    for (size_t i = 0; i < all.count; i++)
        free(all.hosts[i].name);
    free(all.hosts);
}

static int parse_slots(const char *text, const char *place)
{
    char *what = formatted("%s: the number of slots", place);
    int slots = parse_count(text, what);
    free(what);
    return slots;
}

/* The colon before the slots, or NULL. An IPv6 address needs brackets to be followed by one. */
static char *find_colon(char *text)
{
    char *bracket = strchr(text, ']'), *colon = strchr(bracket ? bracket : text, ':');
    char *first_word = formatted("%.*s", (int)strcspn(text, " \t"), text);
    bool is_address = is_ipv6_address(first_word);
    free(first_word);
    return is_address ? NULL : colon;
}

/* HOST or HOST:N, then any of slots=N, cpu=N and max_slots=N. */
static void add_entry(host_list *all, char *text, const char *place)
{
    static const char separators[] = " \t=\"'";
    char *rest, *colon = find_colon(text + strspn(text, " \t"));
    if (colon)
        *colon = ' ';
    char *name = strtok_r(text, separators, &rest);
    if (!name)
        return;
    if (*name == '[' && name[strlen(name) - 1] == ']' && strchr(name, ':'))
        name[strlen(name) - 1] = '\0', name++;
    const char *number = colon ? strtok_r(NULL, separators, &rest) : NULL;
    int slots = colon ? parse_slots(number ? number : "", place) : 1;
    for (char *key; (key = strtok_r(NULL, separators, &rest));) {
        number = strtok_r(NULL, separators, &rest);
        if (number && (strcasecmp(key, "slots") == 0 || strcasecmp(key, "cpu") == 0))
            slots = parse_slots(number, place);
        else if (!number ||
                 (strcasecmp(key, "max_slots") != 0 && strcasecmp(key, "max-slots") != 0))
            die(STATUS_USAGE, "%s: \"%.80s\" follows the host %s, where only slots=N may", place,
                key, name);
    }
    hosts_add(all, name, slots, place);
}

void hosts_add_list(host_list *all, char *list, const char *place)
{
    while (list)
        add_entry(all, strsep(&list, ","), place);
}

static void add_line(char *line, const char *place, void *all)
{
    line[strcspn(line, "#")] = '\0';
    hosts_add_list(all, line, place);
}

host_list hosts_of_program(const program *owner)
{
    host_list all = {0};
    for (size_t i = 0; i < owner->hosts.count; i++)
        add_line(owner->hosts.items[i], "-H", &all);
    for (size_t i = 0; i < owner->host_files.count; i++)
        text_file_read(owner->host_files.items[i], add_line, &all);
    if (all.count == 0 && owner->hosts.count + owner->host_files.count > 0)
        die(STATUS_USAGE, "%s names no host",
            owner->host_files.count ? owner->host_files.items[0] : "-H");
    if (all.count == 0)
        hosts_add_allocation(&all);
    return all;
}
