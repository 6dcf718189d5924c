/* Finds a deadlock: a stretch of time in which every rank was idle, and after which each looked for
   work in vain. Whatever was sent before that stretch would have been found. */
#include "standstill.h"

#include "base/idle.h"
#include "ending.h"
#include "picture.h"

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
    said->record = NULL;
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
    if (!asked->has_ended && (!rank_is_idle(asked) || said->hope || !knows_only_our_jobs(said)))
        return false;
    double start = asked->has_ended ? asked->ended_at : said->since;
    *since = start > *since ? start : *since;
    if (!asked->has_ended && said->until < *until)
        *until = said->until;
    return true;
}

static void judge(void *unused)
{
    (void)unused;
    double since = 0, until = loop_now();
    for (const job *each = jobs; each; each = each->next)
        for (int number = 0; number < each->size; number++)
            if (!is_stuck(&each->ranks[number], &since, &until))
                return;
    if (until - since < QUIET_SECONDS || ranks_living() == 0 || job_is_ending())
        return;
    picture_show("deadlock: every rank waits in MPI or has ended, and nothing is in flight", true);
    end_job(STATUS_FAILED);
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
    said->hope = read_optional(from);
    said->remark = read_optional(from);
    said->other_jobs = *from;
}

void standstill_take_idleness(rank *witness, reader *from, char *record)
{
    testimony *said = witness->testimony;
    if (said) {
        read_idleness(from, said);
        free(said->record);
        said->record = from->is_faulty ? NULL : record;
    }
    if (!said || from->is_faulty)
        free(record);
    if (!next_verdict.expired) {
        next_verdict.expired = judge;
        loop_add(&next_verdict);
    }
    if (next_verdict.deadline == 0)
        watch_set_timer(&next_verdict, BATCH_SECONDS);
}
