/* From a described call to the component that serves it. */
#ifndef WEFT_COLL_DISPATCH_H
#define WEFT_COLL_DISPATCH_H

#include "object/arguments.h"
#include <weft/coll.h>
#include <weft/collectives.h>

/* The block that was looked up last, from which the next lookup adds up the counts. */
typedef struct weft_block_position {
    int member;
    int64_t displacement;
} weft_block_position;

/* The arrays of a v or w variant. With `types`, displacements are in bytes. */
typedef struct weft_block_table {
    weft_integers counts, displacements;
    weft_datatype *const *types;
    weft_block_position *last; /* replaces `displacements` where the blocks follow one another */
} weft_block_table;

static inline weft_blocks weft_uniform_blocks(const void *buffer, int64_t count,
                                              weft_datatype *type)
{
    return (weft_blocks){{(void *)buffer, count, type}, NULL};
}

static inline weft_blocks weft_varying_blocks(const void *buffer, weft_datatype *type,
                                              const weft_block_table *table)
{
    return (weft_blocks){{(void *)buffer, 0, type}, table};
}

static inline weft_collective weft_collective_of(weft_coll_kind kind, weft_blocks send,
                                                 weft_blocks receive)
{
    return (weft_collective){.kind = kind, .send = send, .receive = receive};
}

/* Every collective passes through here. Fills in the call's teams and tag, and has it served in the
 * form asked for. */
int weft_coll_dispatch(weft_collective *call, weft_comm *comm, weft_call *form);

/* A communicator's node hierarchy, in memory that the caller frees; NULL where it has one level
   or spans jobs. `node_of_rank` gives a number below `node_count`, or -1. */
int weft_levels_new(const weft_team *team, int (*node_of_rank)(const weft_comm *comm, int rank),
                    int node_count, weft_levels **levels);

/* The same in constant time and memory, where each node has `per_node` consecutive members. */
int weft_levels_new_regular(const weft_team *team, int per_node, weft_levels **levels);

/* The last member whose rank is at most `rank`. The ranks of a team ascend. */
int weft_team_find(const weft_team *team, int rank);

#endif
