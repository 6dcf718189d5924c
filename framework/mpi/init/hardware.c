/* Compares our affinity mask with the kernel's lists of the processors that share a resource. */
#include "mpi/init/hardware.h"

#include "util/text.h"
#include "util/words.h"

#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define SCHEME "hwloc://"

enum { MAX_PROCESSORS = 8192, THREAD = WEFT_RESOURCE_TYPES - 1, ABSENT = -2 };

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
    if (strcasecmp(word, "mpi_shared_memory") == 0)
        return WEFT_RESOURCE_NODE;
    for (int type = 0; type < WEFT_RESOURCE_TYPES; type++)
        if (strcasecmp(word, types[type].name) == 0 ||
            strcasecmp(word, types[type].name + strlen(SCHEME)) == 0)
            return type;
    return -1;
}

/* The caller frees it. */
static char *first_line(const char *path)
{
    FILE *file = fopen(path, "re");
    char *line = NULL;
    if (!file)
        return NULL;
    if (getline(&line, &(size_t){0}, file) < 0) {
        free(line);
        line = NULL;
    }
    fclose(file);
    return line;
}

static int cache_level_beside(const char *list)
{
    char *line = first_line(weft_label("%.*s/level", (int)(strrchr(list, '/') - list), list));
    int level = line ? (int)strtol(line, NULL, 10) : 0;
    free(line);
    return level;
}

/* As in "0-3,8", or NULL. The caller frees it. */
static char *list_of_sharers(int type, int processor)
{
    const char *pattern =
        weft_label("/sys/devices/system/cpu/cpu%d/%s", processor, types[type].list);
    glob_t found = {0};
    char *list = NULL;
    int level = types[type].cache_level;
    if (glob(pattern, 0, NULL, &found) == 0)
        for (char **path = found.gl_pathv; *path && !list; path++)
            if (!level || cache_level_beside(*path) == level)
                list = first_line(*path);
    globfree(&found);
    return list;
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

/* A resource is known by its lowest processor. */
static int instance_of(int type)
{
    processors ours;
    if (type == WEFT_RESOURCE_NODE)
        return 0;
    if (sched_getaffinity(0, sizeof ours, ours.bits) != 0)
        return ABSENT;
    int count = CPU_COUNT_S(sizeof ours, ours.bits), lowest = 0;
    while (!CPU_ISSET_S((size_t)lowest, sizeof ours, ours.bits))
        lowest++;
    if (type == THREAD)
        return count == 1 ? lowest : -1;
    char *list = list_of_sharers(type, lowest);
    if (!list)
        return ABSENT;
    int instance = count_listed(list, &ours) == count ? (int)strtol(list, NULL, 10) : -1;
    free(list);
    return instance;
}

int weft_resource_instance(int type)
{
    int instance = instance_of(type);
    return instance == ABSENT ? -1 : instance;
}

int weft_get_hw_resource_info(weft_info **info)
{
    WEFT_TRY(weft_info_create(info));
    for (int type = 0; type < WEFT_RESOURCE_TYPES; type++) {
        int instance = instance_of(type);
        if (instance != ABSENT)
            WEFT_TRY(weft_info_keep_if(
                weft_info_set(*info, types[type].name, instance >= 0 ? "true" : "false"), info));
    }
    return WEFT_SUCCESS;
}
