/* The pml framework: matched messages. One component serves the whole job. */
#ifndef WEFT_PML_H
#define WEFT_PML_H

#include <weft/component.h>
#include <weft/request.h>

enum { weft_pml_version = 1 };

typedef struct weft_pml_limits {
    uint32_t contexts; /* context ids are below this; each has WEFT_LANES lanes */
    int ranks;         /* the size of the largest group */
    int largest_tag;
    uint32_t wire_version; /* must be equal in processes that talk */
    /* It keeps the counts of packets in <weft/peer.h>. Without them no deadlock can be proved. */
    bool counts_packets;
} weft_pml_limits;

/* Arguments are checked, and no peer is WEFT_PROC_NULL. A message matches on the receiver's
   context id, the lane, the sender's comm->rank and the tag, in MPI's order. It may arrive before
   its communicator exists. A receive that is too short is filled, and ends in WEFT_ERR_TRUNCATE.
   Arguments are the caller's, and last for the call unless an operation says more. Only `open`,
   `close`, `send` and `receive` may block, apart from weft_card_fetch on first contact. */
typedef struct weft_pml_ops {
    /* Starts up, adds its sources and its addresses, and fills `limits`; or declines. */
    int (*open)(weft_pml_limits *limits);
    /* At exit, if MPI was ended properly. */
    void (*close)(void);
    /* These two block, in weft_wait. `status` is never NULL. */
    int (*send)(const weft_transfer *transfer);
    int (*receive)(const weft_transfer *transfer, weft_status *status);
    /* These start request->transfer, and end it with weft_request_complete, perhaps at once.
       Until then request->scratch is the component's, and the transfer's objects stay alive. */
    void (*start_send)(weft_request *request);
    void (*start_receive)(weft_request *request);
    /* Looks among the messages that have arrived, without making progress: WEFT_AGAIN if none
       matches. Given `claim`, it takes the message out of matching, and stores there a pointer of
       its own that is not NULL. */
    int (*probe)(const weft_transfer *pattern, weft_status *status, void **claim);
    /* As start_receive, for a claimed message. It frees the claim. */
    void (*start_claimed)(weft_request *request, void *claim);
    /* Tries to end a started request with status.cancelled set. Either way, the request still
       ends through weft_request_complete. */
    void (*cancel)(weft_request *request);
    /* Optional. Drops unreceived messages for a context id, which will be used again. */
    void (*forget)(uint32_t context);
    /* Optional. False while something that was sent would be lost if this process ended. */
    bool (*flushed)(void);
    /* Optional. Sends a message that is not synchronous whole and at once, or does nothing and
       gives WEFT_AGAIN. */
    int (*try_send)(const weft_transfer *transfer);
} weft_pml_ops;

/* For a component that wraps another, in its `open`: opens the best of those that rank below it,
   or declines. No entry of `next` is NULL. The wrapper passes `close` on, like the rest. */
int weft_pml_open_next(weft_pml_limits *limits, weft_pml_ops *next);

/* For the components of other frameworks: messages through the chosen pml. These two block. The
   peer may be WEFT_PROC_NULL, and `status` may be NULL. */
int weft_pml_send(const weft_transfer *transfer);
int weft_pml_receive(const weft_transfer *transfer, weft_status *status);

/* These initialise and start a request in the caller's memory, whose `transfer` the caller has
   filled, and whose objects it keeps alive. They leave `context` alone. */
void weft_pml_start_send(weft_request *request);
void weft_pml_start_receive(weft_request *request);
void weft_pml_cancel(weft_request *request);

/* Whether the program can post no more receives with this context id, because it is finalizing. */
bool weft_context_is_finalizing(uint32_t context);

/* For a pml: what weft_request_init takes for a blocking call's request on the stack. */
extern const weft_request_ops weft_send_ops, weft_receive_ops;

static inline bool weft_request_is_send(const weft_request *request)
{
    return request->ops->kind == WEFT_REQUEST_SEND;
}

#endif
