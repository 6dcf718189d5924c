/* The core functions of all collectives, besides those in <weft/collectives.h>. The arguments are
   MPI's; one that MPI ignores on this rank is never read. Every rank must start a communicator's
   collectives in the same order, so never start one from a completion callback. */
#ifndef WEFT_COLL_COLLECTIVES_H
#define WEFT_COLL_COLLECTIVES_H

#include "object/arguments.h"
#include <weft/collectives.h>

int weft_gather(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, void *recvbuf,
                int64_t recvcount, weft_datatype *recvtype, int root, weft_comm *comm,
                weft_call *call);
int weft_gatherv(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, void *recvbuf,
                 weft_integers recvcounts, weft_integers displs, weft_datatype *recvtype, int root,
                 weft_comm *comm, weft_call *call);
int weft_scatter(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, void *recvbuf,
                 int64_t recvcount, weft_datatype *recvtype, int root, weft_comm *comm,
                 weft_call *call);
int weft_scatterv(const void *sendbuf, weft_integers sendcounts, weft_integers displs,
                  weft_datatype *sendtype, void *recvbuf, int64_t recvcount,
                  weft_datatype *recvtype, int root, weft_comm *comm, weft_call *call);
int weft_allgatherv(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, void *recvbuf,
                    weft_integers recvcounts, weft_integers displs, weft_datatype *recvtype,
                    weft_comm *comm, weft_call *call);
int weft_alltoall(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, void *recvbuf,
                  int64_t recvcount, weft_datatype *recvtype, weft_comm *comm, weft_call *call);
int weft_alltoallv(const void *sendbuf, weft_integers sendcounts, weft_integers sdispls,
                   weft_datatype *sendtype, void *recvbuf, weft_integers recvcounts,
                   weft_integers rdispls, weft_datatype *recvtype, weft_comm *comm,
                   weft_call *call);
int weft_alltoallw(const void *sendbuf, weft_integers sendcounts, weft_integers sdispls,
                   weft_datatype *const *sendtypes, void *recvbuf, weft_integers recvcounts,
                   weft_integers rdispls, weft_datatype *const *recvtypes, weft_comm *comm,
                   weft_call *call);

int weft_reduce(const void *sendbuf, void *recvbuf, int64_t count, weft_datatype *type, weft_op *op,
                int root, weft_comm *comm, weft_call *call);
int weft_reduce_scatter_block(const void *sendbuf, void *recvbuf, int64_t recvcount,
                              weft_datatype *type, weft_op *op, weft_comm *comm, weft_call *call);
int weft_reduce_scatter(const void *sendbuf, void *recvbuf, weft_integers recvcounts,
                        weft_datatype *type, weft_op *op, weft_comm *comm, weft_call *call);
int weft_scan(const void *sendbuf, void *recvbuf, int64_t count, weft_datatype *type, weft_op *op,
              weft_comm *comm, weft_call *call);
int weft_exscan(const void *sendbuf, void *recvbuf, int64_t count, weft_datatype *type, weft_op *op,
                weft_comm *comm, weft_call *call);

int weft_neighbor_allgather(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype,
                            void *recvbuf, int64_t recvcount, weft_datatype *recvtype,
                            weft_comm *comm, weft_call *call);
int weft_neighbor_allgatherv(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype,
                             void *recvbuf, weft_integers recvcounts, weft_integers displs,
                             weft_datatype *recvtype, weft_comm *comm, weft_call *call);
int weft_neighbor_alltoall(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype,
                           void *recvbuf, int64_t recvcount, weft_datatype *recvtype,
                           weft_comm *comm, weft_call *call);
int weft_neighbor_alltoallv(const void *sendbuf, weft_integers sendcounts, weft_integers sdispls,
                            weft_datatype *sendtype, void *recvbuf, weft_integers recvcounts,
                            weft_integers rdispls, weft_datatype *recvtype, weft_comm *comm,
                            weft_call *call);
int weft_neighbor_alltoallw(const void *sendbuf, weft_integers sendcounts, weft_integers sdispls,
                            weft_datatype *const *sendtypes, void *recvbuf,
                            weft_integers recvcounts, weft_integers rdispls,
                            weft_datatype *const *recvtypes, weft_comm *comm, weft_call *call);

#endif
