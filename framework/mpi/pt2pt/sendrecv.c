/* A send and a receive in one call. */
#include <stdlib.h>

#include "mpi/pt2pt/messages.h"
#include "pml/transfer.h"

static __attribute__((noinline)) int
exchange_with_request(const weft_transfer *out, const weft_transfer *in, weft_status *status)
{
    weft_request send;
    weft_transfer_copy(&send.transfer, out);
    weft_pml_start_send(&send);
    /* Where the send fails at once, the message that we would wait for may never come. */
    if (send.done && send.status.error)
        return weft_request_result(&send);
    weft_retain(&out->type->object);
    int received = weft_pml_receive(in, status);
    int sent = weft_request_wait(&send);
    weft_release(&out->type->object);
    return sent ? sent : received;
}

static inline int exchange(const weft_transfer *out, const weft_transfer *in, weft_status *status)
{
    if (out->peer == WEFT_PROC_NULL || weft_pml.try_send(out) == WEFT_SUCCESS)
        return weft_pml_receive(in, status);
    return exchange_with_request(out, in, status);
}

int weft_sendrecv(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, int dest,
                  int sendtag, void *recvbuf, int64_t recvcount, weft_datatype *recvtype,
                  int source, int recvtag, weft_comm *comm, weft_status *status)
{
    weft_transfer out = weft_transfer_of(sendbuf, sendcount, sendtype, dest, sendtag, comm);
    weft_transfer in = weft_transfer_of(recvbuf, recvcount, recvtype, source, recvtag, comm);
    return exchange(&out, &in, status);
}

/* Frees the send's buffer for the receive: by sending at once, or else by making the send one of a
   packed copy, which the caller frees. */
static int set_aside(weft_transfer *out, int source, void **copy)
{
    *copy = NULL;
    if (out->peer == WEFT_PROC_NULL || source == WEFT_PROC_NULL)
        return WEFT_SUCCESS;
    if (weft_pml.try_send(out) == WEFT_SUCCESS) {
        out->peer = WEFT_PROC_NULL;
        return WEFT_SUCCESS;
    }
    weft_cursor data = weft_cursor_of(out->buffer, out->count, out->type);
    out->count = weft_cursor_left(&data);
    out->type = WEFT_TYPE(PACKED);
    out->buffer = *copy = malloc((size_t)out->count + 1);
    if (!*copy)
        return weft_out_of_memory();
    weft_cursor_pack(&data, *copy, out->count);
    return WEFT_SUCCESS;
}

int weft_sendrecv_replace(void *buffer, int64_t count, weft_datatype *type, int dest, int sendtag,
                          int source, int recvtag, weft_comm *comm, weft_status *status)
{
    weft_transfer out = weft_transfer_of(buffer, count, type, dest, sendtag, comm);
    weft_transfer in = weft_transfer_of(buffer, count, type, source, recvtag, comm);
    void *copy;
    WEFT_TRY(set_aside(&out, source, &copy));
    int result = exchange(&out, &in, status);
    free(copy);
    return result;
}

typedef struct pair {
    weft_request send, receive;
    void *copy;
} pair;

static void end_half(weft_request *half)
{
    weft_request *request = half->context;
    pair *both = request->context;
    weft_request_set_error(request, weft_request_result(half));
    if (half == &both->send && half->status.error)
        weft_pml_cancel(&both->receive);
    if (half == &both->receive && half->status.cancelled)
        weft_pml_cancel(&both->send);
    if (!both->send.done || !both->receive.done)
        return;
    int error = request->status.error;
    request->status = both->receive.status;
    request->status.error = error;
    weft_request_complete(request);
}

static int destroy_pair(weft_request *request)
{
    pair *both = request->context;
    weft_release(&both->send.transfer.type->object);
    weft_release(&both->receive.transfer.type->object);
    free(both->copy);
    free(both);
    return WEFT_SUCCESS;
}

static void describe_pair(weft_request *request, weft_report *report)
{
    pair *both = request->context;
    weft_request *half = both->receive.done ? &both->send : &both->receive;
    half->ops->describe(half, report);
}

/* The status is the receive's, so the send is given up only if that is. */
static int cancel_pair(weft_request *request)
{
    pair *both = request->context;
    weft_pml_cancel(&both->receive);
    return WEFT_SUCCESS;
}

static void start_halves(pair *both, weft_request *request)
{
    weft_retain(&both->send.transfer.type->object);
    weft_retain(&both->receive.transfer.type->object);
    both->send.context = both->receive.context = request;
    weft_pml_start_send(&both->send);
    weft_pml_start_receive(&both->receive);
    /* Only now, since other threads may run during a start. */
    weft_request_then_background(&both->send, end_half);
    weft_request_then_background(&both->receive, end_half);
}

static int start_pair(weft_transfer out, weft_transfer in, bool replace, weft_request **request)
{
    static const weft_request_ops unstarted = {.describe = describe_pair};
    static const weft_request_ops ops = {
        .cancel = cancel_pair, .destroy = destroy_pair, .describe = describe_pair};
    weft_request *made = weft_request_new(&unstarted, &in.comm->object);
    if (!made)
        return WEFT_ERR_NO_MEM;
    pair *both = calloc(1, sizeof *both);
    int result = !both     ? weft_out_of_memory()
                 : replace ? set_aside(&out, in.peer, &both->copy)
                           : WEFT_SUCCESS;
    if (result != WEFT_SUCCESS) {
        free(both);
        weft_request_drop(made);
        return result;
    }
    made->ops = &ops;
    made->context = both;
    both->send.transfer = out;
    both->receive.transfer = in;
    start_halves(both, made);
    *request = made;
    return WEFT_SUCCESS;
}

int weft_isendrecv(const void *sendbuf, int64_t sendcount, weft_datatype *sendtype, int dest,
                   int sendtag, void *recvbuf, int64_t recvcount, weft_datatype *recvtype,
                   int source, int recvtag, weft_comm *comm, weft_request **request)
{
    return start_pair(weft_transfer_of(sendbuf, sendcount, sendtype, dest, sendtag, comm),
                      weft_transfer_of(recvbuf, recvcount, recvtype, source, recvtag, comm), false,
                      request);
}

int weft_isendrecv_replace(void *buffer, int64_t count, weft_datatype *type, int dest, int sendtag,
                           int source, int recvtag, weft_comm *comm, weft_request **request)
{
    return start_pair(weft_transfer_of(buffer, count, type, dest, sendtag, comm),
                      weft_transfer_of(buffer, count, type, source, recvtag, comm), true, request);
}
