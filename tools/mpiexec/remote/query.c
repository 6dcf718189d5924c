/* No launcher forwards a signal that is harmless to a rank, and few tell the ranks' pids. So to
   reach the ranks, mpiexec has the launcher start this once on each node, beside the job. */
#include "remote.h"

#include "../diagnosis/debugger.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const char *const query_options[QUERY_KINDS] = {"--weft-remote-query", "--weft-remote-pids",
                                                "--weft-remote-release"};

query_kind query_find(const char *option)
{
    query_kind kind = 0;
    while (kind < QUERY_KINDS && strcmp(option, query_options[kind]) != 0)
        kind++;
    return kind;
}

bool query_parse_pid(const char *text, const char *start, int *number, pid_t *pid)
{
    const char *colon = strchr(text, ':');
    if (!colon || strncmp(text, start, strlen(start)) != 0)
        return false;
    *number = (int)strtol(text + strlen(start), NULL, 10);
    *pid = (pid_t)strtol(colon + 1, NULL, 10);
    return true;
}

/* What a process's environment tells. */
typedef struct membership {
    bool is_in_job;
    int rank;
    pid_t rank_pid;
} membership;

static membership read_membership(pid_t pid, const char *key_assignment)
{
    char *path = formatted("/proc/%d/environ", pid), *each = NULL;
    FILE *file = fopen(path, "re");
    membership found = {0};
    for (size_t capacity = 0; file && getdelim(&each, &capacity, '\0', file) > 0;) {
        found.is_in_job |= strcmp(each, key_assignment) == 0;
        query_parse_pid(each, RANK_PID_VARIABLE "=", &found.rank, &found.rank_pid);
    }
    if (file)
        fclose(file);
    free(each);
    free(path);
    return found;
}

static void open_gate(pid_t pid)
{
    char *path = formatted("/proc/%d/fd/%d", pid, DEBUGGER_GATE);
    int gate = open(path, O_WRONLY | O_NONBLOCK);
    if (gate >= 0) {
        dprintf(gate, "\n");
        close(gate);
    }
    free(path);
}

int query_node(query_kind kind)
{
    const char *key = getenv(JOB_KEY_VARIABLE);
    DIR *processes = opendir("/proc");
    if (!key || !processes)
        die(STATUS_FAILED, "cannot find the job's processes on %s", our_host());
    char *assignment = formatted(JOB_KEY_VARIABLE "=%s:%d", key, launcher_given_rank());
    for (struct dirent *each; (each = readdir(processes));) {
        pid_t pid = (pid_t)strtol(each->d_name, NULL, 10);
        membership found = pid > 0 ? read_membership(pid, assignment) : (membership){0};
        if (!found.is_in_job)
            continue;
        if (kind == QUERY_STATE)
            kill(pid, SIGURG);
        else if (pid == found.rank_pid && kind == QUERY_PIDS)
            dprintf(STDOUT_FILENO, PID_LINE_START "%d:%d\n", found.rank, pid);
        else if (pid == found.rank_pid)
            open_gate(pid);
    }
    closedir(processes);
    free(assignment);
    return 0;
}
