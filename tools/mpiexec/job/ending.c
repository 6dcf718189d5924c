/* Checks each rank's exit, and ends what is left after a failure, a signal or the timeout. */
#include "ending.h"

#include "../diagnosis/deadlock.h"
#include "../diagnosis/report.h"
#include "../server/pmi.h"
#include "descendants.h"
#include "signals.h"
#include "terminal.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const double STEP_SECONDS = 0.5, READER_SECONDS = 1.5;

/* timeout(1) signals its child and then its process group, which is one request and not two. */
static const double ECHO_SECONDS = 0.1;

static enum {
    RUNNING,
    INTERRUPTED, /* the ranks have been passed a signal, and SIGTERM follows */
    IN_GRACE,    /* they have been passed SIGTERM, and may be writing a checkpoint */
    TERMINATED,
    KILLED,
} stage;

static int exit_status = -1; /* until the first failure */
static int living_ranks;
static bool has_children;
static bool output_is_late;   /* the ranks have ended, and what they started still holds it open */
static bool was_told_to_stop; /* so that we do not wait long for our reader */
static bool reader_is_late;
static double grace_began;
static watch next_step, time_limit, output_limit, reader_limit;

/* The program that started a singleton daemon is not among our descendants. */
static void signal_all(int signal)
{
    signal_job(signal, 0);
    if (jobs && jobs->ranks->is_adopted && jobs->ranks->pid > 0)
        kill(jobs->ranks->pid, signal);
}

static void take_next_step(void *unused)
{
    (void)unused;
    if (stage < IN_GRACE) {
        stage = TERMINATED;
        signal_all(SIGTERM);
        watch_set_timer(&next_step, STEP_SECONDS);
        return;
    }
    if (stage == IN_GRACE && options.grace > 0)
        say("mpiexec: killing the ranks, which have not ended within %g seconds (--grace)",
            options.grace);
    stage = KILLED;
    terminal_take_back();
    signal_all(SIGKILL);
    kill_descendants();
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

/* A rank says that it is disconnected before the barrier in MPI_Comm_disconnect. So once any rank
   has left that call, we have heard from all. */
static bool is_disconnected(const job *spawned)
{
    if (spawned->remote_spawner)
        return spawned->is_released;
    for (int number = 0; number < spawned->size; number++)
        if (!spawned->ranks[number].is_disconnected)
            return false;
    return true;
}

bool end_job_of(const rank *failed, int status)
{
    job *its = failed->job;
    if (its->has_failed)
        return false;
    if (its == jobs || stage != RUNNING || !is_disconnected(its))
        return end_job(status);
    its->has_failed = true;
    for (const rank *each = its->ranks; each < its->ranks + its->size; each++)
        if (each->pid > 0)
            kill(-each->pid, SIGKILL);
    return note_failure(status);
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
    starter->is_disconnected = false;
    starter->mpi_starts++;
    starter->job->uses_mpi = true;
    check_all_use_mpi(starter->job);
}

static void check_exit(const rank *ended, int status)
{
    const char *name = ended->program->argv[0];
    if (ended->is_active) {
        if (end_job_of(ended, status ? status : STATUS_FAILED))
            say("mpiexec: %s (%s) exited with status %d without finalizing MPI", rank_label(ended),
                name, status);
    } else if (status != 0) {
        /* Nobody waits for a rank that has finalized, so the others may finish their work. */
        bool is_first = exit_status < 0;
        if (ended->mpi_starts > 0 ? note_failure(status) && is_first : end_job_of(ended, status))
            say("mpiexec: %s (%s) exited with status %d", rank_label(ended), name, status);
    } else if (ended->mpi_starts == 0 && !ended->job->left_without_mpi) {
        ended->job->left_without_mpi = ended;
        check_all_use_mpi(ended->job);
    }
}

/* A child that holds a rank's output, such as a filter, gets time to finish. */
static void count_ended_rank(void)
{
    if (--living_ranks == 0 && stage == RUNNING)
        watch_set_timer(&output_limit, options.output_wait);
}

static void stop_waiting_for_output(void *unused)
{
    (void)unused;
    if (stage != RUNNING || !has_children || !output_is_open())
        return;
    if (output_is_queued() && options.output_wait > 0) { /* it is our reader that holds them back */
        watch_set_timer(&output_limit, options.output_wait);
        return;
    }
    output_is_late = true;
    char *names = name_descendants();
    say("mpiexec: the ranks' output is still open %g seconds after their end (--output-wait); "
        "left running: %s",
        options.output_wait, names);
    free(names);
}

void adopted_rank_has_ended(rank *ended)
{
    ended->pid = 0;
    if (ended->is_active && end_job(STATUS_FAILED) && living_ranks > 1)
        say("mpiexec: ending the spawned processes, as their parent has not finalized MPI");
    count_ended_rank();
}

static void rank_has_ended(rank *ended, int wait_status)
{
    pid_t group = ended->pid;
    ended->pid = 0;
    terminal_end_probe(group);
    if (group == terminal_borrower())
        signals_reclaim_terminal();
    rank_drain(ended);
    /* SIGTERM ends a script at once, while its MPI program may go on to write a checkpoint. */
    if (stage != IN_GRACE || kill(-group, 0) != 0)
        pmi_close(ended);
    if (WIFEXITED(wait_status))
        check_exit(ended, WEXITSTATUS(wait_status));
    else if (end_job_of(ended, STATUS_SIGNAL + WTERMSIG(wait_status)))
        say("mpiexec: %s (%s) was killed by signal %d (%s)", rank_label(ended),
            ended->program->argv[0], WTERMSIG(wait_status), strsignal(WTERMSIG(wait_status)));
    count_ended_rank();
}

static rank *find_rank(pid_t pid)
{
    FOR_EACH_RANK (each)
        if (each->pid == pid)
            return each;
    return NULL;
}

void ending_reap(void)
{
    int wait_status;
    pid_t pid;
    while ((pid = waitpid(-1, &wait_status, WNOHANG | WUNTRACED)) > 0) {
        rank *changed = find_rank(pid);
        if (WIFSTOPPED(wait_status)) {
            pid_t group = changed ? pid : terminal_probed_by(pid);
            if (group && (WSTOPSIG(wait_status) == SIGTTIN || WSTOPSIG(wait_status) == SIGTTOU))
                signals_serve_terminal(group);
        } else if (changed) {
            rank_has_ended(changed, wait_status);
        } else if (terminal_note_exit(pid, wait_status)) {
            signals_reclaim_terminal();
        }
    }
    has_children = pid == 0;
}

static void stop_waiting_for_reader(void *unused)
{
    (void)unused;
    reader_is_late = true;
}

void end_grace(void)
{
    if (stage != IN_GRACE)
        return;
    stage = TERMINATED;
    watch_set_timer(&next_step, STEP_SECONDS);
}

void end_on_signal(int signal, pid_t spared)
{
    was_told_to_stop = true;
    if (!reader_limit.deadline)
        watch_set_timer(&reader_limit, READER_SECONDS);
    if (signal != SIGTERM || loop_now() > grace_began + ECHO_SECONDS)
        end_grace();
    if (!note_failure(STATUS_SIGNAL + signal))
        return;
    char *title = formatted("mpiexec: ending the job on signal %d (%s)", signal, strsignal(signal));
    bool shows_waits = signal == SIGTERM && some_rank_has_waited_long();
    if (shows_waits)
        report_show(title, false);
    stage = signal == SIGTERM ? IN_GRACE : INTERRUPTED;
    signal_job(signal, spared);
    grace_began = loop_now();
    watch_set_timer(&next_step, stage == IN_GRACE ? options.grace : STEP_SECONDS);
    if (!shows_waits)
        say("%s", title);
    free(title);
}

static void time_is_up(void *unused)
{
    (void)unused;
    was_told_to_stop = true;
    watch_set_timer(&reader_limit, READER_SECONDS);
    end_grace();
    if (job_is_ending())
        return;
    char *title =
        formatted("mpiexec: ending the job after its timeout of %g seconds", options.timeout);
    report_show(title, false);
    free(title);
    end_job(STATUS_TIMEOUT);
}

void ending_prepare(void)
{
    next_step.expired = take_next_step;
    time_limit.expired = time_is_up;
    output_limit.expired = stop_waiting_for_output;
    reader_limit.expired = stop_waiting_for_reader;
    if (options.timeout > 0)
        watch_set_timer(&time_limit, options.timeout);
    loop_add(&next_step);
    loop_add(&time_limit);
    loop_add(&output_limit);
    loop_add(&reader_limit);
}

/* After a success, a process that has detached itself from its rank's output is left alone. */
static bool processes_are_over(void)
{
    if (stage == RUNNING)
        return living_ranks == 0 && (!has_children || !output_is_open() || output_is_late);
    return stage == KILLED || (!has_children && living_ranks == 0);
}

int ending_await(void)
{
    while (!processes_are_over())
        loop_turn();
    next_step.deadline = output_limit.deadline = 0;
    reader_is_late = false;
    if (was_told_to_stop)
        watch_set_timer(&reader_limit, READER_SECONDS);
    FOR_EACH_RANK (each)
        rank_drain(each);
    while (output_is_queued() && !reader_is_late)
        loop_turn();
    return exit_status < 0 ? 0 : exit_status;
}
