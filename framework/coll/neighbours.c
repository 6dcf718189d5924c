/* The entry points of the neighbourhood collectives: each describes its call. */
#include "coll/collectives.h"
#include "coll/dispatch.h"
#include "proc/topology.h"

static int neighbourhood(weft_coll_kind kind, weft_blocks send, weft_blocks receive,
                         weft_comm *comm, weft_call *form)
{
    const weft_topology *topology = comm->topology;
    if (!topology)
        return weft_error(WEFT_ERR_TOPOLOGY, "%s has no topology, so its ranks have no neighbours",
                          weft_object_label(&comm->object));
    weft_neighbours neighbours = {topology->source_count, topology->destination_count,
                                  topology->sources, topology->destinations,
                                  topology->kind == WEFT_CART};
    weft_collective call = weft_collective_of(kind, send, receive);
    call.varying = receive.table != NULL;
    call.neighbours = &neighbours;
    return weft_coll_dispatch(&call, comm, form);
}

int weft_neighbor_allgather(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype,
                            void *recvbuf, int64_t recvcount, weft_datatype *recvtype,
                            weft_comm *comm, weft_call *call)
{
    return neighbourhood(WEFT_COLL_NEIGHBOR_ALLGATHER,
                         weft_uniform_blocks(sendbuf, sendcount, sendtype),
                         weft_uniform_blocks(recvbuf, recvcount, recvtype), comm, call);
}

int weft_neighbor_allgatherv(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype,
                             void *recvbuf, weft_integers recvcounts, weft_integers displs,
                             weft_datatype *recvtype, weft_comm *comm, weft_call *call)
{
    weft_block_table table = {recvcounts, displs, .types = NULL};
    return neighbourhood(WEFT_COLL_NEIGHBOR_ALLGATHER,
                         weft_uniform_blocks(sendbuf, sendcount, sendtype),
                         weft_varying_blocks(recvbuf, recvtype, &table), comm, call);
}

int weft_neighbor_alltoall(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype,
                           void *recvbuf, int64_t recvcount, weft_datatype *recvtype,
                           weft_comm *comm, weft_call *call)
{
    return neighbourhood(WEFT_COLL_NEIGHBOR_ALLTOALL,
                         weft_uniform_blocks(sendbuf, sendcount, sendtype),
                         weft_uniform_blocks(recvbuf, recvcount, recvtype), comm, call);
}

int weft_neighbor_alltoallv(const void *sendbuf, weft_integers sendcounts, weft_integers sdispls,
                            weft_datatype *sendtype, void *recvbuf, weft_integers recvcounts,
                            weft_integers rdispls, weft_datatype *recvtype, weft_comm *comm,
                            weft_call *call)
{
    weft_block_table sent = {sendcounts, sdispls, .types = NULL},
                     received = {recvcounts, rdispls, .types = NULL};
    return neighbourhood(WEFT_COLL_NEIGHBOR_ALLTOALL, weft_varying_blocks(sendbuf, sendtype, &sent),
                         weft_varying_blocks(recvbuf, recvtype, &received), comm, call);
}

int weft_neighbor_alltoallw(const void *sendbuf, weft_integers sendcounts, weft_integers sdispls,
                            weft_datatype *const *sendtypes, void *recvbuf,
                            weft_integers recvcounts, weft_integers rdispls,
                            weft_datatype *const *recvtypes, weft_comm *comm, weft_call *call)
{
    weft_block_table sent = {sendcounts, sdispls, .types = sendtypes};
    weft_block_table received = {recvcounts, rdispls, .types = recvtypes};
    return neighbourhood(WEFT_COLL_NEIGHBOR_ALLTOALL, weft_varying_blocks(sendbuf, NULL, &sent),
                         weft_varying_blocks(recvbuf, NULL, &received), comm, call);
}
