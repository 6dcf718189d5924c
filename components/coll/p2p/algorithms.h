/* Each algorithm is a pure function from a call to one rank's steps. It may leave messages
   unfinished, so whoever adds more steps waits first. */
#ifndef COLL_P2P_ALGORITHMS_H
#define COLL_P2P_ALGORITHMS_H

#include "pieces.h"

#pragma GCC visibility push(hidden)

typedef void algorithm(weft_plan *plan, const weft_collective *call);

/* choice.c: adds the steps of the algorithm that suits the call, and waits for them. */
algorithm plan_call;

/* rooted.c */
algorithm bcast_tree, bcast_halving, bcast_ring;
algorithm gather_tree, gather_direct, scatter_tree, scatter_direct;

/* The root's side of a direct gather or scatter; member `except` is left out. */
void receive_from_each(weft_plan *plan, const weft_team *team, pieces data, int except);
void send_to_each(weft_plan *plan, const weft_team *team, pieces data, int except);

/* exchange.c */
algorithm barrier_doubling, allgather_doubling, allgather_ring, allgather_direct;
algorithm alltoall_doubling, alltoall_direct, neighbours_direct;

/* Sends a piece to every other member, or to all of a remote team, and receives one from each. */
void exchange(weft_plan *plan, const weft_collective *call, pieces send, pieces receive);

/* Passes each member's piece round the ring. Member `informed`, unless -1, has all already. */
void circulate(weft_plan *plan, const weft_team *team, pieces data, int informed);

/* Copies the blocks of `count` members out of packed bytes. */
void unpack_blocks(weft_plan *plan, const weft_blocks *blocks, int first, int count,
                   weft_span packed);

/* reduce.c */
algorithm reduce_tree, reduce_halving, reduce_direct;
algorithm allreduce_doubling, allreduce_halving, allreduce_direct;
algorithm reduce_scatter_halving, reduce_scatter_direct;

/* scan.c: both serve the exclusive scan too. */
algorithm scan_doubling, scan_chain;

/* inter.c */
algorithm between_groups;

#pragma GCC visibility pop

/* What each member of a gather or scatter sends or receives. */
static inline weft_span own_block(const weft_collective *call)
{
    return call->kind == WEFT_COLL_GATHER ? call->send.span : call->receive.span;
}

#endif
