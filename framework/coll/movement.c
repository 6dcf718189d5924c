/* The entry points of the collectives that move data unchanged: each describes its call. */
#include "coll/collectives.h"
#include "coll/dispatch.h"
#include <weft/util.h>

/* Passing the blocks through memory would stall, for the reason at weft_status_copy. */
WEFT_ALWAYS_INLINE int rooted(weft_coll_kind kind, weft_blocks send, weft_blocks receive,
                              bool varying, int root, weft_comm *comm, weft_call *form)
{
    weft_collective call = weft_collective_of(kind, send, receive);
    call.varying = varying;
    call.root = root;
    bool gathers = kind == WEFT_COLL_GATHER;
    weft_span *own = gathers ? &call.send.span : &call.receive.span;
    call.in_place = !comm->local && root == comm->rank && own->buffer == WEFT_IN_PLACE;
    if (call.in_place)
        *own = weft_block(gathers ? &receive : &send, root);
    return weft_coll_dispatch(&call, comm, form);
}

WEFT_ALWAYS_INLINE int unrooted(weft_coll_kind kind, weft_blocks send, weft_blocks receive,
                                weft_comm *comm, weft_call *form)
{
    weft_collective call = weft_collective_of(kind, send, receive);
    call.varying = receive.table != NULL;
    call.in_place = send.span.buffer == WEFT_IN_PLACE;
    if (call.in_place && kind == WEFT_COLL_ALLGATHER)
        call.send.span = weft_block(&receive, comm->rank);
    else if (call.in_place)
        call.send = receive;
    return weft_coll_dispatch(&call, comm, form);
}

static inline int64_t seek_block(const weft_block_table *table, int member)
{
    weft_block_position *last = table->last;
    while (last->member < member)
        last->displacement += weft_integer_at(table->counts, last->member++);
    while (last->member > member)
        last->displacement -= weft_integer_at(table->counts, --last->member);
    return last->displacement;
}

weft_span weft_table_block(const weft_blocks *blocks, int member)
{
    const weft_block_table *table = blocks->table;
    int64_t count = weft_integer_at(table->counts, member);
    if (count == 0)
        return (weft_span){NULL, 0, WEFT_TYPE(BYTE)};
    int64_t displacement =
        table->last ? seek_block(table, member) : weft_integer_at(table->displacements, member);
    if (!table->types)
        return weft_span_slice(blocks->span, displacement, count);
    uintptr_t address = (uintptr_t)blocks->span.buffer + (uintptr_t)displacement;
    return (weft_span){(void *)address, count, table->types[member]};
}

int64_t weft_table_longest(const weft_blocks *blocks, int members)
{
    int64_t count = 0;
    for (int member = 0; member < members; member++)
        count = weft_max(count, weft_integer_at(blocks->table->counts, member));
    return count * blocks->span.type->size;
}

int weft_barrier(weft_comm *comm, weft_call *call)
{
    weft_blocks nothing = weft_uniform_blocks(NULL, 0, WEFT_TYPE(BYTE));
    weft_collective barrier = weft_collective_of(WEFT_COLL_BARRIER, nothing, nothing);
    return weft_coll_dispatch(&barrier, comm, call);
}

int weft_bcast(void *buffer, int64_t count, weft_datatype *type, int root, weft_comm *comm,
               weft_call *call)
{
    weft_blocks data = weft_uniform_blocks(buffer, count, type);
    weft_collective bcast = weft_collective_of(WEFT_COLL_BCAST, data, data);
    bcast.root = root;
    return weft_coll_dispatch(&bcast, comm, call);
}

int weft_gather(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, void *recvbuf,
                int64_t recvcount, weft_datatype *recvtype, int root, weft_comm *comm,
                weft_call *call)
{
    return rooted(WEFT_COLL_GATHER, weft_uniform_blocks(sendbuf, sendcount, sendtype),
                  weft_uniform_blocks(recvbuf, recvcount, recvtype), false, root, comm, call);
}

int weft_gatherv(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, void *recvbuf,
                 weft_integers recvcounts, weft_integers displs, weft_datatype *recvtype, int root,
                 weft_comm *comm, weft_call *call)
{
    weft_block_table table = {recvcounts, displs, .types = NULL};
    return rooted(WEFT_COLL_GATHER, weft_uniform_blocks(sendbuf, sendcount, sendtype),
                  weft_varying_blocks(recvbuf, recvtype, &table), true, root, comm, call);
}

int weft_scatter(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, void *recvbuf,
                 int64_t recvcount, weft_datatype *recvtype, int root, weft_comm *comm,
                 weft_call *call)
{
    return rooted(WEFT_COLL_SCATTER, weft_uniform_blocks(sendbuf, sendcount, sendtype),
                  weft_uniform_blocks(recvbuf, recvcount, recvtype), false, root, comm, call);
}

int weft_scatterv(const void *sendbuf, weft_integers sendcounts, weft_integers displs,
                  weft_datatype *sendtype, void *recvbuf, int64_t recvcount,
                  weft_datatype *recvtype, int root, weft_comm *comm, weft_call *call)
{
    weft_block_table table = {sendcounts, displs, .types = NULL};
    return rooted(WEFT_COLL_SCATTER, weft_varying_blocks(sendbuf, sendtype, &table),
                  weft_uniform_blocks(recvbuf, recvcount, recvtype), true, root, comm, call);
}

int weft_allgather(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, void *recvbuf,
                   int64_t recvcount, weft_datatype *recvtype, weft_comm *comm, weft_call *call)
{
    return unrooted(WEFT_COLL_ALLGATHER, weft_uniform_blocks(sendbuf, sendcount, sendtype),
                    weft_uniform_blocks(recvbuf, recvcount, recvtype), comm, call);
}

int weft_allgatherv(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, void *recvbuf,
                    weft_integers recvcounts, weft_integers displs, weft_datatype *recvtype,
                    weft_comm *comm, weft_call *call)
{
    weft_block_table table = {recvcounts, displs, .types = NULL};
    return unrooted(WEFT_COLL_ALLGATHER, weft_uniform_blocks(sendbuf, sendcount, sendtype),
                    weft_varying_blocks(recvbuf, recvtype, &table), comm, call);
}

int weft_alltoall(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, void *recvbuf,
                  int64_t recvcount, weft_datatype *recvtype, weft_comm *comm, weft_call *call)
{
    return unrooted(WEFT_COLL_ALLTOALL, weft_uniform_blocks(sendbuf, sendcount, sendtype),
                    weft_uniform_blocks(recvbuf, recvcount, recvtype), comm, call);
}

int weft_alltoallv(const void *sendbuf, weft_integers sendcounts, weft_integers sdispls,
                   weft_datatype *sendtype, void *recvbuf, weft_integers recvcounts,
                   weft_integers rdispls, weft_datatype *recvtype, weft_comm *comm, weft_call *call)
{
    weft_block_table sent = {sendcounts, sdispls, .types = NULL},
                     received = {recvcounts, rdispls, .types = NULL};
    return unrooted(WEFT_COLL_ALLTOALL, weft_varying_blocks(sendbuf, sendtype, &sent),
                    weft_varying_blocks(recvbuf, recvtype, &received), comm, call);
}

int weft_alltoallw(const void *sendbuf, weft_integers sendcounts, weft_integers sdispls,
                   weft_datatype *const *sendtypes, void *recvbuf, weft_integers recvcounts,
                   weft_integers rdispls, weft_datatype *const *recvtypes, weft_comm *comm,
                   weft_call *call)
{
    weft_block_table sent = {sendcounts, sdispls, .types = sendtypes};
    weft_block_table received = {recvcounts, rdispls, .types = recvtypes};
    return unrooted(WEFT_COLL_ALLTOALL, weft_varying_blocks(sendbuf, NULL, &sent),
                    weft_varying_blocks(recvbuf, NULL, &received), comm, call);
}
