/* Finds a deadlock: a stretch of time in which every rank was idle, after which each looked for
   work in vain, and during which every packet that had been sent had also been received. */
#include "standstill.h"

#include "ending.h"
#include "picture.h"
#include "progress/idle.h"

#include <stdlib.h>

static const double PERIOD_SECONDS = WEFT_IDLE_PERIOD_MS / 1000.0;
static const double QUIET_SECONDS = 0.9; /* of that stretch */
static const double BATCH_SECONDS = 0.1; /* the ranks speak at about the same time */

static watch next_verdict;

void standstill_take_identity(rank *witness, reader *from)
{
    if (!witness->testimony)
        witness->testimony = allocate(1, sizeof *witness->testimony);
    testimony *said = witness->testimony;
    free(said->record);
    *said = (testimony){0};
    said->job = read_wide(from);
    said->rank = read_number(from);
    said->pid = read_number(from);
    said->job_address = read_wide(from);
    said->call_address = read_wide(from);
}

bool rank_is_idle(const rank *asked)
{
    if (asked->has_ended || !asked->testimony || !asked->testimony->record)
        return false;
    double age = loop_now() - asked->testimony->until; /* negative in another time namespace */
    return age >= 0 && age < 2 * PERIOD_SECONDS;
}

rank *rank_known_as(uint64_t id, int number)
{
    for (job *each = jobs; each; each = each->next) {
        const testimony *said = number < each->size ? each->ranks[number].testimony : NULL;
        if (said && said->job == id && said->rank == number)
            return &each->ranks[number];
    }
    return NULL;
}

static bool knows_only_our_jobs(const testimony *said)
{
    for (reader ids = said->other_jobs; ids.next < ids.end;)
        if (!rank_known_as(read_wide(&ids), 0) || ids.is_faulty)
            return false;
    return true;
}

/* Narrows the stretch to the rank's part of it. False if the rank may yet act. */
static bool is_stuck(const rank *asked, double *since, double *until)
{
    const testimony *said = asked->testimony;
    if (!asked->has_ended && (!rank_is_idle(asked) || said->activity || !knows_only_our_jobs(said)))
        return false;
    double start = asked->has_ended ? asked->ended_at : said->since;
    *since = start > *since ? start : *since;
    if (!asked->has_ended && said->until < *until)
        *until = said->until;
    return true;
}

#define FOR_EACH_RANK(name)                                                                        \
    for (job *name##_job = jobs; name##_job; name##_job = name##_job->next)                        \
        for (rank *name = name##_job->ranks; name < name##_job->ranks + name##_job->size; name++)

static void add_packets_due(const testimony *sender)
{
    reader counts = sender->packets_sent;
    for (int left = sender->receiver_count; left > 0; left--) {
        uint64_t id = read_wide(&counts);
        const rank *receiver = rank_known_as(id, read_number(&counts));
        uint64_t packets = read_wide(&counts);
        if (receiver)
            receiver->testimony->packets_due += packets;
    }
}

/* Packets to a rank that has ended do not matter. */
static bool has_packets_in_flight(void)
{
    bool any = false;
    FOR_EACH_RANK(each)
    if (each->testimony)
        each->testimony->packets_due = 0;
    FOR_EACH_RANK(each)
    if (each->testimony && each->testimony->record)
        add_packets_due(each->testimony);
    FOR_EACH_RANK(each)
    any |= !each->has_ended && each->testimony->packets_due != each->testimony->packets_received;
    return any;
}

static void warn_once(double seconds)
{
    static bool has_warned;
    if (has_warned)
        return;
    has_warned = true;
    char *title = formatted("mpiexec: every rank has waited in MPI for %d seconds. This may be a "
                            "deadlock, but there is no proof, so the job goes on",
                            (int)seconds);
    picture_show(title, false);
    free(title);
}

static void judge(void *unused)
{
    (void)unused;
    double since = 0, until = loop_now();
    const testimony *doubter = NULL;
    FOR_EACH_RANK(each)
    {
        if (!is_stuck(each, &since, &until))
            return;
        if (!each->has_ended && each->testimony->doubt)
            doubter = each->testimony;
    }
    if (until - since < (doubter ? doubter->warn_after : QUIET_SECONDS) || ranks_living() == 0 ||
        job_is_ending() || has_packets_in_flight())
        return;
    if (doubter) {
        warn_once(until - since);
        return;
    }
    picture_show("deadlock: every rank waits in MPI or has ended, and nothing is in flight", true);
    end_job(STATUS_FAILED);
}

static void read_packet_counts(reader *from, testimony *said)
{
    said->packets_received = read_wide(from);
    said->receiver_count = read_number(from);
    said->packets_sent = *from;
    for (int64_t word = 0; word < 3 * (int64_t)said->receiver_count && !from->is_faulty; word++)
        read_wide(from);
}

static void read_thread(reader *from, waiting_thread *thread)
{
    thread->caller = read_wide(from);
    thread->count = read_number(from);
    thread->more = read_number(from);
    from->is_faulty |= thread->count > MOST_AWAITED;
    for (int place = 0; place < thread->count && !from->is_faulty; place++) {
        awaited *thing = &thread->things[place];
        thing->job = read_wide(from);
        thing->rank = read_number(from);
        thing->text = read_word(from);
    }
}

static void read_idleness(reader *from, testimony *said)
{
    said->since = (double)read_wide(from) * 1e-9;
    said->until = (double)read_wide(from) * 1e-9;
    said->thread_count = 0;
    for (const char *function; (function = read_optional(from));) {
        from->is_faulty |= said->thread_count == MOST_THREADS;
        if (from->is_faulty)
            return;
        waiting_thread *thread = &said->threads[said->thread_count++];
        thread->function = function;
        read_thread(from, thread);
    }
    said->activity = read_optional(from);
    said->doubt = read_optional(from);
    said->warn_after = read_number(from);
    read_packet_counts(from, said);
    said->remark = read_optional(from);
    said->other_jobs = *from;
}

void standstill_take_state(rank *witness, reader *from, char *record, bool is_idle)
{
    testimony *said = witness->testimony;
    if (said) {
        said->until = 0;
        (is_idle ? read_idleness : read_packet_counts)(from, said);
        free(said->record);
        said->record = from->is_faulty ? NULL : record;
    }
    if (!said || from->is_faulty)
        free(record);
    if (!is_idle)
        return;
    if (!next_verdict.expired) {
        next_verdict.expired = judge;
        loop_add(&next_verdict);
    }
    if (next_verdict.deadline == 0)
        watch_set_timer(&next_verdict, BATCH_SECONDS);
}
