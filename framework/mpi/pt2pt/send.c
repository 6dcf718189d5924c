/* The four modes of sending, each blocking, nonblocking and persistent. */
#include "mpi/pt2pt/buffer.h"
#include "mpi/pt2pt/messages.h"
#include "mpi/pt2pt/requests.h"
#include "pml/transfer.h"

#define SEND_PARAMETERS                                                                            \
    const void *buffer, int64_t count, weft_datatype *type, int dest, int tag, weft_comm *comm
#define TRANSFER weft_transfer_of(buffer, count, type, dest, tag, comm)

weft_request *weft_sent_request;

static inline weft_transfer synchronous(weft_transfer transfer)
{
    transfer.synchronous = true;
    return transfer;
}

int weft_ssend(SEND_PARAMETERS)
{
    weft_transfer transfer = synchronous(TRANSFER);
    return weft_pml_send(&transfer);
}

int weft_bsend(SEND_PARAMETERS)
{
    weft_transfer transfer = TRANSFER;
    return weft_buffer_send(&transfer);
}

/* The receiver may never learn of it, so a program that first waits for an answer would hang. */
static __attribute__((cold)) int fail_at_once(weft_request *request)
{
    int result = weft_request_result(request);
    (void)weft_request_drop(request);
    return result;
}

int weft_start_send(const weft_transfer *transfer, weft_request **started)
{
    static const weft_request_ops sent_ops = {0};
    if (WEFT_UNLIKELY(!weft_sent_request) &&
        (weft_sent_request = weft_request_new(&sent_ops, NULL)))
        weft_sent_request->done = true;
    weft_request *request = *started =
        weft_request_take(&weft_held_send_ops, &transfer->comm->object);
    if (WEFT_UNLIKELY(!request))
        return WEFT_ERR_NO_MEM;
    weft_transfer_copy(&request->transfer, transfer);
    weft_retain(&transfer->type->object);
    weft_launch_send(request);
    if (!request->done)
        weft_request_begin_async(request);
    else if (WEFT_UNLIKELY(request->status.error))
        return fail_at_once(request);
    return WEFT_SUCCESS;
}

int weft_issend(SEND_PARAMETERS, weft_request **request)
{
    weft_transfer transfer = synchronous(TRANSFER);
    return weft_start_send(&transfer, request);
}

int weft_ibsend(SEND_PARAMETERS, weft_request **request)
{
    weft_request *made = weft_request_take(&weft_send_ops, &comm->object);
    if (!made)
        return WEFT_ERR_NO_MEM;
    made->transfer = TRANSFER;
    made->done = true;
    int result = weft_buffer_send(&made->transfer);
    if (result == WEFT_SUCCESS)
        *request = made;
    else
        weft_request_drop(made);
    return result;
}

int weft_persistent_new(const weft_request_ops *ops, weft_transfer transfer, weft_request **request)
{
    weft_request *made = *request = weft_request_take(ops, &transfer.comm->object);
    if (!made)
        return WEFT_ERR_NO_MEM;
    made->transfer = transfer;
    made->persistent = made->done = true;
    made->active = false;
    weft_retain(&transfer.type->object);
    return WEFT_SUCCESS;
}

int weft_send_init(SEND_PARAMETERS, weft_request **request)
{
    return weft_persistent_new(&weft_held_send_ops, TRANSFER, request);
}

int weft_ssend_init(SEND_PARAMETERS, weft_request **request)
{
    return weft_persistent_new(&weft_held_send_ops, synchronous(TRANSFER), request);
}

static int restart_buffered(weft_request *request)
{
    WEFT_TRY(weft_buffer_send(&request->transfer));
    weft_request_complete(request);
    return WEFT_SUCCESS;
}

int weft_bsend_init(SEND_PARAMETERS, weft_request **request)
{
    static weft_request_ops ops;
    ops = weft_held_send_ops;
    ops.start = restart_buffered;
    return weft_persistent_new(&ops, TRANSFER, request);
}

/* That the receive is ready saves us nothing. */
weft_requested_send weft_rsend_init __attribute__((alias("weft_send_init")));
