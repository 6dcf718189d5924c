/* MPI_Send, MPI_Recv, MPI_Isend and MPI_Irecv are inline in the bindings, so that a short message
   of a predefined type takes one call, to the pml. All else goes to the general functions. */
#ifndef WEFT_MPI_PT2PT_SHORT_H
#define WEFT_MPI_PT2PT_SHORT_H

#include "mpi/pt2pt/messages.h"
#include "mpi/pt2pt/requests.h"
#include "pml/transfer.h"
#include "progress/call.h"

static inline bool weft_is_simple(const weft_transfer *transfer)
{
    return WEFT_LIKELY(transfer->peer != WEFT_PROC_NULL &&
                       weft_object_is_predefined(&transfer->type->object));
}

static inline int weft_send(const void *buffer, int64_t count, weft_datatype *type, int dest,
                            int tag, weft_comm *comm)
{
    weft_transfer transfer = weft_transfer_of(buffer, count, type, dest, tag, comm);
    return (weft_is_simple(&transfer) ? weft_pml.send : weft_pml_send)(&transfer);
}

static inline int weft_recv(void *buffer, int64_t count, weft_datatype *type, int source, int tag,
                            weft_comm *comm, weft_status *status)
{
    weft_transfer transfer = weft_transfer_of(buffer, count, type, source, tag, comm);
    return (weft_is_simple(&transfer) ? weft_pml.receive : weft_pml_receive)(&transfer, status);
}

/* An observer follows each request by its address, so it gets none that is shared. */
static inline int weft_isend(const void *buffer, int64_t count, weft_datatype *type, int dest,
                             int tag, weft_comm *comm, weft_request **request)
{
    weft_transfer transfer = weft_transfer_of(buffer, count, type, dest, tag, comm);
    if (WEFT_UNLIKELY(dest == WEFT_PROC_NULL || weft_call_observer || !weft_sent_request ||
                      weft_pml.try_send(&transfer) != WEFT_SUCCESS)) {
        weft_request *started;
        int result = weft_start_send(&transfer, &started);
        *request = started;
        return result;
    }
    *request = weft_sent_request;
    return WEFT_SUCCESS;
}

/* A receive of a predefined type holds nothing but its communicator. */
static inline int weft_irecv(void *buffer, int64_t count, weft_datatype *type, int source, int tag,
                             weft_comm *comm, weft_request **request)
{
    if (WEFT_UNLIKELY(source == WEFT_PROC_NULL || !weft_object_is_predefined(&type->object) ||
                      !weft_request_pool.spare)) {
        weft_transfer transfer = weft_transfer_of(buffer, count, type, source, tag, comm);
        weft_request *started;
        int result = weft_start_receive(&transfer, NULL, &started);
        *request = started;
        return result;
    }
    weft_request *made = *request = weft_request_take(&weft_receive_ops, &comm->object);
    weft_transfer transfer = weft_transfer_of(buffer, count, type, source, tag, comm);
    weft_transfer_copy(&made->transfer, &transfer);
    bool may_be_awaited = count * type->size > weft_max_passive_receive;
    weft_pml.start_receive(made);
    if (may_be_awaited && !made->done && weft_receive_is_awaited(&made->transfer))
        weft_request_begin_async(made);
    return WEFT_SUCCESS;
}

/* That the receive is ready saves us nothing. */
#define weft_rsend(...) weft_send(__VA_ARGS__)
#define weft_irsend(...) weft_isend(__VA_ARGS__)

#endif
