/* Moves the terminal's foreground between the user's process group and a rank's. */
#include "terminal.h"

#include "supervisor.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Linux delivers it after any ordinary signal that is pending. */
#define DISMISSAL SIGRTMAX

static int terminal = -1;
static pid_t borrower, observer;
static int observed_signal;
static pid_t probe, probed_group;

pid_t terminal_borrower(void)
{
    return borrower;
}

bool terminal_is_ours(void)
{
    if (terminal < 0)
        terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
    pid_t foreground = tcgetpgrp(terminal);
    return foreground == supervisor_group() || (borrower && foreground == borrower);
}

/* Runs `body` in a new process of that group, with all signals blocked. Gives its pid, or -1. */
static pid_t start_in_group(pid_t group, void (*body)(pid_t parent))
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == parent)
            body(parent);
        _exit(0);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (child > 0)
        setpgid(child, group); /* fails only if the group has gone, of which we hear anyway */
    return child;
}

static void await_stops(pid_t parent)
{
    (void)parent;
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, SIGTTIN);
    sigdelset(&others, SIGTTOU);
    for (;;)
        sigsuspend(&others);
}

void terminal_start_probe(pid_t group)
{
    if (tcgetpgrp(STDIN_FILENO) < 0)
        return;
    probe = start_in_group(group, await_stops);
    probed_group = group;
    kill(-group, SIGCONT); /* a read that came before the probe is tried again */
}

pid_t terminal_probed_by(pid_t pid)
{
    return pid == probe ? probed_group : 0;
}

void terminal_end_probe(pid_t group)
{
    if (probe <= 0 || group != probed_group)
        return;
    kill(probe, SIGKILL);
    waitpid(probe, NULL, 0);
    probe = 0;
}

/* Exits with the number of the first signal from the terminal. An editor that reads Ctrl-Z as a
   character sends SIGTSTP to its group itself, so that counts from any sender but our parent. */
static void observe(pid_t parent)
{
    sigset_t all;
    sigfillset(&all);
    for (siginfo_t caught;;) {
        int signal = sigwaitinfo(&all, &caught);
        bool ends_job = signal == SIGINT || signal == SIGQUIT || signal == SIGHUP;
        if (signal == DISMISSAL && caught.si_pid == parent)
            return;
        if (ends_job ? caught.si_code == SI_KERNEL : signal == SIGTSTP && caught.si_pid != parent)
            _exit(signal);
    }
}

bool terminal_lend(pid_t group)
{
    pid_t child = start_in_group(group, observe);
    if (child < 0)
        return false;
    observer = child;
    borrower = group;
    tcsetpgrp(terminal, group);
    return true;
}

bool terminal_note_exit(pid_t pid, int wait_status)
{
    if (pid == probe)
        probe = 0;
    if (pid != observer)
        return false;
    observer = 0;
    observed_signal = WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) : 0;
    return true;
}

int terminal_take_back(void)
{
    if (!borrower)
        return 0;
    /* A debugger may have passed it on to a group that is gone. The shell's own is left alone. */
    pid_t foreground = tcgetpgrp(terminal);
    if (foreground == borrower || (foreground > 1 && kill(-foreground, 0) != 0))
        tcsetpgrp(terminal, supervisor_group());
    if (observer) {
        int wait_status = 0;
        kill(observer, DISMISSAL);
        while (waitpid(observer, &wait_status, WUNTRACED) > 0 && WIFSTOPPED(wait_status))
            kill(observer, SIGCONT);
        terminal_note_exit(observer, wait_status);
    }
    borrower = 0;
    return observed_signal;
}
