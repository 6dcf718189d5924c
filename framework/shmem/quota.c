/* The CPU quota, under either version of control groups. It is read once, by one thread, so the
   long paths need not be on the stack. */
#include "shmem/quota.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/util.h>

/* Reads up to two numbers. What is missing, or is the word "max", comes out as 0. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    static char path[PATH_MAX + 32];
    char line[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file))
            line[0] = '\0';
        fclose(file);
    }
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int quota_of_folder(const char *folder, bool unified)
{
    long long limit[3]; /* run time and period */
    read_numbers(folder, unified ? "cpu.max" : "cpu.cfs_quota_us", limit);
    if (!unified && limit[0] > 0)
        read_numbers(folder, "cpu.cfs_period_us", limit + 1);
    if (limit[0] <= 0 || limit[1] <= 0 || limit[0] / limit[1] >= INT_MAX)
        return INT_MAX;
    return (int)((limit[0] - 1) / limit[1] + 1);
}

/* A group is also held to the quotas of those above it. */
static int quota_of_group(const char *mount, const char *group, bool unified)
{
    static char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%s", mount, unified ? "" : "/cpu",
             strcmp(group, "/") == 0 ? "" : group);
    int min_cores = INT_MAX;
    for (char *end = folder + strlen(folder); end && end >= folder + strlen(mount);
         end = strrchr(folder, '/')) {
        *end = '\0';
        int cores = quota_of_folder(folder, unified);
        min_cores = (int)weft_min(min_cores, cores);
    }
    return min_cores;
}

static bool lists_cpu(char *controllers)
{
    while (controllers)
        if (strcmp(strsep(&controllers, ","), "cpu") == 0)
            return true;
    return false;
}

int weft_cpu_quota(const char *membership, const char *mount)
{
    int min_cores = INT_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return min_cores;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        char *rest = line; /* ID:CONTROLLERS:GROUP */
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        if (!group || (controllers[0] && !lists_cpu(controllers)))
            continue;
        int cores = quota_of_group(mount, group, !controllers[0]);
        min_cores = (int)weft_min(min_cores, cores);
    }
    fclose(file);
    return min_cores;
}
