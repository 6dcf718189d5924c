/* MPI's type constructors, each of which writes its arguments down as a contents record. */
#include <inttypes.h>

#include "datatype/layout.h"

/* Some consecutive values of a contents record. */
typedef struct argument {
    weft_integers values;
    int64_t count;
} argument;

#define ONE(value) ((argument){{&(const int64_t){value}, true}, 1})
#define MANY(values, count) ((argument){values, count})
#define INTS(values, count) ((argument){{values, false}, count})
#define ARGUMENTS(...)                                                                             \
    (const argument[]){__VA_ARGS__}, sizeof((const argument[]){__VA_ARGS__}) / sizeof(argument)

static int construct(int combiner, const argument *arguments, size_t argument_count,
                     weft_datatype *const *types, int64_t type_count, weft_datatype **type,
                     bool large)
{
    int64_t total = 0;
    for (size_t which = 0; which < argument_count; which++)
        if (arguments[which].count < 0 ||
            __builtin_add_overflow(total, arguments[which].count, &total))
            return weft_error(WEFT_ERR_COUNT, "no array has %" PRId64 " entries",
                              arguments[which].count);
    weft_contents contents;
    WEFT_TRY(weft_contents_start(&contents, combiner, total, type_count));
    contents.large = large;
    int64_t *next = contents.values;
    for (size_t which = 0; which < argument_count; which++)
        for (int64_t index = 0; index < arguments[which].count; index++)
            *next++ = weft_integer_at(arguments[which].values, index);
    for (int64_t index = 0; index < type_count; index++)
        contents.types[index] = types[index];
    return weft_contents_build(&contents, type);
}

int weft_type_contiguous(int64_t count, weft_datatype *old, weft_datatype **type, bool large)
{
    return construct(WEFT_COMBINER_CONTIGUOUS, ARGUMENTS(ONE(count)), &old, 1, type, large);
}

int weft_type_vector(int64_t count, int64_t length, int64_t stride, weft_datatype *old,
                     weft_datatype **type, bool large)
{
    return construct(WEFT_COMBINER_VECTOR, ARGUMENTS(ONE(count), ONE(length), ONE(stride)), &old, 1,
                     type, large);
}

int weft_type_create_hvector(int64_t count, int64_t length, int64_t stride, weft_datatype *old,
                             weft_datatype **type, bool large)
{
    return construct(WEFT_COMBINER_HVECTOR, ARGUMENTS(ONE(count), ONE(length), ONE(stride)), &old,
                     1, type, large);
}

int weft_type_indexed(int64_t count, weft_integers lengths, weft_integers displacements,
                      weft_datatype *old, weft_datatype **type, bool large)
{
    return construct(WEFT_COMBINER_INDEXED,
                     ARGUMENTS(ONE(count), MANY(lengths, count), MANY(displacements, count)), &old,
                     1, type, large);
}

int weft_type_create_hindexed(int64_t count, weft_integers lengths, weft_integers displacements,
                              weft_datatype *old, weft_datatype **type, bool large)
{
    return construct(WEFT_COMBINER_HINDEXED,
                     ARGUMENTS(ONE(count), MANY(lengths, count), MANY(displacements, count)), &old,
                     1, type, large);
}

int weft_type_create_indexed_block(int64_t count, int64_t length, weft_integers displacements,
                                   weft_datatype *old, weft_datatype **type, bool large)
{
    return construct(WEFT_COMBINER_INDEXED_BLOCK,
                     ARGUMENTS(ONE(count), ONE(length), MANY(displacements, count)), &old, 1, type,
                     large);
}

int weft_type_create_hindexed_block(int64_t count, int64_t length, weft_integers displacements,
                                    weft_datatype *old, weft_datatype **type, bool large)
{
    return construct(WEFT_COMBINER_HINDEXED_BLOCK,
                     ARGUMENTS(ONE(count), ONE(length), MANY(displacements, count)), &old, 1, type,
                     large);
}

int weft_type_create_struct(int64_t count, weft_integers lengths, weft_integers displacements,
                            weft_datatype *const *types, weft_datatype **type, bool large)
{
    return construct(WEFT_COMBINER_STRUCT,
                     ARGUMENTS(ONE(count), MANY(lengths, count), MANY(displacements, count)), types,
                     count, type, large);
}

int weft_type_create_subarray(int ndims, weft_integers sizes, weft_integers subsizes,
                              weft_integers starts, int order, weft_datatype *old,
                              weft_datatype **type, bool large)
{
    return construct(WEFT_COMBINER_SUBARRAY,
                     ARGUMENTS(ONE(ndims), MANY(sizes, ndims), MANY(subsizes, ndims),
                               MANY(starts, ndims), ONE(order)),
                     &old, 1, type, large);
}

int weft_type_create_darray(int size, int rank, int ndims, weft_integers gsizes,
                            const int *distribs, const int *dargs, const int *psizes, int order,
                            weft_datatype *old, weft_datatype **type, bool large)
{
    return construct(WEFT_COMBINER_DARRAY,
                     ARGUMENTS(ONE(size), ONE(rank), ONE(ndims), MANY(gsizes, ndims),
                               INTS(distribs, ndims), INTS(dargs, ndims), INTS(psizes, ndims),
                               ONE(order)),
                     &old, 1, type, large);
}

int weft_type_create_resized(weft_datatype *old, int64_t lb, int64_t extent, weft_datatype **type,
                             bool large)
{
    return construct(WEFT_COMBINER_RESIZED, ARGUMENTS(ONE(lb), ONE(extent)), &old, 1, type, large);
}

int weft_datatype_dup(weft_datatype *old, weft_datatype **type)
{
    WEFT_TRY(weft_datatype_make(WEFT_COMBINER_DUP, NULL, 0, &old, 1, type));
    int result = old->committed ? weft_type_commit(*type) : WEFT_SUCCESS;
    if (result != WEFT_SUCCESS)
        weft_release(&(*type)->object);
    return result;
}

int weft_datatype_check_freeable(const weft_datatype *type)
{
    if (weft_datatype_is_predefined(type))
        return weft_error(WEFT_ERR_TYPE, "%s is predefined, and cannot be freed",
                          weft_datatype_label(type));
    return WEFT_SUCCESS;
}
