/* A board: shared memory in which each member of a team has a ring of slots that only it writes.
   All members go through the same numbered steps. In a step some post a slot, some read those of
   others, and each then says that it has finished, so that the slots can be used again. */
#ifndef COLL_SM_BOARD_H
#define COLL_SM_BOARD_H

#include <weft/coll.h>
#include <weft/node.h>

#pragma GCC visibility push(hidden)

enum { SLOTS = 8, EVERYONE = -1 };

typedef struct slot {
    _Atomic uint64_t step;
    int64_t bytes; /* of the whole block, like the next two only to catch calls that disagree */
    int tag, kind;
    _Alignas(32) char near[32]; /* short data shares a cache line with the step */
    char far[];
} slot;

typedef struct board {
    char *memory;
    size_t slot_bytes, member_bytes;
    int rank, size;
    const int *local_ranks;
    uint64_t step;            /* the one that we are in */
    uint64_t finished_by_all; /* as far as we know */
    int next_awaited;
    weft_store_trials trials;
} board;

static inline size_t slot_bytes_for(size_t data_bytes)
{
    return data_bytes + WEFT_CACHE_LINE;
}

static inline size_t member_bytes_for(size_t data_bytes)
{
    return WEFT_CACHE_LINE + SLOTS * slot_bytes_for(data_bytes);
}

static inline _Atomic uint64_t *finished_step_of(const board *shared, int member)
{
    return (_Atomic uint64_t *)(shared->memory + (size_t)member * shared->member_bytes);
}

static inline slot *slot_at(const board *shared, int member, uint64_t step)
{
    char *slots = (char *)finished_step_of(shared, member) + WEFT_CACHE_LINE;
    return (slot *)(slots + step % SLOTS * shared->slot_bytes);
}

static inline slot *slot_of(const board *shared, int member)
{
    return slot_at(shared, member, shared->step);
}

/* Where a slot holds `bytes` of data. */
static inline char *data_in(slot *place, int64_t bytes)
{
    return (char *)place +
           (bytes <= (int64_t)sizeof place->near ? offsetof(slot, near) : offsetof(slot, far));
}

static inline void ring(const board *shared, int whom)
{
    if (whom != EVERYONE) {
        weft_doorbell_ring(shared->local_ranks[whom]);
        return;
    }
    for (int member = 0; member < shared->size; member++)
        if (member != shared->rank)
            weft_doorbell_ring(shared->local_ranks[member]);
}

/* Whether everyone has finished with what our slot of this step held before. */
bool has_room(board *shared, uint64_t step);

/* Makes our filled slot visible to `readers`: a member, or EVERYONE. */
static inline void post(board *shared, const weft_collective *call, int64_t bytes, int readers)
{
    slot *ours = slot_of(shared, shared->rank);
    ours->bytes = bytes;
    ours->tag = call->tag;
    ours->kind = (int)call->kind;
    atomic_store_explicit(&ours->step, shared->step, memory_order_release);
    ring(shared, readers);
}

static inline bool has_posted(const board *shared, int member)
{
    return atomic_load_explicit(&slot_of(shared, member)->step, memory_order_acquire) ==
           shared->step;
}

static inline bool others_have_posted(board *shared)
{
    for (; shared->next_awaited < shared->size; shared->next_awaited++)
        if (shared->next_awaited != shared->rank && !has_posted(shared, shared->next_awaited))
            return false;
    /* Nobody posts before it has finished the step before. */
    shared->finished_by_all = shared->step - 1;
    return true;
}

/* `writers` are those who may be waiting for room: a member, or EVERYONE. */
static inline void finish_step(board *shared, int writers)
{
    atomic_store_explicit(finished_step_of(shared, shared->rank), shared->step++,
                          memory_order_release);
    shared->next_awaited = 0;
    ring(shared, writers);
}

int explain_mismatch(const slot *theirs, const weft_collective *call, int member, int64_t bytes);

/* Whether a member's slot belongs to our call, and to a block of this length. */
static inline int check_slot(const board *shared, const weft_collective *call, int member,
                             int64_t bytes)
{
    const slot *theirs = slot_of(shared, member);
    if (WEFT_LIKELY(theirs->bytes == bytes && theirs->tag == call->tag &&
                    theirs->kind == (int)call->kind))
        return WEFT_SUCCESS;
    return explain_mismatch(theirs, call, member, bytes);
}

int check_other_slots(const board *shared, const weft_collective *call, int64_t bytes);

/* These two block. `writers` is a member, or EVERYONE but us. */
void wait_for_room(board *shared, const weft_collective *call, uint64_t step);
void wait_for_posts(board *shared, const weft_collective *call, int writers);

/* Our slot of this step or the next, once it is free. */
static inline slot *claim(board *shared, const weft_collective *call, uint64_t step)
{
    if (WEFT_UNLIKELY(step > shared->finished_by_all + SLOTS))
        wait_for_room(shared, call, step);
    return slot_at(shared, shared->rank, step);
}

/* Names the members that have still to post in this step. */
void describe_missing(const board *shared, const weft_collective *call, weft_report *report);

#pragma GCC visibility pop

#endif
