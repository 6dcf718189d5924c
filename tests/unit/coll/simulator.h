/* Runs the plans of many ranks in one process. */
#ifndef TESTS_SIMULATOR_H
#define TESTS_SIMULATOR_H

#include "coll/plan.h"

typedef uint64_t combiner(uint64_t left, uint64_t right);

/* A communicator whose peer 0 is process `first_peer` of the simulation. */
typedef struct simulated_comm {
    weft_comm comm;
    int first_peer;
} simulated_comm;

/* Returns NULL, or what went wrong. No message is buffered, so plans that end here cannot deadlock
   under any protocol. Reductions are on uint64_t. */
const char *simulate(weft_plan *const *plans, int processes, combiner *combine);

typedef struct cost {
    int64_t rounds, messages, bytes, memory;
} cost;

/* Raises each figure to the plan's: messages and bytes count both ways. */
void raise_cost(cost *max, const weft_plan *plan);

#endif
