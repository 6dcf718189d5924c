/* The shared segment of a team. Each member has a region that it writes: a ring of slots, each
   with a flag and short data, and a smaller ring of chunks for long data. All members go through
   the same numbered steps. In a step some post a slot, some read the slots of others, and each then
   publishes that it has finished, so that the writers can reuse their slots and chunks. A member
   that has died counts as having finished every step, and a wait for its slot fails. */
#ifndef COLL_SM_SEGMENT_H
#define COLL_SM_SEGMENT_H

#include "tree.h"
#include <weft/coll.h>
#include <weft/peer.h>
#include <weft/util.h>

#pragma GCC visibility push(hidden)

enum {
    SLOTS = 128,
    SLOT_DATA = 104,
    PAIR_DATA = 8,
    LINE = 64, /* the unit in which caches transfer data */
    MAX_PREFETCHED = 2048 + LINE,
    BATCH = 32, /* slots are released this many at a time, to save cache line transfers */
    CHUNKS = 8,
    CHUNK = 32 << 10,
    CHUNK_STRIDE = CHUNK + WEFT_CACHE_LINE, /* so that chunks start in different cache sets */
    FAILED = -1, /* in place of a slot's length: the call has failed on the writer */
};

/* A set of other members is one of these, or one member's index. */
enum { NOBODY = -1, EVERYONE = -2, PREDECESSORS = -3, CHILDREN = -4, PARENT_AND_CHILDREN = -5 };

typedef struct slot {
    _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t step;
    int64_t bytes; /* of the whole block. These three detect calls that disagree. */
    int tag;
    int16_t kind;
    int16_t pair_region; /* the region whose pair chunk has the data, or NOBODY */
    char data[SLOT_DATA];
} slot;

typedef struct pair_cell {
    _Atomic uint64_t signature;
    char data[PAIR_DATA];
} pair_cell;

/* It is whole pages, so that the kernel places it on the NUMA node of its owner. */
typedef struct region {
    _Alignas(4096) _Atomic uint64_t finished;                  /* the last finished step */
    _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t finished_batch; /* the same, once for each batch */
    _Alignas(WEFT_CACHE_LINE) pair_cell pair[2][2];            /* only in region 0: see pair.h */
    _Alignas(WEFT_CACHE_LINE) bool is_crowded; /* only in region 0, so that a pair agrees on it */
    slot slots[SLOTS];
    char chunks[CHUNKS][CHUNK_STRIDE];
    char pair_chunk[CHUNK]; /* either member of a pair writes it: see pair.h */
} region;

/* One of our chunks, or a batch of our slots, is in use until `readers` have finished `step`. */
typedef struct usage {
    uint64_t step;
    int readers;
} usage;

typedef struct segment {
    region *regions, *ours;
    int rank, size;
    uint64_t step;            /* the current one */
    uint64_t finished_by_all; /* a lower bound */
    int arrived;              /* how many of this step's writers are known to have posted */
    uint32_t pair_exchanges;
    int pair_region; /* the region whose pair chunk we may write, or NOBODY */
    const weft_team *team;
    const int *local_ranks;
    const int *other_ranks; /* the same without ours */
    const tree *tree;       /* NULL in a small team */
    usage last_seen;        /* a step that a set of readers is known to have finished */
    usage batches[SLOTS / BATCH], chunks[CHUNKS];
    weft_store_trials trials;
} segment;

WEFT_ALWAYS_INLINE int set_size(const segment *shared, int set)
{
    if (set >= NOBODY)
        return set != NOBODY;
    if (set >= PREDECESSORS)
        return set == EVERYONE ? shared->size - 1 : shared->rank;
    return shared->tree->child_count + (set == PARENT_AND_CHILDREN && shared->rank > 0);
}

WEFT_ALWAYS_INLINE int set_member(const segment *shared, int set, int index)
{
    if (set >= NOBODY)
        return set;
    if (set >= PREDECESSORS)
        return index + (index >= shared->rank);
    return index < shared->tree->child_count ? shared->tree->children[index] : shared->tree->parent;
}

/* Where `member` is in the set EVERYONE of `owner`. */
static inline int index_among_others(int member, int owner)
{
    return member - (member > owner);
}

WEFT_ALWAYS_INLINE void ring_doorbells(const segment *shared, int set)
{
    for (int i = 0, count = set_size(shared, set); i < count; i++)
        weft_doorbell_ring(set == EVERYONE ? shared->other_ranks[i]
                                           : shared->local_ranks[set_member(shared, set, i)]);
}

static inline slot *slot_of(const segment *shared, int member)
{
    return &shared->regions[member].slots[shared->step % SLOTS];
}

static inline char *data_at(region *owner, uint64_t step, int64_t bytes)
{
    return bytes <= SLOT_DATA ? owner->slots[step % SLOTS].data : owner->chunks[step % CHUNKS];
}

/* What a member has posted in this step, which is `bytes` long in all. */
static inline const char *data_of(const segment *shared, int member, int64_t bytes)
{
    return data_at(&shared->regions[member], shared->step, bytes);
}

/* The slow half of try_claim. */
bool is_released(segment *shared, const usage *old, bool is_batch);

/* Takes our slot of this step or the next, with a chunk if `bytes` need one, unless earlier readers
   still use them. */
WEFT_ALWAYS_INLINE bool try_claim(segment *shared, uint64_t step, int64_t bytes, int readers)
{
    usage *batch = &shared->batches[step % SLOTS / BATCH], *chunk = &shared->chunks[step % CHUNKS];
    if (WEFT_UNLIKELY(batch->step < step)) {
        if (!is_released(shared, batch, true))
            return false;
        *batch = (usage){step | (BATCH - 1), readers};
    }
    if (WEFT_UNLIKELY(batch->readers != readers))
        batch->readers = EVERYONE;
    if (bytes <= SLOT_DATA)
        return true;
    if (chunk->step > shared->finished_by_all && !is_released(shared, chunk, false))
        return false;
    *chunk = (usage){step, readers};
    if (bytes <= MAX_PREFETCHED) /* a later call is likely to be as long */
        for (int64_t offset = 0; offset < bytes; offset += LINE)
            weft_prefetch_for_store(data_at(shared->ours, step + 2, bytes) + offset);
    return true;
}

void wait_to_claim(segment *shared, const weft_collective *call, uint64_t step, int64_t bytes,
                   int readers);

/* As try_claim, but it waits. Returns where the data goes. */
WEFT_ALWAYS_INLINE char *claim(segment *shared, const weft_collective *call, uint64_t step,
                               int64_t bytes, int readers)
{
    if (WEFT_UNLIKELY(!try_claim(shared, step, bytes, readers)))
        wait_to_claim(shared, call, step, bytes, readers);
    return data_at(shared->ours, step, bytes);
}

static inline bool needs_second_line(int64_t bytes)
{
    return bytes > LINE - (int64_t)offsetof(slot, data) && bytes <= SLOT_DATA;
}

/* Makes our claimed and filled slot visible. */
WEFT_ALWAYS_INLINE void post_slot(segment *shared, const weft_collective *call, int64_t bytes,
                                  int readers, int pair_region)
{
    uint64_t step = shared->step;
    slot *ours = &shared->ours->slots[step % SLOTS];
    ours->bytes = bytes;
    ours->tag = call->tag;
    ours->kind = (int16_t)call->kind;
    ours->pair_region = (int16_t)pair_region;
    atomic_store_explicit(&ours->step, step, memory_order_release);
    const char *later = (const char *)&shared->ours->slots[(step + 2) % SLOTS];
    weft_prefetch_for_store(later);
    if (needs_second_line(bytes))
        weft_prefetch_for_store(later + LINE);
    ring_doorbells(shared, readers);
}

/* The same, where the data is in the slot or in our chunk. */
WEFT_ALWAYS_INLINE void post(segment *shared, const weft_collective *call, int64_t bytes,
                             int readers)
{
    post_slot(shared, call, bytes, readers, NOBODY);
}

static inline bool has_posted(const segment *shared, int member)
{
    return atomic_load_explicit(&slot_of(shared, member)->step, memory_order_acquire) ==
           shared->step;
}

WEFT_ALWAYS_INLINE bool have_posted(segment *shared, int writers)
{
    int count = set_size(shared, writers);
    for (int i = count > 1 ? shared->arrived : 0; i < count; i++) {
        if (!has_posted(shared, set_member(shared, writers, i))) {
            shared->arrived = i;
            return false;
        }
    }
    if (writers == EVERYONE) /* nobody posts before it has finished the previous step */
        shared->finished_by_all = shared->step - 1;
    return true;
}

/* Fails once no more posts can come in this step and one is missing, since its writer has died or
   has skipped the step after a death. So a barrier that fails has still waited for the others. */
int check_writers_live(const segment *shared, int writers);

/* Fails in the same way. `bytes` is how much data each is expected to post, and only guides
   prefetching. */
int wait_for_posts(segment *shared, const weft_collective *call, int writers, int64_t bytes);

int mismatch_error(const slot *theirs, const weft_collective *call, int member, int64_t bytes);

/* Whether a member's slot belongs to our call, and to a block of this length. */
static inline int check_slot(const segment *shared, const weft_collective *call, int member,
                             int64_t bytes)
{
    const slot *theirs = slot_of(shared, member);
    if (WEFT_LIKELY(theirs->bytes == bytes && theirs->tag == call->tag &&
                    theirs->kind == (int)call->kind))
        return WEFT_SUCCESS;
    return mismatch_error(theirs, call, member, bytes);
}

WEFT_ALWAYS_INLINE int check_slots(const segment *shared, const weft_collective *call, int writers,
                                   int64_t bytes)
{
    for (int i = 0, count = set_size(shared, writers); i < count; i++)
        WEFT_TRY(check_slot(shared, call, set_member(shared, writers, i), bytes));
    return WEFT_SUCCESS;
}

/* Finishes this step and the next `count` - 1 at once. A call that fails skips its remaining steps
   in this way, so that it waits for nobody and stays in step with the other members. */
void finish_steps(segment *shared, int64_t count);

/* `writers` are those that count us among their readers, and so may be waiting for a chunk. */
WEFT_ALWAYS_INLINE void finish_step(segment *shared, int writers)
{
    if (WEFT_UNLIKELY(shared->step % BATCH == BATCH - 1)) {
        finish_steps(shared, 1);
        return;
    }
    atomic_store_explicit(&shared->ours->finished, shared->step++, memory_order_release);
    shared->arrived = 0;
    ring_doorbells(shared, writers);
}

/* The steps that move `bytes`, `capacity` at a time. Even an empty block takes one. */
static inline int64_t step_count(int64_t bytes, int64_t capacity)
{
    return bytes <= capacity ? 1 : (bytes + capacity - 1) / capacity;
}

/* Tells `readers` that the call has failed here, and skips its `steps` remaining steps. */
void post_failure(segment *shared, const weft_collective *call, int readers, int64_t steps);

/* For the deadlock report: the writers that have not posted, or the readers that hold our slot. */
void describe_writers(const segment *shared, const weft_collective *call, int writers,
                      weft_report *report);
void describe_readers(const segment *shared, const weft_collective *call, uint64_t step,
                      weft_report *report);

/* The general halves of the two functions below. */
void pack_general(segment *shared, char *to, const weft_span *block, int64_t offset, int64_t bytes);
void unpack_general(const weft_span *block, int64_t offset, const char *from, int64_t bytes);

static inline char *address_in(weft_span block, int64_t offset)
{
    return (char *)((uintptr_t)block.buffer + (uintptr_t)(block.type->true_lb + offset));
}

/* These copy `bytes` of a block's packed form, from `offset` on, to or from the segment. */
WEFT_ALWAYS_INLINE void pack(segment *shared, char *to, weft_span block, int64_t offset,
                             int64_t bytes)
{
    if (WEFT_LIKELY(block.type->contiguous && bytes < WEFT_MIN_STREAMED))
        weft_copy(to, address_in(block, offset), bytes);
    else
        pack_general(shared, to, &(weft_span){block.buffer, block.count, block.type}, offset,
                     bytes);
}

WEFT_ALWAYS_INLINE void unpack(weft_span block, int64_t offset, const char *from, int64_t bytes)
{
    if (WEFT_LIKELY(block.type->contiguous))
        weft_copy(address_in(block, offset), from, bytes);
    else
        unpack_general(&(weft_span){block.buffer, block.count, block.type}, offset, from, bytes);
}

/* The same from one block to another. */
WEFT_ALWAYS_INLINE void copy_part(weft_span to, weft_span from, int64_t offset, int64_t bytes)
{
    if (WEFT_LIKELY(from.type->contiguous)) {
        unpack(to, offset, address_in(from, offset), bytes);
    } else if (bytes > 0) {
        weft_cursor target = weft_span_cursor(to), source = weft_span_cursor(from);
        target.position = source.position = offset;
        weft_cursor_copy(&target, &source, bytes);
    }
}

#pragma GCC visibility pop

#endif
