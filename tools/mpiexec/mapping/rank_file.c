/* Reads Open MPI's rank files, whose lines are: rank N=HOST slot=CORES */
#include "../base/text_file.h"
#include "layout.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct rank_file {
    strings hosts; /* by rank; NULL for a rank that has no line yet */
    host_list listed;
} rank_file;

/* +nN is host N of the host list or allocation. */
static const char *resolve_host(const rank_file *file, const char *name, const char *place)
{
    if (strncasecmp(name, "+n", 2) != 0) {
        if (!host_name_is_valid(name))
            die(STATUS_USAGE, "%s: \"%.80s\" is not the name of a host", place, name);
        return name;
    }
    char *end;
    unsigned long index = strtoul(name + 2, &end, 10);
    if (end == name + 2 || *end || index >= file->listed.count)
        die(STATUS_USAGE, "%s: the host is %.80s, but the job has the hosts +n0 to +n%zu", place,
            name, file->listed.count - 1);
    return file->listed.hosts[index].name;
}

static char *join_without_blanks(const char *text)
{
    char *joined = allocate(strlen(text) + 1, 1), *end = joined;
    for (; *text; text++)
        if (!strchr(" \t=\"'", *text))
            *end++ = *text;
    return joined;
}

static void add_line(char *line, const char *place, void *context)
{
    static const char separators[] = " \t=\"'";
    rank_file *file = context;
    char *rest, *end = NULL;
    line[strcspn(line, "#")] = '\0';
    const char *keyword = strtok_r(line, separators, &rest);
    if (!keyword)
        return;
    const char *number = strtok_r(NULL, separators, &rest),
               *name = strtok_r(NULL, separators, &rest);
    const char *slot = strtok_r(NULL, separators, &rest);
    unsigned long rank = name ? strtoul(number, &end, 10) : 0;
    if (strcasecmp(keyword, "rank") != 0 || !name || *end || rank >= MAX_RANKS ||
        (slot && strcasecmp(slot, "slot") != 0 && strcasecmp(slot, "slots") != 0))
        die(STATUS_USAGE, "%s: expected a line such as: rank 0=HOST slot=0-3", place);
    while (file->hosts.count <= rank) {
        strings_add(&file->hosts, NULL);
        strings_add(&options.rank_slots, "");
    }
    if (file->hosts.items[rank])
        die(STATUS_USAGE, "%s: rank %lu has a line already", place, rank);
    file->hosts.items[rank] = formatted("%s", resolve_host(file, name, place));
    if (slot && !*(options.rank_slots.items[rank] = join_without_blanks(rest)))
        die(STATUS_USAGE, "%s: no cores follow slot=", place);
}

strings rank_file_read(const char *path, host_list listed)
{
    rank_file file = {.listed = listed};
    text_file_read(path, add_line, &file);
    if (file.hosts.count == 0)
        die(STATUS_USAGE, "%s names no rank", path);
    return file.hosts;
}
