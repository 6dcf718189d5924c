/* Collective calls, for components that set something up across ranks. The arguments are MPI's. */
#ifndef WEFT_COLLECTIVES_H
#define WEFT_COLLECTIVES_H

#include <weft/node.h>
#include <weft/request.h>

#define WEFT_IN_PLACE ((void *)1)

/* The form of a call that does not block. NULL in its place makes the call blocking. */
typedef struct weft_call {
    bool persistent;
    weft_request *request; /* the result, with a reference for the caller */
} weft_call;

int weft_barrier(weft_comm *comm, weft_call *call);
int weft_bcast(void *buffer, int64_t count, weft_datatype *type, int root, weft_comm *comm,
               weft_call *call);
int weft_allgather(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, void *recvbuf,
                   int64_t recvcount, weft_datatype *recvtype, weft_comm *comm, weft_call *call);
int weft_allreduce(const void *sendbuf, void *recvbuf, int64_t count, weft_datatype *type,
                   weft_op *op, weft_comm *comm, weft_call *call);

/* Blocking, on an intracommunicator. Succeeds if `result` is WEFT_SUCCESS on every rank. Else all
   get one rank's result and message; an error comes before WEFT_DECLINED. */
int weft_agree(int result, weft_comm *comm);

/* Blocking, on ranks of one node: all map one new segment, or all fail. */
int weft_segment_share(size_t bytes, weft_comm *comm, weft_segment *segment);

#endif
