/* The types in which the bindings of any ABI or language pass arguments to the core. */
#ifndef WEFT_OBJECT_ARGUMENTS_H
#define WEFT_OBJECT_ARGUMENTS_H

#include <stdbool.h>
#include <stdint.h>
#include <weft/object.h>

/* The program's array of counts or displacements, read in place at either width. */
typedef struct weft_integers {
    const void *values;
    bool wide;
} weft_integers;

static inline int64_t weft_integer_at(weft_integers array, int64_t place)
{
    return array.wide ? ((const int64_t *)array.values)[place] : ((const int *)array.values)[place];
}

/* The program's buffer for a string; `capacity` counts the final null. */
typedef struct weft_text {
    char *characters;
    int capacity;
} weft_text;

/* The program's array with an error code for each process. The core sets `count`. */
typedef struct weft_codes {
    int *values; /* NULL for MPI_ERRCODES_IGNORE */
    int count;
} weft_codes;

/* A user's callback is a closure: the function, and a trampoline from the binding that knows its
   real type. The core calls the trampoline with the lock held; the trampoline encodes the
   arguments, releases the lock around the function, and returns an error code. */
typedef void weft_any_function(void);

typedef struct weft_op_closure {
    weft_any_function *function;
    /* Splits a count that the function's own type cannot hold. */
    void (*call)(weft_any_function *function, const void *in, void *inout, int64_t count,
                 weft_object *type);
} weft_op_closure;

typedef struct weft_errhandler_closure {
    weft_any_function *function;
    /* `object` is NULL for MPI_FILE_NULL and MPI_SESSION_NULL. Gives the code as the handler left
     * it. */
    int (*call)(weft_any_function *function, weft_object *object, int code);
} weft_errhandler_closure;

/* In these two, the trampoline also implements the predefined callbacks. */
typedef struct weft_copy_closure {
    weft_any_function *function;
    int (*call)(weft_any_function *function, weft_object *object, int keyval, void *state,
                void *value, void **copy, bool *keep);
} weft_copy_closure;

typedef struct weft_delete_closure {
    weft_any_function *function;
    int (*call)(weft_any_function *function, weft_object *object, int keyval, void *value,
                void *state);
} weft_delete_closure;

struct weft_status;

typedef struct weft_grequest_query_closure {
    weft_any_function *function;
    int (*call)(weft_any_function *function, void *state, struct weft_status *status);
} weft_grequest_query_closure;

typedef struct weft_grequest_free_closure {
    weft_any_function *function;
    int (*call)(weft_any_function *function, void *state);
} weft_grequest_free_closure;

typedef struct weft_grequest_cancel_closure {
    weft_any_function *function;
    int (*call)(weft_any_function *function, void *state, bool complete);
} weft_grequest_cancel_closure;

/* `function` is NULL for MPI_CONVERSION_FN_NULL. */
typedef struct weft_conversion_closure {
    weft_any_function *function;
    int (*call)(weft_any_function *function, void *userbuf, weft_object *type, int64_t count,
                void *filebuf, int64_t position, void *state);
} weft_conversion_closure;

typedef struct weft_extent_closure {
    weft_any_function *function;
    int (*call)(weft_any_function *function, weft_object *type, int64_t *extent, void *state);
} weft_extent_closure;

#endif
