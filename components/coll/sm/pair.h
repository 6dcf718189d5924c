/* Faster routes for exchanges in a team of two.

   For the shortest data, both members write one cache line, so the transfer that lets a member
   write its data also brings it the other's. Each still posts its slot, where a call that disagrees
   finds it.

   For data that needs a chunk, the members swap two chunks: each writes into the one that it has
   just read, whose lines are in its cache. A failed call may lose one for good, and a member that
   has none uses its ordinary chunks. */
#ifndef COLL_SM_PAIR_H
#define COLL_SM_PAIR_H

#include "segment.h"

#pragma GCC visibility push(hidden)

/* A member can be one exchange ahead of the other, so each uses two cells in turn. */
static inline pair_cell *pair_cell_of(const segment *shared, int member)
{
    return &shared->regions[0].pair[member][shared->pair_exchanges % 2];
}

/* Starts an exchange, and returns where our data goes. */
static inline char *pair_claim(segment *shared)
{
    shared->pair_exchanges++;
    return pair_cell_of(shared, shared->rank)->data;
}

/* Returns the signature that the other member posts in the same call. */
static inline uint64_t pair_post(segment *shared, const weft_collective *call, int64_t bytes)
{
    uint32_t low = shared->pair_exchanges << 8 | (uint32_t)call->kind << 4 | (uint32_t)bytes;
    uint64_t signature = (uint64_t)call->tag << 32 | low;
    atomic_store_explicit(&pair_cell_of(shared, shared->rank)->signature, signature,
                          memory_order_release);
    return signature;
}

/* Returns the other member's data, or NULL if it has only posted its slot, or has died. */
const char *pair_wait(segment *shared, const weft_collective *call, uint64_t signature);

#pragma GCC visibility pop

#endif
