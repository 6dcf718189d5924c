/* Judges each rank's exit, reacts to signals and the timeout, and ends what is left. */
#include "ending.h"

#include "keeper.h"
#include "picture.h"
#include "pmi.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const double GRACE_SECONDS = 0.5, LINGER_SECONDS = 1, READER_SECONDS = 1.5;

static enum {
    RUNNING,
    INTERRUPTED, /* the ranks have been passed a signal, and SIGTERM follows */
    TERMINATED,
    KILLED,
} stage;

static int exit_status = -1; /* until the first failure */
static int living_ranks;
static bool has_children;
static bool reader_is_late; /* we were told to stop, and our output is still not taken */
static watch signals, next_step, time_limit, reader_limit;

static void signal_ranks(int signal)
{
    for (const job *each = jobs; each; each = each->next)
        for (int number = 0; number < each->size; number++)
            if (each->ranks[number].pid > 0)
                kill(each->ranks[number].pid, signal);
}

static bool is_stand_in(void)
{
    return jobs && jobs->ranks->is_adopted;
}

static void signal_all(int signal)
{
    if (!signal_descendants(signal))
        signal_ranks(signal);
    else if (is_stand_in() && jobs->ranks->pid > 0)
        kill(jobs->ranks->pid, signal);
}

static void take_next_step(void *unused)
{
    (void)unused;
    if (stage < TERMINATED) {
        stage = TERMINATED;
        signal_all(SIGTERM);
        watch_set_timer(&next_step, GRACE_SECONDS);
    } else {
        stage = KILLED;
        signal_ranks(SIGKILL);
        kill_descendants();
    }
}

/* Returns whether this is the first reason to end. */
static bool note_failure(int status)
{
    if (stage == RUNNING && exit_status < 0)
        exit_status = status;
    return stage == RUNNING;
}

bool end_job(int status)
{
    int cause = errno;
    bool is_first = note_failure(status);
    if (is_first)
        take_next_step(NULL);
    errno = cause;
    return is_first;
}

bool job_is_ending(void)
{
    return stage != RUNNING;
}

void rank_has_started(const rank *started)
{
    living_ranks++;
    has_children |= !started->is_adopted;
}

int ranks_living(void)
{
    return living_ranks;
}

/* The others would wait for that rank for ever. */
static void check_all_use_mpi(const job *checked)
{
    if (checked->uses_mpi && checked->left_without_mpi && end_job(STATUS_FAILED))
        say("mpiexec: %s exited without starting MPI, which other ranks use",
            rank_label(checked->left_without_mpi));
}

void rank_starts_mpi(rank *starter)
{
    if (starter->is_active && end_job(STATUS_FAILED))
        say("mpiexec: %s started an MPI program, though its last one did not finalize",
            rank_label(starter));
    starter->is_active = true;
    starter->mpi_starts++;
    starter->job->uses_mpi = true;
    check_all_use_mpi(starter->job);
}

static void judge_exit(const rank *ended, int status)
{
    const char *name = ended->program->argv[0];
    if (ended->is_active) {
        if (end_job(status ? status : STATUS_FAILED))
            say("mpiexec: %s (%s) exited with status %d without finalizing MPI", rank_label(ended),
                name, status);
    } else if (status != 0) {
        /* Nobody waits for a rank that has finalized, so the others may finish their work. */
        bool is_first = exit_status < 0;
        if (ended->mpi_starts > 0 ? note_failure(status) && is_first : end_job(status))
            say("mpiexec: %s (%s) exited with status %d", rank_label(ended), name, status);
    } else if (ended->mpi_starts == 0 && !ended->job->left_without_mpi) {
        ended->job->left_without_mpi = ended;
        check_all_use_mpi(ended->job);
    }
}

/* A child that holds a rank's output, such as tee, gets a moment to finish. */
static void count_out(void)
{
    if (--living_ranks == 0 && stage == RUNNING)
        watch_set_timer(&next_step, LINGER_SECONDS);
}

void adopted_rank_has_ended(rank *ended)
{
    ended->pid = 0;
    if (ended->is_active && end_job(STATUS_FAILED) && living_ranks > 1)
        say("mpiexec: ending the spawned processes, as their parent has not finalized MPI");
    count_out();
}

static void rank_has_ended(rank *ended, int wait_status)
{
    ended->pid = 0;
    rank_drain(ended);
    pmi_close(ended);
    if (WIFEXITED(wait_status))
        judge_exit(ended, WEXITSTATUS(wait_status));
    else if (end_job(STATUS_SIGNAL + WTERMSIG(wait_status)))
        say("mpiexec: %s (%s) was killed by signal %d (%s)", rank_label(ended),
            ended->program->argv[0], WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
    count_out();
}

static rank *find_rank(pid_t pid)
{
    for (job *each = jobs; each; each = each->next)
        for (int number = 0; number < each->size; number++)
            if (each->ranks[number].pid == pid)
                return &each->ranks[number];
    return NULL;
}

static void reap(void)
{
    int wait_status;
    pid_t pid;
    while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0) {
        rank *ended = find_rank(pid);
        if (ended)
            rank_has_ended(ended, wait_status);
    }
    has_children = pid == 0;
}

static void stop_waiting_for_reader(void *unused)
{
    (void)unused;
    reader_is_late = true;
}

static void interrupt(const struct signalfd_siginfo *caught)
{
    int signal = (int)caught->ssi_signo;
    watch_set_timer(&reader_limit, READER_SECONDS);
    if (!note_failure(STATUS_SIGNAL + signal))
        return;
    stage = signal == SIGTERM ? TERMINATED : INTERRUPTED;
    if (!signal_is_from_keyboard(signal, caught->ssi_code))
        signal_all(signal);
    watch_set_timer(&next_step, GRACE_SECONDS);
    say("mpiexec: ending the job on signal %d (%s)", signal, strsignal(signal));
}

static void signals_ready(void *unused, short found)
{
    (void)unused, (void)found;
    struct signalfd_siginfo caught;
    if (read(signals.descriptor, &caught, sizeof caught) != sizeof caught)
        return;
    int signal = (int)caught.ssi_signo;
    if (signal == SIGCHLD) {
        reap();
    } else if (signal == SIGUSR1 || signal == SIGUSR2) {
        signal_ranks(signal);
    } else if (signal == SIGURG) {
        picture_show("mpiexec: the job goes on; this is its state", false);
    } else if (signal == KEEPER_DIED) {
        kill_descendants();
        _exit(STATUS_FAILED);
    } else if (!is_stand_in() || !signal_is_from_keyboard(signal, caught.ssi_code)) {
        interrupt(&caught);
    }
}

static void time_is_up(void *unused)
{
    (void)unused;
    watch_set_timer(&reader_limit, READER_SECONDS);
    if (job_is_ending())
        return;
    char *title =
        formatted("mpiexec: ending the job after its timeout of %g seconds", options.timeout);
    picture_show(title, false);
    free(title);
    end_job(STATUS_TIMEOUT);
}

void ending_prepare(void)
{
    int descriptor = signalfd(-1, keeper_signals(), SFD_CLOEXEC | SFD_NONBLOCK);
    if (descriptor < 0)
        die(STATUS_FAILED, "cannot listen for signals: %m");
    signals = (watch){.descriptor = descriptor, .events = POLLIN, .ready = signals_ready};
    next_step.expired = take_next_step;
    time_limit.expired = time_is_up;
    reader_limit.expired = stop_waiting_for_reader;
    if (options.timeout > 0)
        watch_set_timer(&time_limit, options.timeout);
    loop_add(&signals);
    loop_add(&next_step);
    loop_add(&time_limit);
    loop_add(&reader_limit);
}

/* After a success, a process that has detached itself from its rank's output is left alone. */
static bool processes_are_over(void)
{
    if (stage == RUNNING)
        return living_ranks == 0 && (!has_children || !output_is_open());
    return stage == KILLED || (!has_children && living_ranks == 0);
}

int ending_await(void)
{
    while (!processes_are_over())
        loop_turn();
    next_step.deadline = 0;
    for (job *each = jobs; each; each = each->next)
        for (int number = 0; number < each->size; number++)
            rank_drain(&each->ranks[number]);
    while (output_is_queued() && !reader_is_late)
        loop_turn();
    return exit_status < 0 ? 0 : exit_status;
}
