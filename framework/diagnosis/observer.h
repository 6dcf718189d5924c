/* What checking and profiling share: a view of each call, and a table of the program's objects. */
#ifndef WEFT_DIAGNOSIS_OBSERVER_H
#define WEFT_DIAGNOSIS_OBSERVER_H

#include "progress/call.h"

#include <sys/queue.h>
#include <weft/request.h>

/* What is known of one object that the program has made. */
typedef struct weft_tracked {
    weft_object *object;
    weft_call_site made;
    weft_group *group; /* of the communicator that a window was made on */

    /* The rest is for requests. */
    weft_call_site started;
    bool in_flight;            /* the program has not yet seen it end */
    weft_cursor read, written; /* the checker's: the buffers that it guards, or empty */
    weft_datatype *types[2];   /* retained for those */
    uint64_t checksum;
    void *usage; /* the profiler's, from malloc */
} weft_tracked;

/* All are required. They run with the lock held, and weft_current_call names the call. */
typedef struct weft_inspector {
    void (*before)(weft_seen_call *call);
    /* `request` is the entry of the call's new request, or NULL. */
    void (*after)(weft_seen_call *call, int error, weft_tracked *request);
    void (*started)(weft_tracked *request);
    /* `is_complete` is false where the program frees a request without seeing it end. */
    void (*ended)(weft_tracked *request, bool is_complete);
    SLIST_ENTRY(weft_inspector) link;
} weft_inspector;

void weft_inspector_add(weft_inspector *inspector);

/* The call that this thread is in, until a call inside it returns; or NULL. */
const weft_seen_call *weft_seen_now(void);

/* NULL if the program has not made that object. */
weft_tracked *weft_tracked_of(const weft_object *object);

/* Visits the entries of the objects to which the program has a handle. */
void weft_tracked_visit(void (*visit)(weft_tracked *entry, void *context), void *context);
void weft_tracked_forget(weft_tracked *entry);

/* The call's communicator, or NULL. */
weft_comm *weft_comm_of_call(const weft_seen_call *call);

/* Whether it is one of the calls that send or receive a message, partitioned ones included. */
bool weft_call_is_message(const weft_seen_call *call);

/* Whether it is a collective whose name holds this word, in any letter case. */
bool weft_collective_is(const weft_seen_call *call, const char *word);
bool weft_collective_is_rooted(const weft_seen_call *call);

/* Items for or from one peer. The type is NULL where the call does not specify it on this rank. */
typedef struct weft_block_size {
    int64_t count;
    const weft_datatype *type;
} weft_block_size;

/* A buffer's block at an index; a buffer without blocks is the same at each. */
weft_block_size weft_block_in(const weft_seen_buffer *buffer, int index);

/* The same for what a collective sends, also under MPI_IN_PLACE. */
weft_block_size weft_block_sent(const weft_seen_call *call, int index);

static inline int64_t weft_block_bytes(weft_block_size block)
{
    return block.type ? block.count * block.type->size : 0;
}

/* Zeroed memory. A diagnosis with gaps would mislead, so the job ends if there is none. */
void *weft_diagnosis_allocate(size_t count, size_t bytes) __attribute__((returns_nonnull));

/* Ends the job unless `result` is success. */
void weft_diagnosis_require(int result);

#endif
