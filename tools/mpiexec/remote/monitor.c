/* Stays beside the other launcher: passes signals on to it, enforces --timeout, and has the ranks
   report their state on SIGURG and at the timeout. It also finds the ranks for a debugger. */
#include "remote.h"

#include "../diagnosis/debugger.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static const double QUERY_SECONDS = 15, REPORT_SECONDS = 1, KILL_SECONDS = 10;

static enum { RUNNING, QUERIED, TERMINATED } stage; /* of the timeout */
static sigset_t given_mask;
static pid_t launcher, query, pid_query;
static FILE *pid_list;

static pid_t start(void (*exec)(layout), layout places)
{
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGTERM);
        sigprocmask(SIG_SETMASK, &given_mask, NULL);
        if (getppid() == parent)
            exec(places);
        _exit(STATUS_FAILED);
    }
    if (child < 0)
        die(STATUS_FAILED, "cannot start a process: %m");
    return child;
}

static void set_alarm(double seconds)
{
    int64_t microseconds = (int64_t)(seconds * 1e6) + 1;
    setitimer(ITIMER_REAL,
              &(struct itimerval){.it_value = {microseconds / 1000000, microseconds % 1000000}},
              NULL);
}

static void query_state(layout places)
{
    launcher_exec_query(places, QUERY_STATE);
}

static void query_pids(layout places)
{
    dup2(fileno(pid_list), STDOUT_FILENO);
    launcher_exec_query(places, QUERY_PIDS);
}

static void release_ranks(layout places)
{
    launcher_exec_query(places, QUERY_RELEASE);
}

static void start_query(layout places)
{
    if (!query)
        query = start(query_state, places);
}

static void read_pids(void)
{
    char line[256];
    pid_t pid;
    rewind(pid_list);
    for (int number; fgets(line, sizeof line, pid_list);)
        if (query_parse_pid(line, PID_LINE_START, &number, &pid))
            debugger_note_rank(number, pid);
    fclose(pid_list);
}

/* Asks the nodes again and again until every rank has started. */
static void serve_debugger(layout places)
{
    static bool has_failed;
    int status = 0;
    if (pid_query && waitpid(pid_query, &status, WNOHANG) == pid_query) {
        pid_query = 0;
        read_pids();
        has_failed = status != 0;
        if (has_failed)
            fputs("mpiexec: cannot find the ranks for the debugger\n", stderr);
        if (has_failed && options.holds_ranks)
            kill(launcher, SIGTERM);
        else if (debugger_publish() && options.holds_ranks)
            start(release_ranks, places);
    }
    if (pid_query || has_failed || !debugger_is_waiting())
        return;
    if (!(pid_list = fdopen(memfd_create("pids", MFD_CLOEXEC), "r")))
        die(STATUS_FAILED, "cannot make a file for the ranks' pids: %m");
    pid_query = start(query_pids, places);
}

static void take_timeout_step(layout places)
{
    if (stage == RUNNING) {
        fprintf(stderr, "mpiexec: ending the job after its timeout of %g seconds\n",
                options.timeout);
        start_query(places);
        stage = QUERIED;
    } else {
        kill(launcher, stage == QUERIED ? SIGTERM : SIGKILL);
        stage = TERMINATED;
    }
    set_alarm(stage == QUERIED ? QUERY_SECONDS : KILL_SECONDS);
}

static void export_job_key(void)
{
    uint64_t key;
    if (getrandom(&key, sizeof key, 0) != sizeof key)
        die(STATUS_FAILED, "cannot generate a name for the job: %m");
    putenv(formatted(JOB_KEY_VARIABLE "=%016" PRIx64, key));
}

static sigset_t block_signals(void)
{
    static const int numbers[] = {SIGCHLD, SIGALRM, SIGURG,  SIGHUP, SIGINT,
                                  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t taken;
    sigemptyset(&taken);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&taken, numbers[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &taken, &given_mask);
    return taken;
}

int monitor_run(layout places)
{
    export_job_key();
    unsetenv("MPIEXEC_TIMEOUT"); /* the launchers differ in the status for their own timeouts */
    sigset_t taken = block_signals();
    options.holds_ranks = debugger_is_waiting();
    launcher = start(launcher_exec_job, places);
    if (options.timeout > 0)
        set_alarm(options.timeout);
    int status, ending_signal = 0;
    for (siginfo_t caught; waitpid(launcher, &status, WNOHANG) == 0;) {
        if (query && waitpid(query, NULL, WNOHANG) == query) {
            query = 0;
            if (stage == QUERIED)
                set_alarm(REPORT_SECONDS);
        }
        serve_debugger(places);
        int number = sigwaitinfo(&taken, &caught); /* a debugger that attaches interrupts it */
        if (number == SIGHUP || number == SIGINT || number == SIGQUIT || number == SIGTERM)
            ending_signal = number;
        if (number == SIGALRM) {
            take_timeout_step(places);
        } else if (number == SIGURG) {
            fputs("mpiexec: the job goes on; this is its state\n", stderr);
            start_query(places);
        } else if (number > 0 && number != SIGCHLD && caught.si_code != SI_KERNEL) {
            kill(launcher, number); /* the terminal's signals have reached it already */
        }
    }
    if (stage != RUNNING)
        return STATUS_TIMEOUT;
    if (status == 0 && ending_signal) /* Hydra may call a job that it has ended a success */
        return STATUS_SIGNAL + ending_signal;
    return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNAL + WTERMSIG(status);
}
