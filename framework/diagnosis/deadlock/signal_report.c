/* A signal may interrupt anything, so the handler touches no MPI object. An idle rank saves its
   waits in a file twice a second, and the handler has `mpiexec --weft-state` print them. */
#include "diagnosis/deadlock/signal_report.h"

#include "progress/idle.h"
#include "util/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>
#include <weft/descriptor.h>
#include <weft/util.h>

static pid_t rank_pid;
static atomic_int saved_file = -1;
static _Atomic int64_t idle_since, idle_until, reported_at;

void weft_signal_report_save(weft_record *record, int64_t since, int64_t until)
{
    if (saved_file < 0)
        saved_file = weft_descriptor(memfd_create("weft-waits", MFD_CLOEXEC));
    if (weft_record_write(record, saved_file)) {
        idle_since = since;
        idle_until = until;
    }
}

/* At a timeout, SIGTERM follows a SIGURG, and would repeat its report. */
static bool is_in_long_unreported_wait(void)
{
    int64_t now = weft_now();
    return now - idle_until < WEFT_MILLISECOND * 2 * WEFT_IDLE_PERIOD_MS &&
           idle_until - idle_since >= WEFT_LONG_WAIT_SECONDS * WEFT_SECOND &&
           now - reported_at > 20 * WEFT_SECOND;
}

static void on_signal(int number);

/* A handler that the program has set since may call ours, and then decides what happens. */
static bool is_still_ours(int number)
{
    struct sigaction present;
    return sigaction(number, NULL, &present) == 0 && present.sa_handler == on_signal;
}

/* The facts start with the words of the identity record. */
static void on_signal(int number)
{
    int cause = errno;
    if (getpid() == rank_pid && (number == SIGURG || is_in_long_unreported_wait())) {
        char facts[160];
        snprintf(facts, sizeof facts, "%" PRIu64 ":%d:%d:%" PRIuPTR ":%" PRIuPTR ":%d:%d",
                 weft_our_job->id, weft_our_job->rank, rank_pid, (uintptr_t)weft_our_job,
                 (uintptr_t)&weft_current_call, number, saved_file < 0 ? 0 : saved_file);
        weft_run_reporter("--weft-state", facts);
        reported_at = weft_now();
    }
    if (number == SIGTERM && is_still_ours(number)) {
        /* The signal reaches other hosts later. A rank there must not see our end first. */
        if (getpid() == rank_pid && weft_our_job->node_count > 1)
            weft_nap(WEFT_SECOND / 2);
        signal(number, SIG_DFL);
        raise(number);
    }
    errno = cause;
}

void weft_signal_report_start(void)
{
    static const int numbers[] = {SIGURG, SIGTERM};
    struct sigaction ours = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, present;
    sigfillset(&ours.sa_mask);
    rank_pid = getpid();
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (sigaction(numbers[i], NULL, &present) == 0 && present.sa_handler == SIG_DFL)
            sigaction(numbers[i], &ours, NULL);
}
