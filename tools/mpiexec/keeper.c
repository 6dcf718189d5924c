/* The keeper process, and the search for everything that a job has started. */
#include "keeper.h"

#include "support.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef struct process {
    pid_t pid, parent;
} process;

static sigset_t taken, given_mask;

/* What follows the name in "PID (NAME) STATE PARENT", or NULL for a process that has gone. */
static const char *read_stat(pid_t pid)
{
    static char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    const char *name_end = strrchr(text, ')');
    return name_end && strlen(name_end) > 4 ? name_end + 2 : NULL;
}

static pid_t parent_of(pid_t pid)
{
    const char *stat = read_stat(pid);
    return stat ? (pid_t)strtol(stat + 2, NULL, 10) : 0;
}

bool process_is_stopped(pid_t pid)
{
    const char *stat = read_stat(pid);
    return stat && (*stat == 'T' || *stat == 't');
}

static bool proc_shows_our_namespace(void)
{
    char pid[16] = "";
    return readlink("/proc/self", pid, sizeof pid - 1) > 0 && strtol(pid, NULL, 10) == getpid();
}

bool signal_descendants(int signal)
{
    DIR *folder = proc_shows_our_namespace() ? opendir("/proc") : NULL;
    if (!folder)
        return false;
    process *all = allocate(1, sizeof *all);
    size_t count = 1;
    all[0].pid = getpid();
    for (struct dirent *entry; (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0 && pid != all[0].pid) {
            all = resize(all, count + 1, sizeof *all);
            all[count++] = (process){pid, parent_of(pid)};
        }
    }
    closedir(folder);
    /* The family gathers at the front, parents before their children. */
    for (size_t parent = 0, family = 1; parent < family; parent++)
        for (size_t i = family; i < count; i++)
            if (all[i].parent == all[parent].pid) {
                process child = all[i];
                all[i] = all[family];
                all[family++] = child;
                kill(child.pid, signal);
            }
    free(all);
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
        if (reaped < 0 || !signal_descendants(SIGKILL))
            return;
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    }
}

bool signal_is_from_keyboard(int signal, int code)
{
    return code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT);
}

_Noreturn static void keep(pid_t child, bool has_only_child)
{
    int status = 0;
    for (siginfo_t caught; waitpid(child, &status, WNOHANG) == 0;) {
        int signal = sigwaitinfo(&taken, &caught);
        if (signal > 0 && signal != SIGCHLD && !signal_is_from_keyboard(signal, caught.si_code))
            kill(child, signal);
    }
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    if (has_only_child)
        kill_descendants();
    die(STATUS_SIGNAL + WTERMSIG(status),
        "the process that ran the job was killed by signal %d (%s)", WTERMSIG(status),
        strsignal(WTERMSIG(status)));
}

static void block_signals(void)
{
    const int always[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGURG, KEEPER_DIED};
    struct sigaction hangup;
    sigemptyset(&taken);
    for (size_t i = 0; i < COUNT_OF(always); i++)
        sigaddset(&taken, always[i]);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as by nohup */
        sigaddset(&taken, SIGHUP);
    sigset_t blocked = taken;
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, &given_mask);
    /* Ignored, the first would hide the ranks' exits, and the others would not reach the ranks. */
    signal(SIGCHLD, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
}

void keeper_start(void)
{
    /* A shell that execs us may leave us children, which are not the job's. */
    siginfo_t unused;
    bool is_childless = waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) != 0;
    block_signals();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t keeper = getpid(), child = fork();
    if (child < 0)
        die(STATUS_FAILED, "cannot start a process: %m");
    if (child > 0)
        keep(child, is_childless);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, "weft-job"); /* so that killing mpiexec by name spares this one */
    prctl(PR_SET_PDEATHSIG, KEEPER_DIED);
    if (getppid() != keeper)
        _exit(STATUS_FAILED);
}

const sigset_t *keeper_signals(void)
{
    return &taken;
}

void keeper_restore_signals(void)
{
    sigprocmask(SIG_SETMASK, &given_mask, NULL);
}
