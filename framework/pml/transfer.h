/* Sends and receives as requests. */
#ifndef WEFT_PML_TRANSFER_H
#define WEFT_PML_TRANSFER_H

#include <weft/btl.h>

#include "btl/select.h"
#include "pml/select.h"
#include "progress/request.h"

#define WEFT_NO_PROC_STATUS ((weft_status){.source = WEFT_PROC_NULL, .tag = WEFT_ANY_TAG})

/* Unlike weft_send_ops and weft_receive_ops, these hold a reference to the transfer's type. */
extern const weft_request_ops weft_held_send_ops, weft_held_receive_ops;

static inline weft_transfer weft_transfer_of(const void *buffer, int64_t count, weft_datatype *type,
                                             int peer, int tag, weft_comm *comm)
{
    return (weft_transfer){.buffer = (void *)buffer,
                           .count = count,
                           .type = type,
                           .comm = comm,
                           .peer = peer,
                           .tag = tag};
}

/* As the pml's probe, but the peer may be WEFT_PROC_NULL, and `status` NULL. */
int weft_pml_probe(const weft_transfer *pattern, weft_status *status, void **claim);

/* These start an initialised request, whose peer may be WEFT_PROC_NULL. */
static inline void weft_launch_send(weft_request *request)
{
    if (WEFT_LIKELY(request->transfer.peer != WEFT_PROC_NULL))
        weft_pml.start_send(request);
    else
        weft_request_complete(request);
}

static inline void weft_launch_receive(weft_request *request)
{
    if (WEFT_LIKELY(request->transfer.peer != WEFT_PROC_NULL)) {
        weft_pml.start_receive(request);
    } else {
        request->status = WEFT_NO_PROC_STATUS;
        weft_request_complete(request);
    }
}

/* As in "a message from rank 2 with tag 7 on MPI_COMM_WORLD"; `what` is the words before "rank". */
void weft_transfer_describe(const weft_transfer *transfer, const char *what, weft_report *report);

static inline bool weft_request_is_receive(const weft_request *request)
{
    return request->ops->kind == WEFT_REQUEST_RECEIVE;
}

/* Whether a sender may have to wait for this posted receive. */
bool weft_receive_is_awaited(const weft_transfer *receive);

/* Whether a peer may have to wait for this started send or receive. */
static inline bool weft_request_needs_progress(const weft_request *request)
{
    const weft_transfer *transfer = &request->transfer;
    return !request->done && (weft_request_is_send(request) ||
                              (weft_request_is_receive(request) &&
                               transfer->count * transfer->type->size > weft_max_passive_receive &&
                               weft_receive_is_awaited(transfer)));
}

struct weft_session;

/* Takes over a reference to a started request, and drops it when the request has ended. `session`
   is that of the request's owner. After an error the reference is still the caller's. */
int weft_request_abandon(weft_request *request, const struct weft_session *session);

/* Waits for the abandoned receives, or else for the other abandoned requests, on a session's
   communicators. NULL is the world model. Unmatched receives are cancelled. */
void weft_finish_abandoned(const struct weft_session *session, bool receives);

/* Waits for those on one communicator, and cancels none. */
void weft_await_abandoned(const weft_comm *comm);

/* For a wait until the sends that nobody attends to have ended. */
void weft_describe_unattended(weft_report *report);

#endif
