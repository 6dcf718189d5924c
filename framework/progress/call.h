/* The MPI call that a thread is in: for reports of what it waits for, and for an observer. */
#ifndef WEFT_PROGRESS_CALL_H
#define WEFT_PROGRESS_CALL_H

#include "object/arguments.h"
#include "util/text.h"

typedef struct weft_call_site {
    const char *function; /* such as "MPI_Recv"; NULL before the thread's first call */
    const void *caller;   /* the return address in the program */
    const void
        *outer_caller; /* the one in a Fortran program, for which `caller` is our own thunk */
} weft_call_site;

static inline const void *weft_caller_of(const weft_call_site *call)
{
    return call->outer_caller ? call->outer_caller : call->caller;
}

/* The bindings set it on entry. It is right again after a callback that made calls of its own. */
extern _Thread_local weft_call_site weft_current_call __attribute__((tls_model("initial-exec")));

/* One of a call's buffers. It is all zero if the call has none, or ignores it on this rank. */
typedef struct weft_seen_buffer {
    const void *address; /* only this is set where it is WEFT_IN_PLACE */
    int64_t count;
    struct weft_datatype *type;
    int peer, tag; /* in a message; a window's target rank is `peer` too */
    /* In the vector collectives, these stand for `count`. Some have no displacements, and only
       those that end in w have `types`, which stands for `type`. */
    int blocks;
    weft_integers counts, displacements;
    struct weft_datatype *const *types;
} weft_seen_buffer;

typedef enum weft_call_form { WEFT_BLOCKING, WEFT_NONBLOCKING, WEFT_PERSISTENT } weft_call_form;

/* A call whose arguments have passed their checks. What it does not have is zero. */
typedef struct weft_seen_call {
    const char *collective; /* the blocking form's name, such as "MPI_Bcast" for MPI_Ibcast_c */
    weft_call_form form;    /* of any call that starts something */
    weft_object *object;    /* its communicator, window, file or session; the call may free it */
    weft_seen_buffer in;    /* what MPI reads; in a probe, `out` has the peer and the tag */
    weft_seen_buffer out;   /* what MPI writes; a buffer that is both is in both */
    int root;
    struct weft_op *op;
    /* The requests that it takes, or its new one. Afterwards those that it freed are NULL. */
    struct weft_request *const *requests;
    int request_count;
    const struct weft_status *status; /* filled afterwards, in a call that gives a single one */
    const void *made;    /* where it leaves the pointer to a new object, unless that is a request */
    uint64_t scratch[2]; /* the observer's */
} weft_seen_call;

/* Both run with the lock held, and weft_current_call names the call. Calls nest, in callbacks.
   Those that return no error code, such as MPI_Wtime, are not seen. */
typedef struct weft_observer {
    /* May wait. An error becomes the call's, which then does nothing, and skips `after`. */
    int (*before)(weft_seen_call *call);
    /* Its result becomes the call's. */
    int (*after)(weft_seen_call *call, int error);
} weft_observer;

/* NULL unless someone wants to see the calls that start from now on. */
extern const weft_observer *weft_call_observer;

/* The current call does what the standard forbids, but what other MPIs accept with a clear meaning.
   So does Weft, unless --check has set the hook, which gets the text. */
extern void (*weft_nonstandard_hook)(const char *what);
#define WEFT_NOTE_NONSTANDARD(...)                                                                 \
    (weft_nonstandard_hook ? weft_nonstandard_hook(weft_label(__VA_ARGS__)) : (void)0)

#endif
