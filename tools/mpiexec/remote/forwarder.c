/* Writes a remote rank's output to files and adds timestamps, which the launchers do in different
   ways or not at all. The rank is our child, since launchers end what outlives their own. */
#include "remote.h"

#include <common/pmi1/wire.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t child;
static int wait_status;
static watch child_signals, output_limit;
static bool output_is_late;

static void reap(void *unused, short found)
{
    (void)unused, (void)found;
    struct signalfd_siginfo caught;
    if (read(child_signals.descriptor, &caught, sizeof caught) > 0 && child &&
        waitpid(child, &wait_status, WNOHANG) == child) {
        child = 0;
        watch_set_timer(&output_limit, wait_status == 0 ? options.output_wait : 0);
    }
}

static void stop_waiting(void *unused)
{
    (void)unused;
    output_is_late = true;
}

/* The launcher sees the rank's own exit status or signal. */
_Noreturn static void exit_as_child(const sigset_t *blocked)
{
    if (WIFSIGNALED(wait_status)) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(WTERMSIG(wait_status), SIG_DFL);
        raise(WTERMSIG(wait_status));
        sigset_t others = *blocked;
        sigdelset(&others, WTERMSIG(wait_status));
        sigprocmask(SIG_SETMASK, &others, NULL);
    }
    _exit(WEXITSTATUS(wait_status));
}

static void forward(int out_pipe, int error_pipe, const output_owner *owner)
{
    static stream out, error;
    sigset_t exits;
    sigemptyset(&exits);
    sigaddset(&exits, SIGCHLD);
    child_signals = (watch){.descriptor = signalfd(-1, &exits, 0), .events = POLLIN, .ready = reap};
    if (child_signals.descriptor < 0)
        die(STATUS_FAILED, "cannot listen for signals: %m");
    output_limit.expired = stop_waiting;
    loop_add(&child_signals);
    loop_add(&output_limit);
    output_start();
    stream_open(&out, out_pipe, STDOUT_FILENO, owner);
    stream_open(&error, error_pipe, STDERR_FILENO, owner);
    while (child || (output_is_open() && !output_is_late))
        loop_turn();
    stream_drain(&out);
    stream_drain(&error);
    while (output_is_queued())
        loop_turn();
}

/* Launchers signal a rank's whole process group, so we block every signal and pass none on. */
void forwarder_start(const output_owner *owner)
{
    int out[2], error[2], pmi_socket;
    sigset_t all, given;
    pid_t parent = getpid();
    sigfillset(&all);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &all, &given);
    if (pipe2(out, O_CLOEXEC) != 0 || pipe2(error, O_CLOEXEC) != 0 || (child = fork()) < 0)
        die(STATUS_FAILED, "cannot start rank %d on %s: %m", owner->rank, our_host());
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() != parent || dup2(out[1], STDOUT_FILENO) < 0 ||
            dup2(error[1], STDERR_FILENO) < 0)
            _exit(STATUS_FAILED);
        sigprocmask(SIG_SETMASK, &given, NULL);
        return;
    }
    close(out[1]);
    close(error[1]);
    if (pmi_parse_int(getenv("PMI_FD"), &pmi_socket))
        close(pmi_socket);
    forward(out[0], error[0], owner);
    exit_as_child(&all);
}
