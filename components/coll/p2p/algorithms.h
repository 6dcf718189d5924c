/* Each algorithm is a pure function from a call to one rank's steps. It may leave messages
   unfinished, so whoever adds more steps waits first. */
#ifndef COLL_P2P_ALGORITHMS_H
#define COLL_P2P_ALGORITHMS_H

#include "pieces.h"

#pragma GCC visibility push(hidden)

typedef void algorithm(weft_plan *plan, const weft_collective *call);

/* decision.c: adds the steps of the algorithm that suits the call, and waits for them. */
algorithm plan_call;

/* rooted.c */
algorithm bcast_binomial, bcast_scatter_bruck, bcast_scatter_ring;
algorithm gather_binomial, gather_direct, scatter_binomial, scatter_direct;

/* The root's side of a direct gather or scatter; member `except` is left out. */
void receive_from_each(weft_plan *plan, const weft_team *team, pieces data, int except);
void send_to_each(weft_plan *plan, const weft_team *team, pieces data, int except);

/* exchange.c */
algorithm barrier_dissemination, allgather_bruck, allgather_ring, allgather_direct;
algorithm alltoall_bruck, alltoall_direct, neighbours_direct;

/* Sends a piece to every other member, or to all of a remote team, and receives one from each. */
void exchange(weft_plan *plan, const weft_collective *call, pieces send, pieces receive);

/* Ring allgather in place. Member `root`, unless it is -1, has all pieces already. */
void ring_allgather(weft_plan *plan, const weft_team *team, pieces data, int root);

/* Copies the blocks of `count` members out of packed bytes. */
void unpack_blocks(weft_plan *plan, const weft_blocks *blocks, int first, int count,
                   weft_span packed);

/* reduce.c */
algorithm reduce_binomial, reduce_rabenseifner, reduce_direct;
algorithm allreduce_recursive_doubling, allreduce_rabenseifner, allreduce_direct;
algorithm reduce_scatter_recursive_halving, reduce_scatter_direct;

/* scan.c: both serve the exclusive scan too. */
algorithm scan_recursive_doubling, scan_chain;

/* inter.c */
algorithm plan_intercomm;

#pragma GCC visibility pop

/* What each member of a gather or scatter sends or receives. */
static inline weft_span own_block(const weft_collective *call)
{
    return call->kind == WEFT_COLL_GATHER ? call->send.span : call->receive.span;
}

#endif
