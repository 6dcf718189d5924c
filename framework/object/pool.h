/* Objects with handles live in pools that are never unmapped, so a stale handle is safe to read. */
#ifndef WEFT_OBJECT_POOL_H
#define WEFT_OBJECT_POOL_H

#include <stdbool.h>
#include <weft/object.h>

enum {
    WEFT_FIRST_INDEX = 4096, /* of an object that is not predefined */
    WEFT_CHUNK_OBJECTS = 64,
};

/* The start of an object's metadata. The mpi/ layer adds attributes and the rest after it. */
typedef struct weft_metadata {
    void (*destroy)(struct weft_metadata *metadata);
    char *name; /* NULL if it has none */
} weft_metadata;

/* There is one for each kind, defined statically with its first three fields. */
typedef struct weft_pool {
    weft_kind kind;
    size_t object_bytes;
    void (*destroy)(weft_object *object); /* frees what it holds; may be NULL */
    weft_object *spare;                   /* the free list, linked through `metadata` */
    char **chunks;
    int chunk_count;
} weft_pool;

bool weft_pool_grow(weft_pool *pool);

/* An object with one reference, whose fields past the header are left as they were, or are zero.
   NULL, with the message set, where memory has run out. */
static inline void *weft_pool_take(weft_pool *pool)
{
    if (WEFT_UNLIKELY(!pool->spare) && !weft_pool_grow(pool))
        return NULL;
    weft_object *object = pool->spare;
    pool->spare = (weft_object *)object->metadata;
    object->metadata = NULL;
    object->references = 1;
    return object;
}

/* Takes back an object that holds nothing any more. */
static inline void weft_pool_put(weft_pool *pool, weft_object *object)
{
    object->metadata = (weft_metadata *)pool->spare;
    pool->spare = object;
}

/* As weft_pool_take, but zeroed. */
void *weft_object_new(weft_pool *pool);

/* Makes a static object live permanently, under a WEFT_ID_ value. */
void weft_object_predefine(weft_object *object, weft_kind kind, int id);

/* The object of that kind and index, live or not; NULL if there never was one. */
weft_object *weft_object_at(weft_kind kind, int index);

/* By kind; NULL until a pool has objects. */
extern weft_pool *weft_pools[];

/* The same without a call, but NULL for a predefined one. */
static inline weft_object *weft_pooled_object_at(weft_kind kind, int index)
{
    const weft_pool *pool = weft_pools[kind];
    unsigned place = (unsigned)index - WEFT_FIRST_INDEX, chunk = place / WEFT_CHUNK_OBJECTS;
    if (WEFT_UNLIKELY(!pool || chunk >= (unsigned)pool->chunk_count))
        return NULL;
    return (weft_object *)(pool->chunks[chunk] + place % WEFT_CHUNK_OBJECTS * pool->object_bytes);
}

/* "communicator", "datatype" and so on. */
const char *weft_kind_name(weft_kind kind);

static inline bool weft_object_is_predefined(const weft_object *object)
{
    return object->index < WEFT_FIRST_INDEX;
}

/* Turns one of the caller's references into a handle of the program's. The bindings do this for
   every object that a core function hands out. */
static inline void weft_object_publish(weft_object *object)
{
    object->handles++;
    object->live = object->kind;
}

/* The reverse: the program gives a handle back, and the reference is the caller's to release. */
static inline void weft_object_retract(weft_object *object)
{
    if (--object->handles == 0)
        object->live = WEFT_KIND_NONE;
}

#endif
