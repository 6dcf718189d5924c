/* Compares our affinity mask with the kernel's lists of the processors that share a resource. */
#include "util/resource.h"

#include "util/read_file.h"
#include "util/text.h"
#include "util/words.h"

#include <glob.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SCHEME "hwloc://"

enum { MAX_PROCESSORS = 8192, THREAD = WEFT_RESOURCE_TYPES - 1 };

/* The names are hwloc's, which programs know from other MPIs. */
static const struct {
    const char *name;
    const char *list; /* a pattern below a processor's folder in sysfs */
    int cache_level;
} types[WEFT_RESOURCE_TYPES] = {
    {SCHEME "Machine", NULL, 0},
    {SCHEME "Package", "topology/core_siblings_list", 0},
    {SCHEME "NUMANode", "node[0-9]*/cpulist", 0},
    {SCHEME "L3Cache", "cache/index*/shared_cpu_list", 3},
    {SCHEME "L2Cache", "cache/index*/shared_cpu_list", 2},
    {SCHEME "L1Cache", "cache/index*/shared_cpu_list", 1},
    {SCHEME "Core", "topology/thread_siblings_list", 0},
    {SCHEME "PU", NULL, 0},
};

typedef struct processors {
    cpu_set_t bits[MAX_PROCESSORS / CPU_SETSIZE];
} processors;

const char *weft_resource_name(int type)
{
    return types[type].name;
}

int weft_resource_find(const char *name)
{
    char word[WEFT_WORD_BYTES];
    if (!weft_word_next(&name, word))
        return -1;
    for (int type = 0; type < WEFT_RESOURCE_TYPES; type++)
        if (strcasecmp(word, types[type].name) == 0 ||
            strcasecmp(word, types[type].name + strlen(SCHEME)) == 0)
            return type;
    return -1;
}

static int cache_level_beside(const char *list)
{
    char level[16];
    weft_read_file(weft_label("%.*s/level", (int)(strrchr(list, '/') - list), list), level,
                   sizeof level);
    return (int)strtol(level, NULL, 10);
}

/* The processors that share the resource, as in "0-3,8", or NULL. It lasts until the next call. */
static const char *list_of_sharers(int type, int processor)
{
    static char list[4 * MAX_PROCESSORS];
    const char *pattern =
        weft_label("/sys/devices/system/cpu/cpu%d/%s", processor, types[type].list);
    glob_t found = {0};
    size_t length = 0;
    int level = types[type].cache_level;
    if (glob(pattern, 0, NULL, &found) == 0)
        for (char **path = found.gl_pathv; *path && length == 0; path++)
            if (!level || cache_level_beside(*path) == level)
                length = weft_read_file(*path, list, sizeof list);
    globfree(&found);
    return length > 0 ? list : NULL;
}

static int count_listed(const char *list, const processors *ours)
{
    int count = 0;
    for (char *end;; list = end + 1) {
        long first = strtol(list, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        for (long each = first; each <= last && each < MAX_PROCESSORS; each++)
            count += CPU_ISSET_S((size_t)each, sizeof *ours, ours->bits) != 0;
        if (*end != ',')
            return count;
    }
}

int weft_resource_instance(int type)
{
    processors ours;
    if (type == WEFT_RESOURCE_NODE)
        return 0;
    if (sched_getaffinity(0, sizeof ours, ours.bits) != 0)
        return WEFT_RESOURCE_ABSENT;
    int count = CPU_COUNT_S(sizeof ours, ours.bits), lowest = 0;
    while (!CPU_ISSET_S((size_t)lowest, sizeof ours, ours.bits))
        lowest++;
    if (type == THREAD)
        return count == 1 ? lowest : WEFT_RESOURCE_SEVERAL;
    const char *list = list_of_sharers(type, lowest);
    if (!list)
        return WEFT_RESOURCE_ABSENT;
    return count_listed(list, &ours) == count ? (int)strtol(list, NULL, 10) : WEFT_RESOURCE_SEVERAL;
}
