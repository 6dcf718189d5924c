/* The entry points of the collectives that apply an operator: each describes its call. */
#include "coll/collectives.h"
#include "coll/dispatch.h"
#include "datatype/types.h"

static inline int reduction(weft_coll_kind kind, weft_blocks send, weft_blocks receive,
                            const weft_op *op, int root, weft_comm *comm, weft_call *form)
{
    if (root != WEFT_PROC_NULL)
        WEFT_TRY(weft_op_check_reduction(op, send.span.type));
    weft_collective call = weft_collective_of(kind, send, receive);
    call.op = root == WEFT_PROC_NULL ? NULL : op;
    call.root = root;
    call.varying = send.table != NULL;
    call.in_place = send.span.buffer == WEFT_IN_PLACE;
    if (call.in_place)
        call.send.span.buffer = receive.span.buffer;
    return weft_coll_dispatch(&call, comm, form);
}

int weft_reduce(const void *sendbuf, void *recvbuf, int64_t count, weft_datatype *type, weft_op *op,
                int root, weft_comm *comm, weft_call *call)
{
    return reduction(WEFT_COLL_REDUCE, weft_uniform_blocks(sendbuf, count, type),
                     weft_uniform_blocks(recvbuf, count, type), op, root, comm, call);
}

int weft_allreduce(const void *sendbuf, void *recvbuf, int64_t count, weft_datatype *type,
                   weft_op *op, weft_comm *comm, weft_call *call)
{
    return reduction(WEFT_COLL_ALLREDUCE, weft_uniform_blocks(sendbuf, count, type),
                     weft_uniform_blocks(recvbuf, count, type), op, 0, comm, call);
}

int weft_reduce_scatter_block(const void *sendbuf, void *recvbuf, int64_t recvcount,
                              weft_datatype *type, weft_op *op, weft_comm *comm, weft_call *call)
{
    return reduction(WEFT_COLL_REDUCE_SCATTER, weft_uniform_blocks(sendbuf, recvcount, type),
                     weft_uniform_blocks(recvbuf, recvcount, type), op, 0, comm, call);
}

int weft_reduce_scatter(const void *sendbuf, void *recvbuf, weft_integers recvcounts,
                        weft_datatype *type, weft_op *op, weft_comm *comm, weft_call *call)
{
    weft_block_table table = {recvcounts, .last = &(weft_block_position){0}};
    return reduction(WEFT_COLL_REDUCE_SCATTER, weft_varying_blocks(sendbuf, type, &table),
                     weft_uniform_blocks(recvbuf, weft_integer_at(recvcounts, comm->rank), type),
                     op, 0, comm, call);
}

static int scan(weft_coll_kind kind, const void *sendbuf, weft_blocks receive, const weft_op *op,
                weft_comm *comm, weft_call *form)
{
    if (comm->local)
        return weft_error(WEFT_ERR_COMM, "%s is an intercommunicator, on which MPI defines no %s",
                          weft_object_label(&comm->object), weft_coll_name(kind));
    return reduction(kind, weft_uniform_blocks(sendbuf, receive.span.count, receive.span.type),
                     receive, op, 0, comm, form);
}

int weft_scan(const void *sendbuf, void *recvbuf, int64_t count, weft_datatype *type, weft_op *op,
              weft_comm *comm, weft_call *call)
{
    return scan(WEFT_COLL_SCAN, sendbuf, weft_uniform_blocks(recvbuf, count, type), op, comm, call);
}

int weft_exscan(const void *sendbuf, void *recvbuf, int64_t count, weft_datatype *type, weft_op *op,
                weft_comm *comm, weft_call *call)
{
    return scan(WEFT_COLL_EXSCAN, sendbuf, weft_uniform_blocks(recvbuf, count, type), op, comm,
                call);
}
