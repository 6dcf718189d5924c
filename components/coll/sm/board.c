/* Waiting on a board, and explaining what goes wrong there. */
#include "board.h"

typedef struct waiting {
    board *shared;
    const weft_collective *call;
    int writer;
    uint64_t step;
} waiting;

static bool holds_our_slot(const board *shared, int member, uint64_t step)
{
    return atomic_load(finished_step_of(shared, member)) + SLOTS < step;
}

bool has_room(board *shared, uint64_t step)
{
    if (step <= shared->finished_by_all + SLOTS)
        return true;
    uint64_t least = UINT64_MAX;
    for (int member = 0; member < shared->size; member++) {
        uint64_t finished = atomic_load(finished_step_of(shared, member));
        least = finished < least ? finished : least;
    }
    shared->finished_by_all = least;
    return step <= least + SLOTS;
}

static void describe_member(const weft_collective *call, int member, weft_report *report)
{
    weft_coll_describe(report, call->team->comm, weft_team_rank_of(call->team, member));
}

static bool room_is_free(void *subject)
{
    const waiting *wait = subject;
    return has_room(wait->shared, wait->step);
}

static void describe_room(void *subject, weft_report *report)
{
    const waiting *wait = subject;
    for (int member = 0; member < wait->shared->size; member++)
        if (holds_our_slot(wait->shared, member, wait->step))
            describe_member(wait->call, member, report);
}

void wait_for_room(board *shared, const weft_collective *call, uint64_t step)
{
    static const weft_condition condition = {room_is_free, describe_room};
    weft_wait(&condition, &(waiting){.shared = shared, .call = call, .step = step});
}

static bool posts_are_there(void *subject)
{
    const waiting *wait = subject;
    return wait->writer == EVERYONE ? others_have_posted(wait->shared)
                                    : has_posted(wait->shared, wait->writer);
}

void describe_missing(const board *shared, const weft_collective *call, weft_report *report)
{
    for (int member = 0; member < shared->size; member++)
        if (member != shared->rank && !has_posted(shared, member))
            describe_member(call, member, report);
}

static void describe_posts(void *subject, weft_report *report)
{
    const waiting *wait = subject;
    if (wait->writer == EVERYONE)
        describe_missing(wait->shared, wait->call, report);
    else
        describe_member(wait->call, wait->writer, report);
}

void wait_for_posts(board *shared, const weft_collective *call, int writers)
{
    static const weft_condition condition = {posts_are_there, describe_posts};
    weft_wait(&condition, &(waiting){.shared = shared, .call = call, .writer = writers});
}

int explain_mismatch(const slot *theirs, const weft_collective *call, int member, int64_t bytes)
{
    int rank = weft_team_rank_of(call->team, member);
    if (theirs->kind != (int)call->kind)
        return weft_error(WEFT_ERR_NOT_SAME, "this rank's %s met rank %d's %s",
                          weft_coll_name(call->kind), rank,
                          weft_coll_name((weft_coll_kind)theirs->kind));
    if (theirs->tag != call->tag)
        return weft_error(WEFT_ERR_NOT_SAME,
                          "rank %d is in another %s: the ranks disagree on the counts or on the "
                          "order of their collectives",
                          rank, weft_coll_name(call->kind));
    return weft_coll_length_error(call->kind, rank, theirs->bytes, bytes);
}

int check_other_slots(const board *shared, const weft_collective *call, int64_t bytes)
{
    for (int member = 0; member < shared->size; member++)
        if (member != shared->rank)
            WEFT_TRY(check_slot(shared, call, member, bytes));
    return WEFT_SUCCESS;
}
