/* Reads the tree of processes from /proc. */
#include "descendants.h"

#include "../base/support.h"
#include "supervisor.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef struct process {
    pid_t pid, parent, group;
    char state, name[16];
} process;

/* Parses "PID (NAME) STATE PARENT GROUP". A process that has gone has only its `pid`. */
static process read_process(pid_t pid)
{
    process found = {.pid = pid};
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return found;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    char *name = strchr(text, '('), *rest = strrchr(text, ')');
    if (!name || !rest || strlen(rest) <= 4)
        return found;
    snprintf(found.name, sizeof found.name, "%.*s", (int)(rest - name - 1), name + 1);
    found.state = rest[2];
    found.parent = (pid_t)strtol(rest + 4, &rest, 10);
    found.group = (pid_t)strtol(rest, NULL, 10);
    return found;
}

bool process_is_stopped(pid_t pid)
{
    char state = read_process(pid).state;
    return state == 'T' || state == 't';
}

static bool proc_shows_our_namespace(void)
{
    char pid[16] = "";
    return readlink("/proc/self", pid, sizeof pid - 1) > 0 && strtol(pid, NULL, 10) == getpid();
}

/* Gives this process, and then its descendants; or NULL. The caller frees them. */
static process *find_family(size_t *family)
{
    *family = 1;
    DIR *folder = proc_shows_our_namespace() ? opendir("/proc") : NULL;
    if (!folder)
        return NULL;
    process *all = allocate(1, sizeof *all);
    size_t count = 1;
    all[0].pid = getpid();
    for (struct dirent *entry; (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && pid != all[0].pid) {
            all = resize(all, count + 1, sizeof *all);
            all[count++] = read_process(pid);
        }
    }
    closedir(folder);
    /* The family gathers at the front, parents before their children. */
    for (size_t parent = 0; parent < *family; parent++)
        for (size_t i = *family; i < count; i++)
            if (all[i].parent == all[parent].pid) {
                process child = all[i];
                all[i] = all[*family];
                all[(*family)++] = child;
            }
    return all;
}

static int compare_groups(const void *left, const void *right)
{
    return ((const process *)left)->group - ((const process *)right)->group;
}

/* A signal to a whole group also reaches the processes that were started during the search. */
bool signal_descendants(int signal, pid_t spared)
{
    size_t count;
    process *family = find_family(&count);
    if (!family)
        return false;
    qsort(family + 1, count - 1, sizeof *family, compare_groups);
    for (const process *each = family + 1; each < family + count; each++)
        if (each->group <= 1 || each->group == supervisor_group() || each->group == getpgrp())
            kill(each->pid, signal);
        else if (each->group != spared && each->group != each[-1].group)
            kill(-each->group, signal);
    free(family);
    return true;
}

/* Orphans come to us, so none is left when we have no child. One that cannot be killed, being
   another user's or stuck in the kernel, is given up after about two seconds. */
void kill_descendants(void)
{
    for (long pause = 1000000; pause < 1000000000; pause *= 2) {
        pid_t reaped;
        while ((reaped = waitpid(-1, NULL, WNOHANG)) > 0)
            continue;
        if (reaped < 0 || !signal_descendants(SIGKILL, 0))
            return;
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    }
}

char *name_descendants(void)
{
    enum { MAX_NAMED = 16 };
    size_t count;
    process *family = find_family(&count);
    char *names = formatted("%s", family ? "" : "processes that /proc does not show");
    for (size_t i = 1; family && i < count && i <= MAX_NAMED + 1; i++) {
        char *earlier = names;
        names = i > MAX_NAMED ? formatted("%s, and %zu more", earlier, count - i)
                              : formatted("%s%s%s (%d)", earlier, i > 1 ? ", " : "", family[i].name,
                                          family[i].pid);
        free(earlier);
    }
    free(family);
    return names;
}
