/* An open file's shared pointer, on whichever component its ranks have chosen. */
#ifndef WEFT_SHAREDFP_POINTER_H
#define WEFT_SHAREDFP_POINTER_H

#include <weft/sharedfp.h>

typedef struct weft_pointer {
    weft_sharedfp open;
    const weft_component *component;
    const weft_sharedfp_ops *ops; /* NULL if no component serves the file */
    char *refusal;                /* then says why */
    int64_t origin;               /* the position while the counter holds 0 */
    bool touched;                 /* by this rank, since the counter last held 0 for certain */
    bool busy;                    /* a thread is inside the component */
} weft_pointer;

/* Collective, once `open` is filled. If no component serves, that is an error only on use, unless
   the cause is a lack of memory. */
int weft_pointer_attach(weft_pointer *pointer);

/* Collective, once every rank has finished with the pointer. */
int weft_pointer_detach(weft_pointer *pointer);

int weft_pointer_advance(weft_pointer *pointer, int64_t etypes, int64_t *before);

/* Collective. Afterwards every rank has finished with the old position, and `touched` tells
   whether any has used the counter. Where none has, the next two leave the component in peace. */
int weft_pointer_rest(weft_pointer *pointer);

/* The position of a pointer at rest. */
int weft_pointer_peek(weft_pointer *pointer, int64_t *position);

/* Collective, for a pointer at rest. `position` is equal on all ranks. */
int weft_pointer_move(weft_pointer *pointer, int64_t position);

/* The part of weft_posix_refresh that concerns the size. */
void weft_posix_refresh_size(int descriptor);

/* For messages: the path in quotes, shortened to leave room for what follows it. */
const char *weft_path_label(const char *path);

#endif
