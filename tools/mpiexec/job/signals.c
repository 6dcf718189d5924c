/* Passes signals on to the ranks, and stops and continues them with mpiexec. */
#include "signals.h"

#include "../diagnosis/report.h"
#include "descendants.h"
#include "ending.h"
#include "supervisor.h"
#include "terminal.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static watch signals;
static bool is_suspended;

static void signal_rank_groups(int signal, pid_t spared)
{
    FOR_EACH_RANK (target)
        if (target->pid > 0 && target->pid != spared && !target->is_adopted)
            kill(-target->pid, signal);
}

void signal_job(int signal, pid_t spared)
{
    if (!signal_descendants(signal, spared))
        signal_rank_groups(signal, spared);
}

static void suspend(pid_t spared)
{
    if (!is_suspended)
        signal_job(SIGTSTP, spared);
    is_suspended = true;
}

static void resume(void)
{
    if (is_suspended)
        signal_job(SIGCONT, 0);
    is_suspended = false;
}

/* A singleton daemon leaves it to the program that spawned whether Ctrl-C ends the job. */
static void take_keyboard_signal(int signal, pid_t spared)
{
    if (jobs && jobs->ranks->is_adopted)
        signal_job(signal, spared);
    else
        end_on_signal(signal, spared);
}

void signals_reclaim_terminal(void)
{
    pid_t borrower = terminal_borrower();
    int signal = terminal_take_back();
    if (signal == 0)
        return;
    if (signal == SIGTSTP)
        suspend(borrower);
    else
        take_keyboard_signal(signal, borrower);
    /* It was meant for the user's script or pipeline too. The supervisor's echo has no effect. */
    supervisor_signal_group(signal);
}

/* As the kernel does with a background job that uses the terminal. */
static void stop_in_background(void)
{
    suspend(0);
    supervisor_signal_group(SIGTTIN);
}

void signals_serve_terminal(pid_t group)
{
    signals_reclaim_terminal();
    if (is_suspended)
        return;
    if (!terminal_is_ours()) {
        if (!job_is_ending())
            stop_in_background();
    } else if (terminal_lend(group)) {
        kill(-group, SIGCONT);
    } else if (end_job(STATUS_FAILED)) {
        say("mpiexec: cannot start a process to pass on the terminal: %s", strerror(errno));
    }
}

/* Another program of the user's pipeline, such as a pager, has been stopped for using it. */
static void return_terminal(void)
{
    signals_reclaim_terminal();
    if (is_suspended)
        return;
    if (terminal_is_ours())
        supervisor_signal_group(SIGCONT);
    else
        stop_in_background();
}

static void signals_ready(void *unused, short found)
{
    (void)unused, (void)found;
    struct signalfd_siginfo caught;
    if (read(signals.descriptor, &caught, sizeof caught) != sizeof caught)
        return;
    int signal = (int)caught.ssi_signo;
    if (signal == SIGCHLD) {
        ending_reap();
    } else if (signal == SIGUSR1 || signal == SIGUSR2) {
        signal_rank_groups(signal, 0);
    } else if (signal == SIGURG) {
        report_show("mpiexec: the job goes on; this is its state", false);
    } else if (signal == SIGTSTP) {
        suspend(0);
        terminal_take_back();
    } else if (signal == SIGCONT) {
        resume();
    } else if (signal == SIGTTIN || signal == SIGTTOU) {
        return_terminal();
    } else if (signal == SUPERVISOR_DIED) {
        terminal_take_back();
        kill_descendants();
        _exit(STATUS_FAILED);
    } else if (signal_is_from_keyboard(&caught)) {
        take_keyboard_signal(signal, 0);
    } else {
        end_on_signal(signal, 0);
    }
}

void signals_start(void)
{
    int descriptor = signalfd(-1, supervisor_signals(), SFD_CLOEXEC | SFD_NONBLOCK);
    if (descriptor < 0)
        die(STATUS_FAILED, "cannot listen for signals: %m");
    signals = (watch){.descriptor = descriptor, .events = POLLIN, .ready = signals_ready};
    loop_add(&signals);
}
