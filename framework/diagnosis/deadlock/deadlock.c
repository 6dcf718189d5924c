/* Tells mpiexec, again and again while it lasts, what an idle process waits for. A process that
   computes or is stopped says nothing, and so can never be taken for stuck. */
#include "diagnosis/deadlock/deadlock.h"

#include "diagnosis/deadlock/signal_report.h"
#include "diagnosis/deadlock/threads.h"
#include "mca/param.h"
#include "pml/select.h"
#include "proc/runtime.h"
#include "progress/idle.h"
#include "progress/lock.h"
#include "progress/progress.h"
#include "progress/report.h"

#include <inttypes.h>
#include <unistd.h>
#include <weft/peer.h>
#include <weft/util.h>

enum { MAX_THREADS_SHOWN = 8 };

const char *(*weft_deadlock_remark)(void);

static bool is_enabled, expects_threads;
static int64_t warn_after;

WEFT_CORE_PARAMS({"deadlock", WEFT_PARAM_BOOL, "true", &is_enabled,
                  .help = "Say what the ranks of a stuck job wait for; on one host, also end it"},
                 {"deadlock_warn_after", WEFT_PARAM_INT, "60", &warn_after,
                  "Seconds after which a job that only seems stuck is described once, and goes on",
                  .least = 1, .most = INT32_MAX})

typedef struct waiter_summary {
    weft_record *record;
    int waiters;
    bool awaits_outsider, awaits_thread;
} waiter_summary;

static void add_process(weft_record *record, weft_proc process)
{
    weft_proc_id id = process >= 0 ? weft_proc_identify(process) : (weft_proc_id){0};
    weft_record_add(record, "%" PRIu64, id.job);
    weft_record_add(record, "%d", id.rank);
}

static void add_waiter(const weft_call_site *call, const weft_condition *condition, void *subject,
                       void *context)
{
    waiter_summary *all = context;
    weft_report report = {0};
    if (condition->describe)
        condition->describe(subject, &report);
    all->awaits_outsider |= report.awaits_outsider;
    all->awaits_thread |= report.awaits_thread;
    if (all->waiters++ >= MAX_THREADS_SHOWN)
        return;
    int kept = (int)weft_min(report.count, WEFT_REPORT_ITEMS);
    weft_record_add(all->record, "%s", call->function ? call->function : "MPI");
    weft_record_add(all->record, "%" PRIuPTR, (uintptr_t)weft_caller_of(call));
    weft_record_add(all->record, "%d", kept);
    weft_record_add(all->record, "%d", report.count - kept);
    for (int item = 0; item < kept; item++) {
        add_process(all->record, report.items[item].process);
        weft_record_add(all->record, "%s", report.items[item].text);
    }
}

/* Why the wait will probably end though no other rank acts, or "". It asks every source, since
   one may need the question to send what the others count. */
static const char *find_activity(const waiter_summary *all)
{
    bool is_settled = true;
    for (const weft_source *source = weft_sources; source; source = source->next)
        is_settled &= !source->settled || source->settled();
    WEFT_FOR_EACH_PEER (peer)
        is_settled &= peer->fetches == 0;
    if (!is_settled)
        return "data is in flight";
    if (all->awaits_outsider)
        return "a process outside the job may act";
    return weft_debugger_is_attached() ? "a debugger is attached" : "";
}

/* Why we cannot prove that the wait will not end, or "". */
static const char *find_doubt(const waiter_summary *all)
{
    bool threads_count = expects_threads || weft_lock_is_shared() || all->awaits_thread;
    if (threads_count && weft_other_threads_may_act(all->waiters))
        return "other threads are outside MPI";
    bool is_opaque = !weft_pml_get_limits()->counts_packets;
    for (const weft_source *source = weft_sources; source; source = source->next)
        is_opaque |= source->arm && !source->settled;
    return is_opaque ? "a component does not tell what it has in flight" : "";
}

/* The packets that we have received in all, and those that we have sent to each peer. */
static void add_packet_counts(weft_record *record)
{
    int64_t received = 0, receivers = 0;
    WEFT_FOR_EACH_PEER (peer) {
        received += peer->packets_received;
        receivers += peer->packets_sent > 0;
    }
    weft_record_add(record, "%" PRId64, received);
    weft_record_add(record, "%" PRId64, receivers);
    WEFT_FOR_EACH_PEER (peer)
        if (peer->packets_sent > 0) {
            add_process(record, peer->link.peer);
            weft_record_add(record, "%" PRId64, peer->packets_sent);
        }
}

/* The words are in the order in which tools/mpiexec/diagnosis/deadlock.c reads them. */
static void report_idle(int64_t since, int64_t until)
{
    weft_record record;
    waiter_summary all = {.record = &record};
    weft_record_start(&record, "idle");
    weft_record_add(&record, "%" PRId64, since);
    weft_record_add(&record, "%" PRId64, until);
    weft_waiters_visit(add_waiter, &all);
    weft_record_add(&record, "%s", "");
    weft_record_add(&record, "%s", find_activity(&all));
    weft_record_add(&record, "%s", find_doubt(&all));
    weft_record_add(&record, "%" PRId64, warn_after);
    add_packet_counts(&record);
    const char *remark = weft_deadlock_remark ? weft_deadlock_remark() : NULL;
    weft_record_add(&record, "%s", remark ? remark : "");
    uint64_t job;
    for (size_t place = 0; weft_other_job_at(place, &job); place++)
        weft_record_add(&record, "%" PRIu64, job);
    if (weft_mpiexec_is_ours())
        weft_mpiexec_tell(&record);
    else
        weft_signal_report_save(&record, since, until);
}

/* With the two addresses, mpiexec can see our latest call even while we compute. */
void weft_deadlock_start(void)
{
    if (!weft_mpiexec_is_ours()) {
        if (is_enabled && weft_our_job->size > 1) {
            weft_signal_report_start();
            weft_idle_watcher = report_idle;
        }
        return;
    }
    weft_record record;
    weft_record_start(&record, "identity");
    add_process(&record, weft_our_job->rank);
    weft_record_add(&record, "%d", getpid());
    weft_record_add(&record, "%" PRIuPTR, (uintptr_t)weft_our_job);
    weft_record_add(&record, "%" PRIuPTR, (uintptr_t)&weft_current_call);
    weft_mpiexec_tell(&record);
    if (is_enabled)
        weft_idle_watcher = report_idle;
}

void weft_deadlock_note_finalized(void)
{
    if (!weft_idle_watcher || !weft_mpiexec_is_ours())
        return;
    weft_record record;
    weft_record_start(&record, "packets");
    add_packet_counts(&record);
    weft_mpiexec_tell(&record);
}

void weft_deadlock_expect_threads(void)
{
    expects_threads = true;
}
