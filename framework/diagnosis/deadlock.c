/* Tells mpiexec, again and again while it lasts, what an idle process waits for. A process that
   computes or is stopped says nothing, and so can never be taken for stuck. */
#include "diagnosis/deadlock.h"

#include "base/idle.h"
#include "base/lock.h"
#include "base/param.h"
#include "base/progress.h"
#include "base/report.h"
#include "runtime/runtime.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_THREADS_SHOWN = 8 };

const char *(*weft_deadlock_remark)(void);

static bool is_enabled, expects_threads;

WEFT_CORE_PARAMS({"deadlock", WEFT_PARAM_BOOL, "true", &is_enabled,
                  .help = "Under Weft's mpiexec, end a job that is stuck, and say why"})

typedef struct census {
    weft_record *record;
    int waiters;
    bool awaits_outsider;
} census;

static void add_process(weft_record *record, weft_proc process)
{
    weft_proc_id id = process >= 0 ? weft_proc_identify(process) : (weft_proc_id){0};
    weft_record_add(record, "%" PRIu64, id.job);
    weft_record_add(record, "%d", id.rank);
}

static void add_waiter(const weft_call_site *call, const weft_condition *condition, void *subject,
                       void *context)
{
    census *all = context;
    weft_report report = {0};
    if (condition->describe)
        condition->describe(subject, &report);
    all->awaits_outsider |= report.awaits_outsider;
    if (all->waiters++ >= MOST_THREADS_SHOWN)
        return;
    int kept = report.count < WEFT_REPORT_ITEMS ? report.count : WEFT_REPORT_ITEMS;
    weft_record_add(all->record, "%s", call->function ? call->function : "MPI");
    weft_record_add(all->record, "%" PRIuPTR, (uintptr_t)weft_caller_of(call));
    weft_record_add(all->record, "%d", kept);
    weft_record_add(all->record, "%d", report.count - kept);
    for (int item = 0; item < kept; item++) {
        add_process(all->record, report.items[item].process);
        weft_record_add(all->record, "%s", report.items[item].text);
    }
}

/* A number in /proc/self/status, or -1. */
static long read_status(const char *key)
{
    FILE *status = fopen("/proc/self/status", "re");
    if (!status)
        return -1;
    char line[128];
    long number = -1;
    while (number < 0 && fgets(line, sizeof line, status))
        if (strncmp(line, key, strlen(key)) == 0)
            number = strtol(line + strlen(key), NULL, 10);
    fclose(status);
    return number;
}

/* Why the wait might end though no other rank acts, or "". */
static const char *find_hope(const census *all)
{
    for (const weft_source *source = weft_sources; source; source = source->next)
        if (source->settled && !source->settled())
            return "data is in flight";
    if (all->awaits_outsider)
        return "a process outside the job may act";
    if ((expects_threads || weft_lock_bias.mutex_held) && read_status("Threads:") != all->waiters)
        return "other threads are outside MPI";
    return read_status("TracerPid:") > 0 ? "a debugger is attached" : "";
}

/* The words are in the order in which tools/mpiexec/standstill.c reads them. */
static void tell_idleness(int64_t since, int64_t until)
{
    weft_record record;
    census all = {.record = &record};
    weft_record_start(&record, "idle");
    weft_record_add(&record, "%" PRId64, since);
    weft_record_add(&record, "%" PRId64, until);
    weft_waiters_visit(add_waiter, &all);
    weft_record_add(&record, "%s", "");
    weft_record_add(&record, "%s", find_hope(&all));
    const char *remark = weft_deadlock_remark ? weft_deadlock_remark() : NULL;
    weft_record_add(&record, "%s", remark ? remark : "");
    uint64_t job;
    for (size_t place = 0; weft_other_job_at(place, &job); place++)
        weft_record_add(&record, "%" PRIu64, job);
    weft_mpiexec_tell(&record);
}

/* With the two addresses, mpiexec can see our latest call even while we compute. */
void weft_deadlock_start(void)
{
    if (!weft_mpiexec_is_ours())
        return;
    weft_record record;
    weft_record_start(&record, "identity");
    add_process(&record, weft_our_job->rank);
    weft_record_add(&record, "%d", getpid());
    weft_record_add(&record, "%" PRIuPTR, (uintptr_t)weft_our_job);
    weft_record_add(&record, "%" PRIuPTR, (uintptr_t)&weft_current_call);
    weft_mpiexec_tell(&record);
    if (is_enabled)
        weft_idle_watcher = tell_idleness;
}

void weft_deadlock_expect_threads(void)
{
    expects_threads = true;
}
