/* What the ranks of a communicator set up together: a copy of it, components and shared memory. */
#include "osc/together.h"

#include <weft/collectives.h>
#include <weft/osc.h>

#include "mpi/comm/attribute.h"
#include "mpi/comm/construct.h"
#include "mpi/init/session.h"

int weft_framework_open_together(weft_framework *framework, weft_comm *comm,
                                 const weft_candidate **ranked)
{
    WEFT_TRY(weft_agree(weft_framework_open(framework, ranked), comm));
    uint64_t hash = weft_candidates_hash(*ranked);
    uint64_t bits[] = {hash, ~hash};
    WEFT_TRY(weft_allreduce(WEFT_IN_PLACE, bits, 2, WEFT_TYPE(UINT64_T), WEFT_OP(BOR), comm, NULL));
    if (bits[0] & bits[1])
        return weft_error(WEFT_ERR_OTHER,
                          "the ranks differ in their %s components or in those priorities; give "
                          "WEFT_MCA_%s one value on all of them",
                          framework->name, framework->name);
    return WEFT_SUCCESS;
}

static int clone_as(weft_comm *comm, const char *name, weft_comm **clone)
{
    WEFT_TRY(weft_comm_clone(comm, clone));
    (*clone)->is_private = true;
    WEFT_TRY(weft_object_set_session(&(*clone)->object, weft_session_of(&comm->object)));
    return weft_object_set_name(*clone, name);
}

int weft_clone_together(int result, weft_comm *comm, const char *name, weft_comm **clone)
{
    *clone = NULL;
    WEFT_TRY(weft_agree(result, comm));
    return weft_comm_keep_if(weft_agree(clone_as(comm, name, clone), comm), clone);
}

int weft_segment_share(size_t bytes, weft_comm *comm, weft_segment *segment)
{
    *segment = (weft_segment){0};
    int result = comm->rank == 0 ? weft_segment_create(bytes, comm->size, segment) : WEFT_SUCCESS;
    uint64_t news[] = {result == WEFT_SUCCESS, segment->name};
    int told = weft_bcast(news, 2, WEFT_TYPE(UINT64_T), 0, comm, NULL);
    if (told != WEFT_SUCCESS)
        result = told;
    else if (comm->rank != 0 && news[0])
        result = weft_segment_attach(news[1], bytes, segment);
    bool mapped = result == WEFT_SUCCESS && news[0];
    result = weft_agree(result, comm);
    if (result != WEFT_SUCCESS) {
        if (mapped)
            weft_segment_detach(segment);
        *segment = (weft_segment){0};
    }
    return result;
}
