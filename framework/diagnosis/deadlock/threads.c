/* Looks at this process's threads through /proc. Whatever cannot be read counts as able to act. */
#include "diagnosis/deadlock/threads.h"

#include "util/read_file.h"
#include "util/text.h"

#include <dirent.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <weft/wait.h>

enum { TEXT_BYTES = 2048 };

static const char *read_about(const char *thread, const char *file, char text[TEXT_BYTES])
{
    weft_read_file(weft_label("/proc/self/task/%s/%s", thread, file), text, TEXT_BYTES);
    return text;
}

static bool is_of_a_library(const char *thread)
{
    char name[TEXT_BYTES];
    return strcmp(read_about(thread, "comm", name), WEFT_THREAD_NAME "\n") == 0;
}

/* GCC's OpenMP runtime makes its own futex calls, and only another OpenMP thread ends one. */
static bool sleeps_in_openmp(const char *thread)
{
    char text[TEXT_BYTES], *rest;
    Dl_info place;
    bool in_futex = strtol(read_about(thread, "syscall", text), &rest, 10) == SYS_futex;
    const char *address = strrchr(rest, ' ');
    return in_futex && address && dladdr((void *)strtoull(address, NULL, 16), &place) &&
           strstr(place.dli_fname, "libgomp");
}

bool weft_other_threads_may_act(int waiters)
{
    static uint64_t last_run_time;
    DIR *threads = opendir("/proc/self/task");
    if (!threads)
        return true;
    int others = -waiters;
    uint64_t run_time = 0;
    for (const struct dirent *each; (each = readdir(threads));) {
        char text[TEXT_BYTES];
        if (*each->d_name == '.' || is_of_a_library(each->d_name))
            continue;
        if (sleeps_in_openmp(each->d_name))
            run_time += strtoull(read_about(each->d_name, "schedstat", text), NULL, 10);
        else
            others++;
    }
    closedir(threads);
    bool openmp_has_run = run_time != last_run_time;
    last_run_time = run_time;
    return others != 0 || openmp_has_run;
}

bool weft_debugger_is_attached(void)
{
    char text[TEXT_BYTES];
    weft_read_file("/proc/self/status", text, sizeof text);
    const char *field = strstr(text, "TracerPid:");
    return field && strtol(strchr(field, ':') + 1, NULL, 10) > 0;
}
