/* Pools of objects, and the table of predefined ones. */
#include "object/pool.h"

#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/text.h"

enum {
    MAX_OBJECTS = 1 << 26, /* an index fits the 26 bits that MPICH's handles have for it */
    PERMANENT = 1 << 30,   /* a count that never reaches 0 */
    CHUNK_ALIGNMENT = 64,
};

weft_object *weft_predefined[WEFT_PREDEFINED_COUNT];

weft_pool *weft_pools[WEFT_KIND_WIN + 1];

static bool add_chunk(weft_pool *pool)
{
    int count = pool->chunk_count;
    char **chunks = weft_array_grow(pool->chunks, count, sizeof *chunks);
    if (!chunks)
        return false;
    pool->chunks = chunks;
    pool->chunks[count] = aligned_alloc(CHUNK_ALIGNMENT, WEFT_CHUNK_OBJECTS * pool->object_bytes);
    if (!pool->chunks[count])
        return false;
    pool->chunk_count++;
    return true;
}

bool weft_pool_grow(weft_pool *pool)
{
    int first = pool->chunk_count * WEFT_CHUNK_OBJECTS;
    if (WEFT_FIRST_INDEX + first >= MAX_OBJECTS || !add_chunk(pool)) {
        weft_set_message("out of memory for another %s: there are %d", weft_kind_name(pool->kind),
                         first);
        return false;
    }
    weft_pools[pool->kind] = pool;
    for (int place = first + WEFT_CHUNK_OBJECTS - 1; place >= first; place--) {
        weft_object *object = weft_pooled_object_at(pool->kind, WEFT_FIRST_INDEX + place);
        memset(object, 0, pool->object_bytes);
        *object = (weft_object){.kind = (uint8_t)pool->kind, .index = WEFT_FIRST_INDEX + place};
        weft_pool_put(pool, object);
    }
    return true;
}

void *weft_object_new(weft_pool *pool)
{
    weft_object *object = weft_pool_take(pool);
    if (object)
        memset(object + 1, 0, pool->object_bytes - sizeof *object);
    return object;
}

void weft_object_destroy(weft_object *object)
{
    weft_pool *pool = weft_pools[object->kind];
    if (pool->destroy)
        pool->destroy(object);
    if (object->metadata)
        object->metadata->destroy(object->metadata);
    weft_pool_put(pool, object);
}

void weft_object_predefine(weft_object *object, weft_kind kind, int id)
{
    object->kind = object->live = (uint8_t)kind;
    object->index = id;
    object->references = object->handles = PERMANENT;
    weft_predefined[id] = object;
}

weft_object *weft_object_at(weft_kind kind, int index)
{
    if (index >= 0 && index < WEFT_PREDEFINED_COUNT) {
        weft_object *object = weft_predefined[index];
        return object && object->kind == kind ? object : NULL;
    }
    return weft_pooled_object_at(kind, index);
}

const char *weft_kind_name(weft_kind kind)
{
    static const char *const names[] = {
        [WEFT_KIND_NONE] = "object",       [WEFT_KIND_COMM] = "communicator",
        [WEFT_KIND_DATATYPE] = "datatype", [WEFT_KIND_ERRHANDLER] = "error handler",
        [WEFT_KIND_FILE] = "file",         [WEFT_KIND_GROUP] = "group",
        [WEFT_KIND_INFO] = "info object",  [WEFT_KIND_MESSAGE] = "message",
        [WEFT_KIND_OP] = "operator",       [WEFT_KIND_REQUEST] = "request",
        [WEFT_KIND_SESSION] = "session",   [WEFT_KIND_WIN] = "window",
    };
    return names[kind];
}

const char *weft_object_label(const weft_object *object)
{
    if (object->metadata && object->metadata->name && object->metadata->name[0])
        return weft_label("%s", object->metadata->name);
    return weft_label("%s %d", weft_kind_name(object->kind), object->index);
}
