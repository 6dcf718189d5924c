/* New communicators from the members of an old one, with one allgather for each of its groups. */
#include "coll/select.h"
#include "mpi/comm/agreement.h"
#include "mpi/comm/construct.h"
#include "mpi/init/session.h"
#include "proc/comm.h"

#include <stdlib.h>
#include <weft/collectives.h>
#include <weft/util.h>

enum { FEW_MEMBERS = 128 };

/* What each rank contributes. Its context id and its error travel along, so that ranks whose ids
   are equal already need no second collective. */
typedef struct split_entry {
    int64_t color;
    int key;
    uint32_t context;
    union {
        int64_t failure;
        int index; /* afterwards: its index among the local and then the remote members */
    };
} split_entry;

typedef struct split {
    weft_comm *comm;
    bool merges;
    int count;                  /* of the members of `comm` */
    split_entry *entries;       /* the local group's, then the remote one's */
    weft_group *group, *remote; /* of the new communicator */
} split;

static int by_key(const void *left, const void *right)
{
    const split_entry *first = left, *second = right;
    if (first->key != second->key)
        return first->key < second->key ? -1 : 1;
    return first->index - second->index;
}

static void sort(split_entry *entries, int count)
{
    enum { FEW_TO_SORT = 16 };
    if (count > FEW_TO_SORT) {
        qsort(entries, (size_t)count, sizeof *entries, by_key);
        return;
    }
    for (int sorted = 1; sorted < count; sorted++) {
        split_entry next = entries[sorted];
        int index = sorted;
        for (; index > 0 && entries[index - 1].key > next.key; index--)
            entries[index] = entries[index - 1];
        entries[index] = next;
    }
}

/* Of `count` entries from `first` on, moves those of one colour to the front, in their new order,
   and makes them the members of `group`. Returns how many there are. */
static int select_color(const split *self, int first, int count, int64_t color, weft_group *group)
{
    const weft_comm *comm = self->comm;
    split_entry *entries = self->entries + first;
    int kept = 0;
    for (int index = 0; index < count; index++)
        if (entries[index].color == color) {
            entries[kept] = entries[index];
            entries[kept++].index = first + index;
        }
    sort(entries, kept);
    for (int rank = 0; rank < kept; rank++) {
        int index = entries[rank].index;
        group->procs[rank] = index < comm->size ? weft_group_proc(comm->group, index)
                                                : weft_group_proc(comm->peers, index - comm->size);
    }
    if (kept > 0)
        weft_group_finish(group, kept);
    return kept;
}

/* The keys arrive as MPI_Intercomm_merge's `high`, which may be equal in both groups. */
static void order_groups(const split *self)
{
    const weft_comm *comm = self->comm;
    int our_high = self->entries[0].key, their_high = self->entries[comm->size].key;
    bool we_lead = our_high != their_high ? their_high : weft_comm_local_group_is_first(comm);
    for (int index = 0; index < self->count; index++)
        self->entries[index].key = (index < comm->size) != we_lead;
}

/* The highest context id of any colour, or 0 if all are equal. A rank with no draft gives 0. */
static uint32_t highest_if_unequal(const split *self)
{
    uint32_t highest = 0, lowest = UINT32_MAX;
    for (int index = 0; index < self->count; index++) {
        uint32_t context = self->entries[index].context;
        highest = weft_max(context, highest);
        lowest = context && context < lowest ? context : lowest;
    }
    return lowest < highest ? highest : 0;
}

/* The members of each new communicator agree among themselves, and then all on the result. */
static int agree_by_color(const split *self, weft_comm *draft, int result)
{
    weft_channel channel = {self->comm, WEFT_LANE_COLLECTIVE, weft_coll_reserve_tag(self->comm),
                            NULL};
    if (draft) {
        weft_agreement agreement;
        weft_agreement_init(&agreement, channel, self->group, self->remote, draft, result);
        result = weft_agreement_run(&agreement);
    }
    return weft_comm_agree(self->comm, NULL, result);
}

/* All ranks of an intracommunicator first try to take the highest id. */
static int agree_on_context(const split *self, uint32_t highest, weft_comm *draft, int result)
{
    if (self->comm->local)
        return agree_by_color(self, draft, result);
    if (!highest)
        return result;
    if (draft)
        weft_comm_move_context(draft, highest);
    int missed = draft && draft->context != highest;
    WEFT_TRY(
        weft_allreduce(WEFT_IN_PLACE, &missed, 1, WEFT_TYPE(INT), WEFT_OP(MAX), self->comm, NULL));
    return missed ? agree_by_color(self, draft, result) : result;
}

static int set_members(const split *self, int64_t color, weft_comm **draft)
{
    const weft_comm *comm = self->comm;
    if (self->merges)
        order_groups(self);
    select_color(self, 0, self->merges ? self->count : comm->size, color, self->group);
    if (self->remote && !select_color(self, comm->size, comm->peer_count, color, self->remote)) {
        weft_comm_keep_if(WEFT_DECLINED, draft);
        return WEFT_SUCCESS;
    }
    return weft_draft_set_groups(*draft, self->group, self->remote);
}

static void allgather(weft_comm *comm, split_entry ours, split_entry *all, weft_outcome *outcome)
{
    ours.failure = weft_failure_of(outcome->result);
    weft_outcome_note(outcome, weft_allgather(&ours, sizeof ours, WEFT_TYPE(BYTE), all, sizeof ours,
                                              WEFT_TYPE(BYTE), comm, NULL));
}

static int gather_entries(const split *self, split_entry ours, int result)
{
    weft_comm *comm = self->comm;
    weft_outcome outcome;
    outcome.result = WEFT_SUCCESS;
    weft_outcome_note(&outcome, result);
    allgather(comm->local ? comm->local : comm, ours, self->entries, &outcome);
    if (comm->local)
        allgather(comm, ours, self->entries + comm->size, &outcome);
    int64_t failure = 0;
    for (int index = 0; index < self->count && !failure && !outcome.result; index++)
        failure = self->entries[index].failure;
    return weft_failure_result(&outcome, failure);
}

static int reserve_group(const weft_comm *comm, int capacity, weft_group **group)
{
    WEFT_TRY(weft_group_reserve(capacity, group));
    return weft_object_set_session(&(*group)->object, weft_session_of(&comm->object));
}

/* Nothing is allocated after the allgather, when the others could no longer learn of a failure. */
static int reserve_groups(split *self, const weft_comm *draft)
{
    const weft_comm *comm = self->comm;
    WEFT_TRY(reserve_group(comm, self->merges ? self->count : comm->size, &self->group));
    return draft->local ? reserve_group(comm, comm->peer_count, &self->remote) : WEFT_SUCCESS;
}

static int run_split(split *self, int result, int64_t color, int key, weft_comm **draft)
{
    weft_comm *comm = self->comm;
    if (result == WEFT_SUCCESS && !self->entries)
        result = weft_out_of_memory();
    if (result == WEFT_SUCCESS && *draft)
        result = reserve_groups(self, *draft);
    if (self->count > FEW_MEMBERS || comm->local || !weft_coll_is_prepared(comm))
        WEFT_TRY(weft_comm_prepare_collectives(comm, result));
    split_entry ours = {.color = color, .key = key, .context = *draft ? (*draft)->context : 0};
    WEFT_TRY(gather_entries(self, ours, result));
    uint32_t highest = highest_if_unequal(self);
    result = *draft ? set_members(self, color, draft) : WEFT_SUCCESS;
    return agree_on_context(self, highest, *draft, result);
}

static int finish(weft_comm *comm, bool merges, int result, int64_t color, int key,
                  weft_comm **draft)
{
    split_entry few[FEW_MEMBERS];
    split self = {comm, merges, comm->size + (comm->local ? comm->peer_count : 0), few, NULL, NULL};
    if (self.count > FEW_MEMBERS)
        self.entries = malloc((size_t)self.count * sizeof *self.entries);
    result = run_split(&self, result, color, key, draft);
    if (self.entries != few)
        free(self.entries);
    if (self.group)
        weft_release(&self.group->object);
    if (self.remote)
        weft_release(&self.remote->object);
    return weft_comm_keep_if(result, draft);
}

int weft_comm_finish_split(weft_comm *comm, int result, int64_t color, int key, weft_comm **draft)
{
    return finish(comm, false, result, color, key, draft);
}

int weft_comm_divide(weft_comm *comm, int64_t color, int key, weft_comm **made)
{
    *made = NULL;
    int result = color < 0 ? WEFT_SUCCESS : weft_comm_draft_from(comm, comm->local != NULL, made);
    return weft_comm_finish_split(comm, result, color, key, made);
}

int weft_comm_split(weft_comm *comm, int color, int key, weft_comm **made)
{
    if (color < 0 && color != WEFT_UNDEFINED)
        return weft_error(WEFT_ERR_ARG, "color is %d, but must be MPI_UNDEFINED or at least 0",
                          color);
    return weft_comm_divide(comm, color, key, made);
}

/* Ranks of an intracommunicator may give different groups; a group's first member is its colour. */
int weft_comm_create(weft_comm *comm, const weft_group *group, weft_comm **made)
{
    WEFT_TRY(weft_require_subgroup(group, comm));
    int color = group->rank == WEFT_UNDEFINED ? -1
                : comm->local                 ? 0
                              : weft_group_find(comm->group, weft_group_proc(group, 0));
    WEFT_TRY(weft_comm_divide(comm, color, group->rank, made));
    if (!*made || ((*made)->size == group->size && (*made)->rank == group->rank))
        return WEFT_SUCCESS;
    return weft_comm_keep_if(
        weft_error(WEFT_ERR_GROUP, "the members of the group did not all give this same group"),
        made);
}

int weft_intercomm_merge(weft_comm *comm, bool high, weft_comm **made)
{
    WEFT_TRY(weft_require_inter(comm));
    return finish(comm, true, weft_comm_draft_from(comm, false, made), 0, high, made);
}
