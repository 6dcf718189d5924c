/* One segment of shared memory for all ranks of a communicator. */
#include <weft/collectives.h>

#include "proc/comm.h"

static int create(size_t bytes, const weft_comm *comm, weft_segment *segment)
{
    return weft_comm_has_other_jobs(comm) ? weft_family_segment_create(bytes, comm->size, segment)
                                          : weft_segment_create(bytes, comm->size, segment);
}

int weft_segment_share(size_t bytes, weft_comm *comm, weft_segment *segment)
{
    *segment = (weft_segment){0};
    int result = comm->rank == 0 ? create(bytes, comm, segment) : WEFT_SUCCESS;
    uint64_t outcome[] = {result == WEFT_SUCCESS, segment->name};
    int broadcast = weft_bcast(outcome, 2, WEFT_TYPE(UINT64_T), 0, comm, NULL);
    if (broadcast != WEFT_SUCCESS)
        result = broadcast;
    else if (comm->rank != 0 && outcome[0])
        result = weft_segment_attach(outcome[1], bytes, segment);
    bool mapped = result == WEFT_SUCCESS && outcome[0];
    result = weft_agree(result, comm);
    if (result != WEFT_SUCCESS) {
        if (mapped)
            weft_segment_detach(segment);
        *segment = (weft_segment){0};
    }
    return result;
}
