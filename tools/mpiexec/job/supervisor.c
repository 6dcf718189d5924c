/* The supervisor process, which represents the job in the user's process group. */
#include "supervisor.h"

#include "../base/support.h"
#include "../diagnosis/debugger.h"
#include "descendants.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static sigset_t taken, given_mask;
static pid_t supervisor, users_group;

bool signal_is_from_keyboard(const struct signalfd_siginfo *caught)
{
    return caught->ssi_code == SI_QUEUE && caught->ssi_int == SI_KERNEL;
}

/* The shell learns from our stop that the job has stopped. The kernel stops no orphaned process
   group, so the ranks may have to go on without anyone's SIGCONT. */
static void stop_with(pid_t child, int signal)
{
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    sigset_t pending;
    sigpending(&pending);
    if (signal == SIGTTIN && !sigismember(&pending, SIGCONT)) {
        fputs("mpiexec: a rank waits for the terminal, and no shell can give it to this job\n",
              stderr);
        kill(child, SIGTERM);
    }
    kill(child, SIGCONT);
}

/* The child sends SIGTTIN once it has stopped a background job that uses the terminal. */
static void pass_on(pid_t child, const siginfo_t *caught)
{
    int signal = caught->si_signo;
    bool is_told_to_stop = signal == SIGTTIN && caught->si_pid == child;
    if (caught->si_code == SI_KERNEL && (signal == SIGINT || signal == SIGQUIT))
        sigqueue(child, signal, (union sigval){.sival_int = SI_KERNEL});
    else if (!is_told_to_stop)
        kill(child, signal);
    if (signal == SIGTSTP || is_told_to_stop)
        stop_with(child, signal);
}

_Noreturn static void supervise(pid_t child, bool has_only_child, int gate)
{
    int status = 0;
    for (siginfo_t caught; waitpid(child, &status, WNOHANG) == 0;) {
        debugger_serve_local_job(&gate);
        int signal = sigwaitinfo(&taken, &caught); /* a debugger that attaches interrupts it */
        if (signal > 0 && signal != SIGCHLD)
            pass_on(child, &caught);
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
    const int always[] = {SIGCHLD, SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,        SIGUSR2,
                          SIGURG,  SIGCONT, SIGTTIN, SIGTTOU, SUPERVISOR_DIED};
    const int unless_ignored[] = {SIGHUP, SIGTSTP}; /* as by nohup */
    sigemptyset(&taken);
    for (size_t i = 0; i < COUNT_OF(always); i++)
        sigaddset(&taken, always[i]);
    for (size_t i = 0; i < COUNT_OF(unless_ignored); i++) {
        struct sigaction given;
        if (sigaction(unless_ignored[i], NULL, &given) == 0 && given.sa_handler != SIG_IGN)
            sigaddset(&taken, unless_ignored[i]);
    }
    sigset_t blocked = taken;
    sigaddset(&blocked, SIGPIPE);
    sigprocmask(SIG_BLOCK, &blocked, &given_mask);
    /* Ignored, the first would hide the ranks' exits, and the others would not reach the ranks. */
    signal(SIGCHLD, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
}

void supervisor_start(void)
{
    /* A shell that execs us may leave us children, which are not the job's. */
    siginfo_t unused;
    bool is_childless = waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT) != 0;
    block_signals();
    users_group = getpgrp();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    supervisor = getpid();
    int gate = debugger_is_waiting() ? debugger_make_gate() : -1;
    pid_t child = fork();
    if (child < 0)
        die(STATUS_FAILED, "cannot start a process: %m");
    if (child > 0)
        supervise(child, is_childless, gate);
    if (gate >= 0)
        close(gate);
    setpgid(0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_NAME, JOB_PROCESS_NAME); /* so that killing mpiexec by name spares this one */
    prctl(PR_SET_PDEATHSIG, SUPERVISOR_DIED);
    if (getppid() != supervisor)
        _exit(STATUS_FAILED);
}

void supervisor_wake(void)
{
    kill(supervisor, SIGCHLD);
}

pid_t supervisor_group(void)
{
    return users_group;
}

/* In a container the group may be number 1, and kill takes -1 for every process. */
void supervisor_signal_group(int signal)
{
    kill(users_group > 1 ? -users_group : supervisor, signal);
}

const sigset_t *supervisor_signals(void)
{
    return &taken;
}

void supervisor_restore_signals(void)
{
    sigprocmask(SIG_SETMASK, &given_mask, NULL);
}
