/* Communicators as MPI has them: inquiries, hints and freeing. */
#ifndef WEFT_OBJECTS_COMM_H
#define WEFT_OBJECTS_COMM_H

#include "objects/info.h"

#include <weft/request.h>

static inline int weft_comm_rank(const weft_comm *comm, int *rank)
{
    *rank = comm->rank;
    return WEFT_SUCCESS;
}

static inline int weft_comm_size(const weft_comm *comm, int *size)
{
    *size = comm->size;
    return WEFT_SUCCESS;
}

static inline int weft_comm_test_inter(const weft_comm *comm, bool *flag)
{
    *flag = comm->local != NULL;
    return WEFT_SUCCESS;
}

#endif
