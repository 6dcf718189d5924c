/* The one request type. It may live on the stack, and it may end in an error. */
#ifndef WEFT_REQUEST_H
#define WEFT_REQUEST_H

#include <weft/comm.h>
#include <weft/datatype.h>
#include <weft/wait.h>

typedef struct weft_status {
    int source, tag;
    int error;
    bool cancelled;
    int64_t bytes;
} weft_status;

/* One side of a message. */
typedef struct weft_transfer {
    void *buffer;
    int64_t count;
    weft_datatype *type;
    weft_comm *comm;
    int peer;         /* a rank in comm->peers; a receive may have WEFT_ANY_SOURCE */
    int tag;          /* a receive may have WEFT_ANY_TAG */
    uint8_t lane;     /* a weft_lane */
    bool synchronous; /* a send that ends only once its receive has matched */
} weft_transfer;

/* These copy field by field. An assignment would load several fields at once, and a load of what
   several stores have just written waits for all earlier stores, those to shared memory included.
 */
static inline void weft_status_copy(weft_status *to, const weft_status *from)
{
    to->source = from->source;
    to->tag = from->tag;
    to->error = from->error;
    to->cancelled = from->cancelled;
    to->bytes = from->bytes;
}

static inline void weft_transfer_copy(weft_transfer *to, const weft_transfer *from)
{
    to->buffer = from->buffer;
    to->count = from->count;
    to->type = from->type;
    to->comm = from->comm;
    to->peer = from->peer;
    to->tag = from->tag;
    to->lane = from->lane;
    to->synchronous = from->synchronous;
}

typedef struct weft_request weft_request;

typedef enum weft_request_kind {
    WEFT_REQUEST_OTHER,
    WEFT_REQUEST_SEND,
    WEFT_REQUEST_RECEIVE,
    WEFT_REQUEST_PARTITIONED,
    WEFT_REQUEST_GENERALIZED,
} weft_request_kind;

/* What differs between sorts of request. Only `describe` is required. */
typedef struct weft_request_ops {
    /* Starts a persistent request again. On an error it stays inactive. */
    int (*start)(weft_request *request);
    /* Asks an unfinished request to end soon; it still ends through weft_request_complete. */
    int (*cancel)(weft_request *request);
    /* Runs whenever the program collects or inspects the finished request, to fill `status`. */
    int (*query)(weft_request *request);
    /* Frees what the request holds. It is finished, or was never started. */
    int (*destroy)(weft_request *request);
    void (*describe)(weft_request *request, weft_report *report);
    weft_request_kind kind;
} weft_request_ops;

struct weft_request {
    weft_object object;
    const weft_request_ops *ops;
    weft_object *owner; /* the communicator, window or file whose handler gets its errors */
    bool done;
    bool active; /* started, and not yet collected by the program */
    bool persistent;
    bool is_async; /* the core's: it counts as pending work for the progress thread */
    weft_status status;
    char *failure; /* the message that goes with status.error */
    void (*callback)(weft_request *request);
    weft_task task;         /* the core's */
    void *context;          /* for whoever made the request */
    weft_transfer transfer; /* in a send or a receive */
    uint64_t scratch[20];   /* for whoever carries it out: the pml, in a send or a receive */
};

/* Makes an active, unfinished request with an empty status, which retains `owner` (it may be
   NULL). The caller hands it to the program, or releases it once it is done. NULL, with the
   message set, where memory has run out. */
weft_request *weft_request_new(const weft_request_ops *ops, weft_object *owner);

/* Makes a request in the caller's own memory active and unfinished. It retains nothing. */
static inline void weft_request_init(weft_request *request, const weft_request_ops *ops)
{
    request->ops = ops;
    request->done = false;
    request->active = true;
    request->status = (weft_status){.source = WEFT_ANY_SOURCE, .tag = WEFT_ANY_TAG};
    request->failure = NULL;
    request->callback = NULL;
}

/* The cold half of weft_request_complete. */
void weft_request_defer_callback(weft_request *request);

/* Ends a request. Whoever carried it out must not touch it afterwards. */
static inline void weft_request_complete(weft_request *request)
{
    if (WEFT_LIKELY(!request->callback))
        request->done = true;
    else
        weft_request_defer_callback(request);
}

/* Records an error with this thread's message, unless there is one already. The request has
   still to be completed. */
void weft_request_set_error(weft_request *request, int error);

/* Has `callback` run once, as a deferred task, when the started request has ended, even if it
   has already. `done` is false until just before that. */
void weft_request_then(weft_request *request, void (*callback)(weft_request *request));

/* The same for a callback that never calls the user's code, so that the progress thread may run
 * it. */
void weft_request_then_background(weft_request *request, void (*callback)(weft_request *request));

/* The error of a finished request, whose message becomes this thread's. Whoever owns a request
   in its own memory calls this, or weft_request_wait, before dropping it. */
int weft_request_result(weft_request *request);

/* Waits until the request is done, and gives its result. */
int weft_request_wait(weft_request *request);

#endif
