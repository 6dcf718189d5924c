/* Seeded random collectives, for the random test and the contract suite of coll. */
#ifndef TESTS_REFERENCE_H
#define TESTS_REFERENCE_H

#include <stdbool.h>
#include <stdint.h>

enum {
    BARRIER,
    BCAST,
    GATHER,
    GATHERV,
    SCATTER,
    SCATTERV,
    ALLGATHER,
    ALLGATHERV,
    ALLTOALL,
    ALLTOALLV,
    ALLTOALLW,
    REDUCE,
    ALLREDUCE,
    REDUCE_SCATTER_BLOCK,
    REDUCE_SCATTER,
    SCAN,
    EXSCAN,
};

/* Makes a communicator. `shape` is "" for all ranks, "halves" or "inter". */
void start_reference(uint64_t seed, const char *shape);
void end_reference(void);

/* Runs calls of the kinds from `first` to `last` in any form, several at once if `overlap` is set.
   Returns NULL, or the description of a wrong result. */
const char *run_batch(int first, int last, bool overlap);

#endif
