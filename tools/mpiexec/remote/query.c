/* No launcher forwards a signal that is harmless to a rank. So to ask the ranks for their state,
   mpiexec has the launcher start this once on each node, beside the job. */
#include "remote.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool has_variable(long pid, const char *assignment)
{
    char *path = formatted("/proc/%ld/environ", pid), *each = NULL;
    FILE *file = fopen(path, "re");
    bool is_there = false;
    for (size_t capacity = 0; file && !is_there && getdelim(&each, &capacity, '\0', file) > 0;)
        is_there = strcmp(each, assignment) == 0;
    if (file)
        fclose(file);
    free(each);
    free(path);
    return is_there;
}

int query_node(void)
{
    const char *key = getenv(JOB_KEY_VARIABLE);
    DIR *processes = opendir("/proc");
    if (!key || !processes)
        die(STATUS_FAILED, "cannot find the job's processes on %s", our_host());
    char *assignment = formatted(JOB_KEY_VARIABLE "=%s:%d", key, launcher_given_rank());
    for (struct dirent *each; (each = readdir(processes));) {
        long pid = strtol(each->d_name, NULL, 10);
        if (pid > 0 && has_variable(pid, assignment))
            kill((pid_t)pid, SIGURG);
    }
    closedir(processes);
    free(assignment);
    return 0;
}
