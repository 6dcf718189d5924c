/* Data representations: native, external32 and the program's own. */
#ifndef WEFT_MPI_IO_VIEW_REPRESENTATION_H
#define WEFT_MPI_IO_VIEW_REPRESENTATION_H

#include <sys/queue.h>
#include <weft/datatype.h>

#include "object/arguments.h"

typedef enum weft_encoding {
    WEFT_ENCODING_NATIVE,
    WEFT_ENCODING_EXTERNAL32,
    WEFT_ENCODING_REGISTERED,
} weft_encoding;

/* It lasts until exit. */
typedef struct weft_representation {
    const char *name;
    weft_encoding encoding;
    weft_conversion_closure read, write;
    weft_extent_closure extent;
    void *state;
    SLIST_ENTRY(weft_representation) link;
} weft_representation;

extern const weft_representation weft_native_representation;

int weft_representation_find(const char *name, const weft_representation **found);

/* The bytes that one of a basic type takes in a file. Only a registered one needs the lock. */
int weft_representation_measure(const weft_representation *representation, weft_datatype *basic,
                                int64_t *bytes);

/* The type with the sizes and offsets that it has in a file. The caller releases it. */
int weft_representation_lay_out(const weft_representation *representation, weft_datatype *type,
                                weft_datatype **stored);

/* Whether it calls the program's functions, which no thread of the library may do. */
static inline bool weft_representation_is_users(const weft_representation *representation)
{
    return representation->encoding == WEFT_ENCODING_REGISTERED;
}

#endif
