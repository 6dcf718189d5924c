/* New communicators from the members of an old one, each with one allgather a group. */
#include "objects/construct.h"
#include "objects/session.h"
#include "runtime/comm.h"

#include <stdlib.h>
#include <weft/collectives.h>

enum { FEW_MEMBERS = 128 };

typedef struct wish {
    int64_t color;
    int key;
    int place; /* among the local and then the remote members, which the receiver fills in */
    uint32_t context, local_context;
} wish;

/* What every member of a communicator has said: those of the local group, then the remote. */
typedef struct poll {
    weft_comm *comm;
    wish *wishes;
    weft_proc *procs; /* room, like the next */
    uint32_t *contexts;
} poll;

static int gather(weft_comm *comm, const wish *ours, wish *all)
{
    return weft_allgather(ours, sizeof *ours, WEFT_TYPE(BYTE), all, sizeof *ours, WEFT_TYPE(BYTE),
                          comm, NULL);
}

static int by_key(const void *left, const void *right)
{
    const wish *first = left, *second = right;
    if (first->key != second->key)
        return first->key < second->key ? -1 : 1;
    return first->place - second->place;
}

static void sort(wish *wishes, int count)
{
    enum { FEW_TO_SORT = 16 };
    if (count > FEW_TO_SORT) {
        qsort(wishes, (size_t)count, sizeof *wishes, by_key);
        return;
    }
    for (int sorted = 1; sorted < count; sorted++) {
        wish next = wishes[sorted];
        int place = sorted;
        for (; place > 0 && wishes[place - 1].key > next.key; place--)
            wishes[place] = wishes[place - 1];
        wishes[place] = next;
    }
}

/* Of `count` wishes from `first` on, moves those of our colour to the front, in their new order. */
static int select_color(const poll *said, int first, int count, int64_t color)
{
    wish *wishes = said->wishes + first;
    int kept = 0;
    for (int place = 0; place < count; place++)
        if (wishes[place].color == color) {
            wishes[kept] = wishes[place];
            wishes[kept++].place = first + place;
        }
    sort(wishes, kept);
    return kept;
}

static int seat(weft_comm *draft, bool is_local_part, const poll *said, int first, int count)
{
    const weft_comm *comm = said->comm;
    for (int rank = 0; rank < count; rank++) {
        const wish *each = &said->wishes[first + rank];
        said->contexts[rank] = is_local_part ? each->local_context : each->context;
        said->procs[rank] = each->place < comm->size
                                ? weft_group_proc(comm->group, each->place)
                                : weft_group_proc(comm->peers, each->place - comm->size);
    }
    return weft_comm_seat_procs(draft, said->procs, said->contexts, count,
                                weft_session_of(&comm->object));
}

static int seat_split(const poll *said, const wish *ours, weft_comm **draft)
{
    const weft_comm *comm = said->comm;
    int count = select_color(said, 0, comm->size, ours->color);
    if (!comm->local)
        return seat(*draft, false, said, 0, count);
    int remote_count = select_color(said, comm->size, comm->peer_count, ours->color);
    if (remote_count == 0) {
        weft_comm_keep_if(WEFT_DECLINED, draft);
        return WEFT_SUCCESS;
    }
    WEFT_TRY(seat(*draft ? (*draft)->local : NULL, true, said, 0, count));
    return seat(*draft, false, said, comm->size, remote_count);
}

static bool has_lower_id(weft_proc first, weft_proc second)
{
    weft_proc_id one = weft_proc_identify(first), other = weft_proc_identify(second);
    return one.job != other.job ? one.job < other.job : one.rank < other.rank;
}

/* The key of a wish is MPI_Intercomm_merge's `high`. */
static int seat_merged(const poll *said, const wish *ours, weft_comm **draft)
{
    const weft_comm *comm = said->comm;
    int our_high = said->wishes[0].key, their_high = said->wishes[comm->size].key;
    bool we_lead = our_high != their_high ? their_high
                                          : has_lower_id(weft_group_proc(comm->group, 0),
                                                         weft_group_proc(comm->peers, 0));
    int count = comm->size + comm->peer_count;
    for (int place = 0; place < count; place++)
        said->wishes[place].key = (place < comm->size) != we_lead;
    return seat(*draft, false, said, 0, select_color(said, 0, count, ours->color));
}

typedef int seating(const poll *said, const wish *ours, weft_comm **draft);

static int poll_and_seat(const poll *said, const wish *ours, seating *seat_all, weft_comm **draft)
{
    weft_comm *comm = said->comm;
    WEFT_TRY(gather(comm->local ? comm->local : comm, ours, said->wishes));
    if (comm->local)
        WEFT_TRY(gather(comm, ours, said->wishes + comm->size));
    if (ours->color >= 0)
        WEFT_TRY(seat_all(said, ours, draft));
    return *draft ? weft_comm_inherit(*draft, comm) : WEFT_SUCCESS;
}

static int construct(weft_comm *comm, int64_t color, int key, seating *seat_all, weft_comm **draft)
{
    enum { MEMBER_BYTES = sizeof(wish) + sizeof(weft_proc) + sizeof(uint32_t) };
    wish ours = {color, key, 0, weft_draft_context(*draft), weft_draft_local_context(*draft)};
    wish wishes[FEW_MEMBERS];
    weft_proc procs[FEW_MEMBERS];
    uint32_t contexts[FEW_MEMBERS];
    poll said = {comm, wishes, procs, contexts};
    size_t count = (size_t)comm->size + (comm->local ? (size_t)comm->peer_count : 0);
    if (count > FEW_MEMBERS) {
        said.wishes = malloc(count * MEMBER_BYTES);
        if (!said.wishes)
            return weft_comm_keep_if(weft_out_of_memory(), draft);
        said.procs = (weft_proc *)(said.wishes + count);
        said.contexts = (uint32_t *)(said.procs + count);
    }
    int result = poll_and_seat(&said, &ours, seat_all, draft);
    if (count > FEW_MEMBERS)
        free(said.wishes);
    return weft_comm_keep_if(result, draft);
}

int weft_comm_divide(weft_comm *comm, int64_t color, int key, weft_comm **made)
{
    *made = color < 0 ? NULL : weft_comm_draft(comm->local != NULL);
    return construct(comm, color, key, seat_split, made);
}

int weft_comm_split(weft_comm *comm, int color, int key, weft_comm **made)
{
    if (color < 0 && color != WEFT_UNDEFINED)
        return weft_error(WEFT_ERR_ARG, "color is %d, but must be MPI_UNDEFINED or at least 0",
                          color);
    return weft_comm_divide(comm, color, key, made);
}

/* Ranks of an intracommunicator may give different groups; its first member names each. */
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
    *made = weft_comm_draft(false);
    return construct(comm, 0, high, seat_merged, made);
}
