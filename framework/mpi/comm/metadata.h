/* An object's name, attributes, error handler, hints and session. The metadata is allocated on
   first use, and freed with the object. */
#ifndef WEFT_MPI_COMM_METADATA_H
#define WEFT_MPI_COMM_METADATA_H

#include "object/arguments.h"
#include "object/pool.h"

#include <sys/queue.h>
#include <weft/comm.h>

typedef struct weft_errhandler weft_errhandler;
typedef struct weft_info weft_info;
typedef struct weft_session weft_session;

/* The metadata holds a reference to each other object in it. */
typedef struct weft_full_metadata {
    weft_metadata base;
    weft_errhandler *errhandler; /* NULL stands for the default of the object's kind */
    weft_info *hints;
    weft_session *session; /* that it derives from */
    weft_comm *comm;       /* the object itself, if it is in its session's list of communicators */
    LIST_ENTRY(weft_full_metadata) session_link;
    LIST_HEAD(weft_attribute_list, weft_attribute) attributes;
    struct weft_send_buffer *buffer; /* for buffered sends */
} weft_full_metadata;

/* NULL, with the message set, where memory has run out. */
weft_full_metadata *weft_metadata_of(weft_object *object);

/* NULL if the object has none yet. */
static inline weft_full_metadata *weft_metadata_if_any(const weft_object *object)
{
    return (weft_full_metadata *)object->metadata;
}

/* Copies as much of the string as fits, and returns how much that was. */
int weft_text_fill(weft_text text, const char *string);

/* The program gives up a handle, and its reference. */
static inline void weft_object_free(weft_object *object)
{
    weft_object_retract(object);
    weft_release(object);
}

#endif
