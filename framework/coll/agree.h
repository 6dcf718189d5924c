/* Comparing values across the ranks of a communicator. */
#ifndef WEFT_COLL_AGREE_H
#define WEFT_COLL_AGREE_H

#include "mca/loader.h"

/* Blocking, on the weft_comm that is its last argument. */
weft_compare_ranks weft_agree_and_compare;

#endif
