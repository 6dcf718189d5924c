/* Datatypes, the cursor that walks data of any of them, and reduction operators. */
#ifndef WEFT_DATATYPE_H
#define WEFT_DATATYPE_H

#include <stdbool.h>
#include <string.h>
#include <sys/uio.h>
#include <weft/object.h>

typedef struct weft_datatype {
    weft_object object;
    int64_t size; /* bytes of data in one item */
    int64_t lb, extent, true_lb, true_extent;
    bool committed;
    bool contiguous; /* any number of items is one ascending run of bytes, from true_lb */
    /* The one predefined type that it is made of, or NULL if there are several. Pairs such as
       MPI_DOUBLE_INT count as one. */
    struct weft_datatype *element;
    struct weft_layout *layout; /* the core's */
} weft_datatype;

/* As in WEFT_TYPE(INT64_T) and WEFT_OP(SUM). */
#define WEFT_TYPE(name) ((weft_datatype *)weft_predefined[WEFT_ID_##name])
#define WEFT_OP(name) ((weft_op *)weft_predefined[WEFT_ID_##name])

/* A position in the packed form of typed data. It is plain data: copy it, or set `position` to seek
   and `end` to cut it short. It holds no reference to its type. */
typedef struct weft_cursor {
    char *base;
    const weft_datatype *type; /* NULL where the data is one run of bytes from `base` */
    int64_t position, end;
} weft_cursor;

static inline weft_cursor weft_cursor_of_bytes(const void *buffer, int64_t bytes)
{
    return (weft_cursor){.base = (char *)buffer, .end = bytes};
}

/* For a type that is not contiguous; its items may still be one run, as when there is one. */
weft_cursor weft_cursor_of_scattered(const void *buffer, int64_t count, const weft_datatype *type);

static inline weft_cursor weft_cursor_of(const void *buffer, int64_t count,
                                         const weft_datatype *type)
{
    /* Through integers, since MPI_BOTTOM is a null pointer. */
    if (WEFT_LIKELY(type->contiguous))
        return weft_cursor_of_bytes((void *)((uintptr_t)buffer + (uintptr_t)type->true_lb),
                                    count * type->size);
    weft_cursor made = weft_cursor_of_scattered(buffer, count, type);
    return (weft_cursor){made.base, made.type, made.position, made.end}; /* kept in registers */
}

/* Where the next byte is, for a cursor with no type. */
static inline char *weft_cursor_address(const weft_cursor *cursor)
{
    return (char *)((uintptr_t)cursor->base + (uintptr_t)cursor->position);
}

static inline int64_t weft_cursor_left(const weft_cursor *cursor)
{
    return cursor->end - cursor->position;
}

/* memcpy for the user's data: a short copy needs no call, and an empty one no valid pointer. */
static inline void weft_copy(void *to, const void *from, int64_t bytes)
{
    char *target = to;
    const char *source = from;
    if (bytes > 32) {
        memcpy(target, source, (size_t)bytes);
    } else if (bytes > 16) {
        memcpy(target, source, 16);
        memcpy(target + bytes - 16, source + bytes - 16, 16);
    } else if (bytes >= 8) {
        memcpy(target, source, 8);
        memcpy(target + bytes - 8, source + bytes - 8, 8);
    } else if (bytes >= 4) {
        memcpy(target, source, 4);
        memcpy(target + bytes - 4, source + bytes - 4, 4);
    } else if (bytes > 0) {
        target[0] = source[0];
        target[bytes / 2] = source[bytes / 2];
        target[bytes - 1] = source[bytes - 1];
    }
}

/* The general cases of the two functions below. They leave the position alone. */
void weft_cursor_gather(const weft_cursor *cursor, void *packed, int64_t bytes);
void weft_cursor_scatter(const weft_cursor *cursor, const void *packed, int64_t bytes);

/* Copies the next `bytes` out, and moves on. That many must be left. */
static inline void weft_cursor_pack(weft_cursor *cursor, void *packed, int64_t bytes)
{
    if (WEFT_LIKELY(!cursor->type))
        weft_copy(packed, weft_cursor_address(cursor), bytes);
    else
        weft_cursor_gather(cursor, packed, bytes);
    cursor->position += bytes;
}

/* Copies the next `bytes` in, and moves on. That many must be left. */
static inline void weft_cursor_unpack(weft_cursor *cursor, const void *packed, int64_t bytes)
{
    if (WEFT_LIKELY(!cursor->type))
        weft_copy(weft_cursor_address(cursor), packed, bytes);
    else
        weft_cursor_scatter(cursor, packed, bytes);
    cursor->position += bytes;
}

/* The same for one piece of a long transfer. If the whole is too long for the cache, it is stored
   past the cache. */
void weft_cursor_unpack_piece(weft_cursor *cursor, const void *packed, int64_t bytes);

/* What a writer has learnt about some shared memory's readers. It starts zeroed. */
typedef struct weft_store_trials {
    int64_t bytes_until_next;
    float cached_cost;   /* of the last cached sample, until a streamed one is compared with it */
    float streamed_cost; /* of the last streamed sample, less a little for each that is skipped */
    int score;           /* votes for streaming stores, less those against */
} weft_store_trials;

/* Below this, the trips to DRAM and back cost more than streaming saves. */
enum { WEFT_MIN_STREAMED = 16 << 10 };

/* The part of the function below for at least WEFT_MIN_STREAMED bytes. */
void weft_cursor_pack_long(weft_cursor *cursor, void *shared, int64_t bytes,
                           weft_store_trials *trials);

/* weft_cursor_pack into memory that other processes read next: past the cache, if they are so far
   away that this is faster. A release store publishes the data as usual. */
static inline void weft_cursor_pack_shared(weft_cursor *cursor, void *shared, int64_t bytes,
                                           weft_store_trials *trials)
{
    if (bytes < WEFT_MIN_STREAMED)
        weft_cursor_pack(cursor, shared, bytes);
    else
        weft_cursor_pack_long(cursor, shared, bytes, trials);
}

/* Copies `bytes` from one cursor to another, and moves both on. */
void weft_cursor_copy(weft_cursor *to, weft_cursor *from, int64_t bytes);

/* Lists the next runs of memory, joined where they touch, until `capacity` runs or `bytes` are
   reached or the data ends. Moves past them, and returns their number. No memory is touched, so
   the addresses may be another process's, or offsets in a file. */
size_t weft_cursor_segments(weft_cursor *cursor, struct iovec *segments, size_t capacity,
                            int64_t bytes);

/* Describes a committed type to another process, in memory that the caller frees. */
int weft_datatype_encode(const weft_datatype *type, void **description, size_t *bytes);

/* Makes a committed type from such a description, which is checked. The caller releases it. */
int weft_datatype_decode(const void *description, size_t bytes, weft_datatype **type);

typedef struct weft_op {
    weft_object object;
    bool commutative;
    struct weft_user_op *user; /* NULL if predefined */
} weft_op;

/* WEFT_ERR_OP unless the operator is defined for the type. */
int weft_op_check(const weft_op *op, const weft_datatype *type);

/* result[i] = left[i] op right[i], for a pair that weft_op_check allows. All three are laid out
   by `type`, at any alignment, and `result` may be either operand. A user's operator runs with
   the lock released, so never inside a poll. */
int weft_op_apply(const weft_op *op, const void *left, const void *right, void *result,
                  int64_t count, weft_datatype *type);

#endif
