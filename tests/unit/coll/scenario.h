/* One collective call as all simulated ranks make it, with its data and its right result. */
#ifndef TESTS_SCENARIO_H
#define TESTS_SCENARIO_H

#include "simulator.h"

typedef struct scenario {
    weft_coll_kind kind;
    int size;
    int other_size; /* of an intercommunicator's second group, or 0 */
    int root;       /* in the first group */
    int64_t count;  /* of uint64_t */
    bool varying, in_place;
    int ranks_a_node; /* 0 for one node */
    bool cyclic;      /* ranks are dealt to the nodes in turn */
} scenario;

/* Returns NULL, or what went wrong. */
const char *run_scenario(const scenario *what, const weft_coll_ops *ops);

/* The highest costs among a sample of ranks. No data is touched. */
cost estimate(const scenario *what, const weft_coll_ops *ops);

#endif
