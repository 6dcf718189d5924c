/* What a program can ask about a type: its size, its bounds and how it was made. */
#include <inttypes.h>

#include "datatype/layout.h"

int weft_type_size(weft_datatype *type, int64_t *size)
{
    *size = type->size;
    return WEFT_SUCCESS;
}

int weft_type_get_extent(weft_datatype *type, int64_t *lb, int64_t *extent)
{
    *lb = type->lb;
    *extent = type->extent;
    return WEFT_SUCCESS;
}

int weft_type_get_true_extent(weft_datatype *type, int64_t *lb, int64_t *extent)
{
    *lb = type->true_lb;
    *extent = type->true_extent;
    return WEFT_SUCCESS;
}

/* The values that are not ints: large counts in a large contents record, and else addresses. */
typedef struct stretch {
    int64_t first, count;
} stretch;

static stretch wide_values(const weft_contents *contents)
{
    const int64_t *values = contents->values;
    if (contents->large && contents->combiner == WEFT_COMBINER_SUBARRAY)
        return (stretch){1, 3 * values[0]};
    if (contents->large && contents->combiner == WEFT_COMBINER_DARRAY)
        return (stretch){3, values[2]};
    if (contents->large)
        return (stretch){0, contents->value_count};
    switch (contents->combiner) {
    case WEFT_COMBINER_HVECTOR:
        return (stretch){2, 1};
    case WEFT_COMBINER_RESIZED:
        return (stretch){0, 2};
    case WEFT_COMBINER_HINDEXED:
    case WEFT_COMBINER_HINDEXED_BLOCK:
    case WEFT_COMBINER_STRUCT:
        return (stretch){contents->value_count - values[0], values[0]};
    default:
        return (stretch){0, 0};
    }
}

static int check_form(const weft_datatype *type, bool large)
{
    if (type->layout->contents.large && !large)
        return weft_error(WEFT_ERR_TYPE,
                          "%s was made by a large-count constructor, so it needs the _c form of "
                          "this function",
                          weft_datatype_label(type));
    return WEFT_SUCCESS;
}

int weft_type_get_envelope(weft_datatype *type, int64_t *integers, int64_t *addresses,
                           int64_t *large_counts, int64_t *types, int *combiner, bool large)
{
    const weft_contents *contents = &type->layout->contents;
    WEFT_TRY(check_form(type, large));
    int64_t wide = wide_values(contents).count;
    *integers = contents->value_count - wide;
    *addresses = contents->large ? 0 : wide;
    if (large)
        *large_counts = contents->large ? wide : 0;
    *types = contents->type_count;
    *combiner = contents->combiner;
    return WEFT_SUCCESS;
}

static int check_capacity(const char *name, int64_t capacity, int64_t needed)
{
    if (capacity < needed)
        return weft_error(WEFT_ERR_ARG, "%s is %" PRId64 ", but the datatype has %" PRId64, name,
                          capacity, needed);
    return WEFT_SUCCESS;
}

int weft_type_get_contents(weft_datatype *type, int64_t max_integers, int64_t max_addresses,
                           int64_t max_large_counts, int64_t max_types, int *integers,
                           int64_t *addresses, int64_t *large_counts, weft_datatype **types,
                           bool large)
{
    const weft_contents *contents = &type->layout->contents;
    if (contents->combiner == WEFT_COMBINER_NAMED)
        return weft_error(WEFT_ERR_TYPE, "%s is a named datatype, which has no contents",
                          weft_datatype_label(type));
    WEFT_TRY(check_form(type, large));
    stretch wide = wide_values(contents);
    WEFT_TRY(check_capacity("max_integers", max_integers, contents->value_count - wide.count));
    WEFT_TRY(contents->large ? check_capacity("max_large_counts", max_large_counts, wide.count)
                             : check_capacity("max_addresses", max_addresses, wide.count));
    WEFT_TRY(check_capacity("max_datatypes", max_types, contents->type_count));
    int64_t *wide_array = contents->large ? large_counts : addresses;
    for (int64_t index = 0; index < contents->value_count; index++) {
        if (index >= wide.first && index < wide.first + wide.count)
            *wide_array++ = contents->values[index];
        else
            *integers++ = (int)contents->values[index];
    }
    for (int64_t index = 0; index < contents->type_count; index++) {
        types[index] = contents->types[index];
        weft_retain(&types[index]->object);
    }
    return WEFT_SUCCESS;
}
