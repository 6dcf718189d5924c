/* An open file's shared pointer, on whichever component its ranks have chosen. */
#ifndef WEFT_SHAREDFP_POINTER_H
#define WEFT_SHAREDFP_POINTER_H

#include <sys/queue.h>
#include <weft/sharedfp.h>

/* A move of the pointer for a nonblocking access. */
typedef struct weft_pointer_update {
    int64_t etypes;
    /* Optional. It is first given the current position, and an error leaves the pointer there. */
    int (*check)(struct weft_pointer_update *update, int64_t position);
    weft_request request; /* ends once `before` is known */
    int64_t before;
    STAILQ_ENTRY(weft_pointer_update) link;
} weft_pointer_update;

typedef struct weft_pointer {
    weft_sharedfp open;
    const weft_component *component;
    const weft_sharedfp_ops *ops; /* NULL if no component serves the file */
    char *decline_reason;         /* then says why */
    int64_t origin;               /* the position while the counter holds 0 */
    bool touched;                 /* this rank has used the counter since it was last reset */
    bool busy;                    /* a call of the component's is running */
    STAILQ_HEAD(, weft_pointer_update) updates;
    /* The started fetch-and-add. It serves the first `batch` updates, or with 0 a check. */
    weft_request fetch;
    int64_t batch, fetched;
} weft_pointer;

/* Collective, once `open` is filled. If no component serves, that is an error only on use, unless
   the cause is a lack of memory. */
int weft_pointer_attach(weft_pointer *pointer);

/* Collective, once every rank has finished with the pointer. */
int weft_pointer_detach(weft_pointer *pointer);

/* Blocks. It takes effect after all updates that this rank has started. */
int weft_pointer_advance(weft_pointer *pointer, int64_t etypes, int64_t *before);

static inline bool weft_pointer_can_start(const weft_pointer *pointer)
{
    return pointer->ops && pointer->ops->start_fetch_and_add;
}

/* Starts `update->request`, where weft_pointer_can_start. Updates take effect in order. */
void weft_pointer_start(weft_pointer *pointer, weft_pointer_update *update);

/* Waits until the updates that this rank has started have taken effect. */
void weft_pointer_drain(weft_pointer *pointer);

/* Collective. Afterwards every rank has finished with the old position, and `touched` tells whether
   any has used the counter. If none has, the next two do not call the component. */
int weft_pointer_synchronize(weft_pointer *pointer);

/* The position, after weft_pointer_synchronize. */
int weft_pointer_peek(weft_pointer *pointer, int64_t *position);

/* Collective, after weft_pointer_synchronize. `position` is equal on all ranks. */
int weft_pointer_move(weft_pointer *pointer, int64_t position);

#endif
