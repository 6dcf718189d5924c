/* The start of every object that can have an MPI handle. */
#ifndef WEFT_OBJECT_H
#define WEFT_OBJECT_H

#include <stddef.h>
#include <stdint.h>
#include <weft/error.h>

typedef enum weft_kind {
    WEFT_KIND_NONE,
    WEFT_KIND_COMM,
    WEFT_KIND_DATATYPE,
    WEFT_KIND_ERRHANDLER,
    WEFT_KIND_FILE,
    WEFT_KIND_GROUP,
    WEFT_KIND_INFO,
    WEFT_KIND_MESSAGE,
    WEFT_KIND_OP,
    WEFT_KIND_REQUEST,
    WEFT_KIND_SESSION,
    WEFT_KIND_WIN,
} weft_kind;

typedef struct weft_object {
    uint8_t kind;
    uint8_t live;  /* the kind while the program holds a handle, else WEFT_KIND_NONE */
    int32_t index; /* a WEFT_ID_ value if predefined, else from 4096 up; unique in its kind */
    int32_t references;
    int32_t handles; /* how many of the references are the program's */
    struct weft_metadata
        *metadata; /* name, attributes, error handler: nothing that a component needs */
} weft_object;

/* The predefined objects, by WEFT_ID_ value; NULL between them. */
enum { WEFT_PREDEFINED_COUNT = 1024 };
extern weft_object *weft_predefined[WEFT_PREDEFINED_COUNT];

void weft_object_destroy(weft_object *object);

/* Whoever keeps an object past the call that passed it holds a reference. */
static inline void weft_retain(weft_object *object)
{
    object->references++;
}

static inline void weft_release(weft_object *object)
{
    if (--object->references == 0)
        weft_object_destroy(object);
}

/* For messages: the object's name, or words such as "communicator 4097". The text lasts until
   this thread has asked for four more. */
const char *weft_object_label(const weft_object *object);

#define WEFT_CONTAINER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

#endif
