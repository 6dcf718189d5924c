/* An open file's shared pointer, on whichever component its ranks have chosen. */
#ifndef WEFT_SHAREDFP_POINTER_H
#define WEFT_SHAREDFP_POINTER_H

#include <weft/sharedfp.h>

typedef struct weft_pointer {
    weft_sharedfp open;
    const weft_component *component;
    const weft_sharedfp_ops *ops; /* NULL if no component serves the file */
    char *decline_reason;         /* then says why */
    int64_t origin;               /* the position while the counter holds 0 */
    bool touched;                 /* this rank has used the counter since it was last reset */
    bool busy;                    /* a thread is inside the component */
} weft_pointer;

/* Collective, once `open` is filled. If no component serves, that is an error only on use, unless
   the cause is a lack of memory. */
int weft_pointer_attach(weft_pointer *pointer);

/* Collective, once every rank has finished with the pointer. */
int weft_pointer_detach(weft_pointer *pointer);

int weft_pointer_advance(weft_pointer *pointer, int64_t etypes, int64_t *before);

/* Collective. Afterwards every rank has finished with the old position, and `touched` tells whether
   any has used the counter. If none has, the next two do not call the component. */
int weft_pointer_synchronize(weft_pointer *pointer);

/* The position, after weft_pointer_synchronize. */
int weft_pointer_peek(weft_pointer *pointer, int64_t *position);

/* Collective, after weft_pointer_synchronize. `position` is equal on all ranks. */
int weft_pointer_move(weft_pointer *pointer, int64_t position);

#endif
