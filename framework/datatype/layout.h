/* The inside of a datatype: how it was made, its blocks, and the loops that walk its data. */
#ifndef WEFT_DATATYPE_LAYOUT_H
#define WEFT_DATATYPE_LAYOUT_H

#include "datatype/types.h"
#include <sys/queue.h>

/* The arguments of a constructor. All else is derived from them, so that replaying contents records
   can rebuild a type in another process, or with other sizes for its elements. */
typedef struct weft_contents {
    int combiner;
    bool large;      /* it came from a large-count constructor */
    int64_t *values; /* the integers, then the addresses, in MPI_Type_get_contents' order */
    int64_t value_count;
    weft_datatype **types;
    int64_t type_count;
} weft_contents;

/* Every derived type is a row of blocks, each some consecutive items of an older type. Where an
 * array is NULL, the field before it applies to all blocks. */
typedef struct weft_shape {
    int64_t count;
    int64_t length;
    const int64_t *lengths;
    int64_t stride;
    const int64_t *displacements;
    int64_t unit; /* bytes in one step of a stride or a displacement */
    weft_datatype *type;
    weft_datatype *const *types;
    bool resized; /* the next two replace the bounds of the blocks */
    int64_t lb, extent;
} weft_shape;

typedef struct weft_block {
    int64_t offset, length;
    weft_datatype *type;
} weft_block;

/* For a shape whose bounds have been measured, which shows that no offset overflows. */
static inline weft_block weft_block_at(const weft_shape *shape, int64_t place)
{
    weft_block block = {.length = shape->lengths ? shape->lengths[place] : shape->length,
                        .type = shape->types ? shape->types[place] : shape->type};
    uint64_t steps = shape->displacements ? (uint64_t)shape->displacements[place]
                                          : (uint64_t)place * (uint64_t)shape->stride;
    block.offset = (int64_t)(steps * (uint64_t)shape->unit);
    return block;
}

/* One entry of a loop's body. It reaches to the next entry's start; a last entry ends the list. */
typedef struct weft_step {
    int64_t start; /* in the packed form of the body */
    uint64_t offset;
} weft_step;

/* Repeats its body `count` times, `stride` apart. Offsets and strides wrap, as addresses do. */
typedef struct weft_loop {
    uint64_t offset, stride;
    int64_t count;
    int64_t bytes;          /* of one iteration */
    int64_t length;         /* steps in the body; with none, an iteration is one run of bytes */
    const weft_step *steps; /* NULL where the body is a single inner loop */
    const struct weft_loop *inner; /* one for each step; NULL where each step is one run */
    int64_t step_bytes;            /* where all steps are runs of one size, else 0 */
    int height;                    /* levels of inner loops */
} weft_loop;

/* How the bits of a basic type are read. */
typedef enum weft_number {
    WEFT_NUMBER_I8,
    WEFT_NUMBER_I16,
    WEFT_NUMBER_I32,
    WEFT_NUMBER_I64,
    WEFT_NUMBER_I128,
    WEFT_NUMBER_U8,
    WEFT_NUMBER_U16,
    WEFT_NUMBER_U32,
    WEFT_NUMBER_U64,
    WEFT_NUMBER_HALF,
    WEFT_NUMBER_FLOAT,
    WEFT_NUMBER_DOUBLE,
    WEFT_NUMBER_LONG_DOUBLE,
    WEFT_NUMBER_QUAD,
    WEFT_NUMBER_COUNT
} weft_number;

__extension__ typedef __int128 weft_int128;
__extension__ typedef unsigned __int128 weft_uint128;
#if __LDBL_MANT_DIG__ == 113
typedef long double weft_quad;
#else
__extension__ typedef __float128 weft_quad;
#endif

/* The standard's groups of types, by which it says what each operator accepts. */
typedef enum weft_family {
    WEFT_FAMILY_OTHER = 0,
    WEFT_FAMILY_C_INTEGER = 1 << 0,
    WEFT_FAMILY_INTEGER = 1 << 1, /* Fortran's, and the multi-language types */
    WEFT_FAMILY_REAL = 1 << 2,
    WEFT_FAMILY_COMPLEX = 1 << 3,
    WEFT_FAMILY_LOGICAL = 1 << 4,
    WEFT_FAMILY_BYTE = 1 << 5,
    WEFT_FAMILY_PAIR = 1 << 6,
    WEFT_FAMILY_CHARACTER = 1 << 7, /* Fortran's */
} weft_family;

typedef struct weft_layout {
    weft_contents contents;
    weft_shape shape;       /* has no blocks in a basic type */
    weft_datatype *helper;  /* the older type of a subarray's or darray's one block */
    int64_t *starts;        /* of each block in the packed form, where shape.types is set */
    weft_datatype *basic;   /* the one basic type that it is made of, or NULL */
    weft_prefix whole;      /* of one item */
    int64_t external_bytes; /* of one item in external32 */
    int depth, alignment;
    bool marked;   /* a resized type in it has set the bounds */
    bool compiled; /* as a part of a committed type may be, without being committed itself */
    weft_loop loop;
    /* These two form an explicit stack for traversals: the deepest types would overflow the call
     * stack. */
    weft_datatype *link;
    int64_t next_older;
    SLIST_HEAD(, weft_allocation) allocations; /* the memory of its loops */
    const char *name;                          /* in a named type */
    weft_family family;                        /* in a predefined type */
    weft_number number;                        /* in a basic type; of each half, in a complex one */
} weft_layout;

static inline bool weft_datatype_is_basic(const weft_datatype *type)
{
    return type->layout->basic == type;
}

/* Named, or one of those that MPI_Type_create_f90_* and MPI_Type_get_value_index give. */
static inline bool weft_datatype_is_predefined(const weft_datatype *type)
{
    return type->element == type;
}

/* A traversal of a type and its older types, in which each comes after those that it is made of.
   Neither function may release the lock. */
typedef struct weft_type_visitor {
    /* The older type at an index, or NULL past the last. */
    weft_datatype *(*older)(const weft_datatype *type, int64_t place);
    bool (*is_done)(const weft_datatype *type, void *context);
    int (*visit)(weft_datatype *type, void *context);
} weft_type_visitor;

int weft_datatype_traverse(weft_datatype *type, const weft_type_visitor *visitor, void *context);

/* Memory for a contents record's arrays. */
int weft_contents_start(weft_contents *contents, int combiner, int64_t value_count,
                        int64_t type_count);
void weft_contents_discard(weft_contents *contents);

/* Checks a contents record and makes its type, which takes the arrays and retains the older types.
   On an error, the arrays are freed. */
int weft_contents_build(weft_contents *contents, weft_datatype **type);

/* The same for values that the caller keeps. */
int weft_datatype_make(int combiner, const int64_t *values, int64_t value_count,
                       weft_datatype *const *types, int64_t type_count, weft_datatype **type);

/* A type with a zeroed layout; NULL, with the message set, where memory has run out. */
weft_datatype *weft_datatype_new(void);

/* Gives a subarray or a darray its helper and its shape. */
int weft_array_shape(weft_layout *layout);

/* Derives size, bounds, elements and signature from the shape. */
int weft_datatype_measure(weft_datatype *type);

/* Fills in a basic type, and commits it. */
void weft_datatype_define_basic(weft_datatype *type, weft_family family, weft_number number,
                                int external_bytes);

/* What a pair of a value and an index points to, in place of memory from malloc. */
typedef struct weft_pair_parts {
    weft_datatype *types[2];
    int64_t displacements[2], starts[2];
    weft_step steps[3];
} weft_pair_parts;

/* Fills in such a pair, laid out as a C struct, and commits it. */
void weft_datatype_define_pair(weft_datatype *type, weft_pair_parts *parts, weft_datatype *value,
                               weft_datatype *index);

/* The signature of one element of a basic type, and of joined and repeated stretches. */
weft_prefix weft_prefix_of_basic(int identity, int64_t bytes);
weft_prefix weft_prefix_repeat(weft_prefix prefix, int64_t times);

/* `count` items of a compiled type as one loop, which may point to the type's own. */
weft_loop weft_loop_of_items(const weft_datatype *type, int64_t count);
void weft_loop_free(weft_layout *layout);

/* Copy `count` runs of `bytes` each, which are `stride` apart from `base`, and `pitch` apart in the
   packed form. */
void weft_gather_strided(char *packed, int64_t pitch, uintptr_t base, uint64_t stride,
                         int64_t bytes, int64_t count);
void weft_scatter_strided(const char *packed, int64_t pitch, uintptr_t base, uint64_t stride,
                          int64_t bytes, int64_t count);

/* The same for runs at the offsets of `steps` from `base`, which touch in the packed form. */
void weft_gather_listed(char *packed, uintptr_t base, const weft_step *steps, int64_t bytes,
                        int64_t count);
void weft_scatter_listed(const char *packed, uintptr_t base, const weft_step *steps, int64_t bytes,
                         int64_t count);

#endif
