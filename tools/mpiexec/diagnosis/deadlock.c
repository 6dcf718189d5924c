/* Finds a deadlock: a time interval in which every rank was idle, after which each looked for
   work in vain, and during which every packet that had been sent had also been received. */
#include "deadlock.h"

#include "../job/ending.h"
#include "diagnosis/deadlock/signal_report.h"
#include "progress/idle.h"
#include "report.h"

#include <stdlib.h>

static const double PERIOD_SECONDS = WEFT_IDLE_PERIOD_MS / 1000.0;
static const double QUIET_SECONDS = 0.9; /* of that interval */
static const double BATCH_SECONDS = 0.1; /* the ranks report at about the same time */

static watch next_check;

void deadlock_take_identity(rank *client, reader *from)
{
    if (!client->state)
        client->state = allocate(1, sizeof *client->state);
    rank_state *state = client->state;
    free(state->record);
    *state = (rank_state){0};
    state->job = read_wide(from);
    state->rank = read_number(from);
    state->pid = read_number(from);
    state->job_address = read_wide(from);
    state->call_address = read_wide(from);
}

bool rank_is_idle(const rank *asked)
{
    if (asked->has_ended || !asked->state || !asked->state->record)
        return false;
    double age = loop_now() - asked->state->until; /* negative in another time namespace */
    return age >= 0 && age < 2 * PERIOD_SECONDS;
}

bool some_rank_has_waited_long(void)
{
    FOR_EACH_RANK (each)
        if (rank_is_idle(each) && each->state->until - each->state->since >= WEFT_LONG_WAIT_SECONDS)
            return true;
    return false;
}

rank *rank_known_as(uint64_t id, int number)
{
    for (job *each = jobs; each; each = each->next) {
        const rank_state *state = number < each->size ? each->ranks[number].state : NULL;
        if (state && state->job == id && state->rank == number)
            return &each->ranks[number];
    }
    return NULL;
}

static bool knows_only_our_jobs(const rank_state *state)
{
    for (reader ids = state->other_jobs; ids.next < ids.end;)
        if (!rank_known_as(read_wide(&ids), 0) || ids.is_malformed)
            return false;
    return true;
}

/* Narrows the interval to the rank's part of it. False if the rank may yet act. */
static bool is_stuck(const rank *asked, double *since, double *until)
{
    const rank_state *state = asked->state;
    if (!asked->has_ended &&
        (!rank_is_idle(asked) || state->activity || !knows_only_our_jobs(state)))
        return false;
    double start = asked->has_ended ? asked->ended_at : state->since;
    *since = start > *since ? start : *since;
    if (!asked->has_ended && state->until < *until)
        *until = state->until;
    return true;
}

static void add_packets_due(const rank_state *sender)
{
    reader counts = sender->packets_sent;
    for (int left = sender->receiver_count; left > 0; left--) {
        uint64_t id = read_wide(&counts);
        const rank *receiver = rank_known_as(id, read_number(&counts));
        uint64_t packets = read_wide(&counts);
        if (receiver)
            receiver->state->packets_due += packets;
    }
}

/* Packets to a rank that has ended do not matter. */
static bool has_packets_in_flight(void)
{
    bool any = false;
    FOR_EACH_RANK (each)
        if (each->state)
            each->state->packets_due = 0;
    FOR_EACH_RANK (each)
        if (each->state && each->state->record)
            add_packets_due(each->state);
    FOR_EACH_RANK (each)
        any |= !each->has_ended && each->state->packets_due != each->state->packets_received;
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
    report_show(title, false);
    free(title);
}

static void check_for_deadlock(void *unused)
{
    (void)unused;
    double since = 0, until = loop_now();
    const rank_state *unproven = NULL;
    FOR_EACH_RANK (each) {
        if (!is_stuck(each, &since, &until))
            return;
        if (!each->has_ended && each->state->doubt)
            unproven = each->state;
    }
    if (until - since < (unproven ? unproven->warn_after : QUIET_SECONDS) || ranks_living() == 0 ||
        job_is_ending() || has_packets_in_flight())
        return;
    if (unproven) {
        warn_once(until - since);
        return;
    }
    report_show("deadlock: every rank waits in MPI or has ended, and nothing is in flight", true);
    end_job(STATUS_FAILED);
}

static void read_packet_counts(reader *from, rank_state *state)
{
    state->packets_received = read_wide(from);
    state->receiver_count = read_number(from);
    state->packets_sent = *from;
    for (int64_t word = 0; word < 3 * (int64_t)state->receiver_count && !from->is_malformed; word++)
        read_wide(from);
}

static void read_thread(reader *from, waiting_thread *thread)
{
    thread->caller = read_wide(from);
    thread->count = read_number(from);
    thread->more = read_number(from);
    from->is_malformed |= thread->count > MAX_AWAITED;
    for (int place = 0; place < thread->count && !from->is_malformed; place++) {
        awaited *item = &thread->items[place];
        item->job = read_wide(from);
        item->rank = read_number(from);
        item->text = read_word(from);
    }
}

static void read_idleness(reader *from, rank_state *state)
{
    state->since = (double)read_wide(from) * 1e-9;
    state->until = (double)read_wide(from) * 1e-9;
    state->thread_count = 0;
    for (const char *function; (function = read_optional(from));) {
        from->is_malformed |= state->thread_count == MAX_THREADS;
        if (from->is_malformed)
            return;
        waiting_thread *thread = &state->threads[state->thread_count++];
        thread->function = function;
        read_thread(from, thread);
    }
    state->activity = read_optional(from);
    state->doubt = read_optional(from);
    state->warn_after = read_number(from);
    read_packet_counts(from, state);
    state->remark = read_optional(from);
    state->other_jobs = *from;
}

void deadlock_take_state(rank *client, reader *from, char *record, bool is_idle)
{
    rank_state *state = client->state;
    if (state) {
        state->until = 0;
        (is_idle ? read_idleness : read_packet_counts)(from, state);
        free(state->record);
        state->record = from->is_malformed ? NULL : record;
    }
    if (!state || from->is_malformed)
        free(record);
    if (!is_idle)
        return;
    if (!next_check.expired) {
        next_check.expired = check_for_deadlock;
        loop_add(&next_check);
    }
    if (next_check.deadline == 0)
        watch_set_timer(&next_check, BATCH_SECONDS);
}
