/* The random collectives of the coll suite. Their harness has its own `rank` and `size`. */
#include "mpi/collectives/random_batch.h"
