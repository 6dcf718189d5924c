/* Leaders swap the lists of their members, and their cards too where several jobs meet. */
#include "objects/bridge.h"

#include "objects/construct.h"
#include "objects/session.h"
#include "runtime/comm.h"
#include "runtime/runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weft/collectives.h>

typedef struct member {
    weft_proc_id id;
    uint64_t context;
} member;

typedef struct parcel {
    char *bytes;
    size_t count;
} parcel;

typedef struct meeting {
    weft_comm *local, *draft;
    int leader;
    weft_line *line; /* NULL but in the leader */
    member *ours;
    parcel members, cards; /* of the other side */
    weft_proc *procs;      /* likewise */
    int remote_size;
} meeting;

static int swap_parcels(weft_line *line, parcel ours, parcel *theirs)
{
    uint64_t our_count = ours.count, their_count;
    WEFT_TRY(line->swap(line, &our_count, sizeof our_count, &their_count, sizeof their_count));
    theirs->count = their_count;
    theirs->bytes = their_count < INT64_MAX ? malloc(their_count + 1) : NULL;
    if (!theirs->bytes)
        return weft_out_of_memory();
    return line->swap(line, ours.bytes, ours.count, theirs->bytes, theirs->count);
}

/* Gives every member the other leader's parcel in return for our leader's, unless `result` is an
   error on any of them. */
static int trade(const meeting *both, int result, parcel ours, parcel *theirs)
{
    if (both->line && result == WEFT_SUCCESS)
        result = swap_parcels(both->line, ours, theirs);
    WEFT_TRY(weft_agree(result, both->local));
    WEFT_TRY(weft_bcast(&theirs->count, sizeof theirs->count, WEFT_TYPE(BYTE), both->leader,
                        both->local, NULL));
    if (!theirs->bytes && !(theirs->bytes = malloc(theirs->count + 1)))
        return weft_out_of_memory();
    return weft_bcast(theirs->bytes, (int64_t)theirs->count, WEFT_TYPE(BYTE), both->leader,
                      both->local, NULL);
}

static int trade_members(meeting *both)
{
    weft_comm *local = both->local;
    member self = {weft_proc_identify(weft_our_job->rank), weft_draft_context(both->draft)};
    both->ours = calloc((size_t)local->size, sizeof self);
    if (!both->ours)
        return weft_out_of_memory();
    WEFT_TRY(weft_allgather(&self, sizeof self, WEFT_TYPE(BYTE), both->ours, sizeof self,
                            WEFT_TYPE(BYTE), local, NULL));
    parcel ours = {(char *)both->ours, (size_t)local->size * sizeof self};
    WEFT_TRY(trade(both, WEFT_SUCCESS, ours, &both->members));
    size_t count = both->members.count / sizeof self;
    if (count == 0 || count > INT32_MAX)
        return weft_error(WEFT_ERR_OTHER, "the remote leader names %zu processes", count);
    both->remote_size = (int)count;
    return WEFT_SUCCESS;
}

static int seat_remote(meeting *both)
{
    const member *theirs = (const member *)both->members.bytes;
    both->procs = calloc((size_t)both->remote_size, sizeof(weft_proc) + sizeof(uint32_t));
    if (!both->procs)
        return weft_out_of_memory();
    uint32_t *contexts = (uint32_t *)(both->procs + both->remote_size);
    for (int rank = 0; rank < both->remote_size; rank++) {
        WEFT_TRY(weft_proc_find(theirs[rank].id, &both->procs[rank]));
        contexts[rank] = (uint32_t)theirs[rank].context;
    }
    return weft_comm_seat_procs(both->draft, both->procs, contexts, both->remote_size,
                                weft_session_of(&both->local->object));
}

static bool all_of_our_job(const member *members, int count)
{
    for (int rank = 0; rank < count; rank++)
        if (members[rank].id.job != weft_our_job->id)
            return false;
    return true;
}

/* Each card follows its length. */
static int pack_cards(const weft_group *group, parcel *packed)
{
    FILE *stream = open_memstream(&packed->bytes, &packed->count);
    if (!stream)
        return weft_out_of_memory();
    int result = WEFT_SUCCESS;
    for (int rank = 0; rank < group->size && result == WEFT_SUCCESS; rank++) {
        const void *card;
        size_t bytes;
        result = weft_card_export(weft_group_proc(group, rank), &card, &bytes);
        if (result == WEFT_SUCCESS &&
            (fwrite(&bytes, sizeof bytes, 1, stream) != 1 || fwrite(card, bytes, 1, stream) != 1))
            result = weft_out_of_memory();
    }
    return fclose(stream) == 0 && packed->bytes ? result : weft_out_of_memory();
}

static int adopt_cards(const meeting *both)
{
    parcel rest = both->cards;
    for (int rank = 0; rank < both->remote_size; rank++) {
        size_t bytes = SIZE_MAX;
        if (rest.count >= sizeof bytes) {
            memcpy(&bytes, rest.bytes, sizeof bytes);
            rest = (parcel){rest.bytes + sizeof bytes, rest.count - sizeof bytes};
        }
        if (bytes > rest.count)
            return weft_error(WEFT_ERR_OTHER, "the remote leader sent too few addresses");
        WEFT_TRY(weft_card_adopt(both->procs[rank], rest.bytes, bytes));
        rest = (parcel){rest.bytes + bytes, rest.count - bytes};
    }
    return WEFT_SUCCESS;
}

/* Nobody may send before the whole other side knows the sender, or go on if that side cannot. */
static int confirm(const meeting *both, int result)
{
    result = weft_agree(result, both->local);
    char *complaint = result == WEFT_SUCCESS ? NULL : strdup(weft_message());
    parcel theirs = {0};
    int traded =
        trade(both, WEFT_SUCCESS, (parcel){complaint, complaint ? strlen(complaint) : 0}, &theirs);
    if (complaint)
        weft_set_message("%s", complaint);
    else if (traded == WEFT_SUCCESS && theirs.count > 0)
        traded = weft_error(WEFT_ERR_OTHER, "in the remote group, %.*s", (int)theirs.count,
                            theirs.bytes);
    free(complaint);
    free(theirs.bytes);
    return result == WEFT_SUCCESS ? traded : result;
}

static int trade_cards(meeting *both, int seated)
{
    parcel ours = {0};
    int result = both->line ? pack_cards(both->local->group, &ours) : WEFT_SUCCESS;
    result = trade(both, result, ours, &both->cards);
    free(ours.bytes);
    WEFT_TRY(result);
    return confirm(both, seated == WEFT_SUCCESS ? adopt_cards(both) : seated);
}

static int meet(meeting *both, int result)
{
    weft_comm *local = both->local, *twin = NULL;
    WEFT_TRY(weft_agree(local->rank == both->leader ? result : WEFT_SUCCESS, local));
    if (weft_comm_clone(local, &twin) == WEFT_SUCCESS && (both->draft = weft_comm_draft(false)))
        both->draft->local = twin;
    else if (twin)
        weft_release(&twin->object);
    WEFT_TRY(trade_members(both));
    result = seat_remote(both);
    if (!all_of_our_job(both->ours, local->size) ||
        !all_of_our_job((const member *)both->members.bytes, both->remote_size))
        result = trade_cards(both, result);
    WEFT_TRY(result);
    return weft_comm_inherit(both->draft, local);
}

int weft_bridge(weft_comm *local, int leader, int result, weft_line *line, weft_comm **made)
{
    meeting both = {.local = local, .leader = leader, .line = local->rank == leader ? line : NULL};
    result = meet(&both, result);
    free(both.ours);
    free(both.members.bytes);
    free(both.cards.bytes);
    free(both.procs);
    *made = both.draft;
    return weft_comm_keep_if(result, made);
}
