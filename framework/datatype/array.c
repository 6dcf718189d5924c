/* Subarrays and distributed arrays, as simpler types built one dimension at a time. */
#include <inttypes.h>

#include "datatype/layout.h"

/* The chosen indices of one dimension: `count` blocks of `length`, `stride` apart from `start`,
   and then one of `rest`. */
typedef struct selection {
    int64_t size;
    int64_t start, count, length, stride, rest;
} selection;

/* The dimensions so far. */
typedef struct slab {
    weft_datatype *type;
    int64_t offset; /* of its first element in the array */
    int64_t pitch;  /* bytes between indices of the next dimension */
} slab;

static int too_large(void)
{
    return weft_error(WEFT_ERR_VALUE_TOO_LARGE, "the array's size would not fit in 64 bits");
}

/* Replaces the caller's reference to `*type` with one to `count` of them. */
static int repeat(weft_datatype **type, int64_t count, int64_t stride)
{
    weft_datatype *old = *type;
    const int64_t values[] = {count, 1, stride};
    WEFT_TRY(weft_datatype_make(WEFT_COMBINER_HVECTOR, values, 3, &old, 1, type));
    weft_release(&old->object);
    return WEFT_SUCCESS;
}

static int add_blocks(slab *slab, const selection *chosen)
{
    WEFT_TRY(repeat(&slab->type, chosen->length, slab->pitch));
    if (chosen->count == 1)
        return WEFT_SUCCESS;
    return repeat(&slab->type, chosen->count, chosen->count ? chosen->stride * slab->pitch : 0);
}

static int add_blocks_and_rest(slab *slab, const selection *chosen)
{
    weft_datatype *rest = slab->type;
    weft_retain(&rest->object);
    int result = repeat(&rest, chosen->rest, slab->pitch);
    if (result == WEFT_SUCCESS)
        result = add_blocks(slab, chosen);
    weft_datatype *parts[] = {slab->type, rest};
    const int64_t values[] = {2, 1, 1, 0, chosen->count * chosen->stride * slab->pitch};
    if (result == WEFT_SUCCESS)
        result = weft_datatype_make(WEFT_COMBINER_STRUCT, values, 5, parts, 2, &slab->type);
    if (result == WEFT_SUCCESS)
        weft_release(&parts[0]->object);
    weft_release(&rest->object);
    return result;
}

static int add_dimension(slab *slab, const selection *chosen)
{
    int64_t next_pitch;
    if (__builtin_mul_overflow(slab->pitch, chosen->size, &next_pitch) ||
        __builtin_add_overflow(slab->offset, chosen->start * slab->pitch, &slab->offset))
        return too_large();
    WEFT_TRY(chosen->rest ? add_blocks_and_rest(slab, chosen) : add_blocks(slab, chosen));
    slab->pitch = next_pitch;
    return WEFT_SUCCESS;
}

static int select_in_subarray(const int64_t *values, int dimension, selection *chosen)
{
    int64_t ndims = values[0];
    const int64_t *row = values + 1 + dimension;
    int64_t size = row[0], length = row[ndims], start = row[2 * ndims];
    if (size < 1)
        return weft_error(WEFT_ERR_ARG, "array_of_sizes[%d] is %" PRId64 ", but must be positive",
                          dimension, size);
    if (length < 0 || start < 0 || start > size - length)
        return weft_error(WEFT_ERR_ARG,
                          "in dimension %d, a subsize of %" PRId64 " from start %" PRId64
                          " does not fit the size %" PRId64,
                          dimension, length, start, size);
    *chosen = (selection){.size = size, .start = start, .count = 1, .length = length};
    return WEFT_SUCCESS;
}

static int find_block_length(int64_t distribution, int64_t argument, int64_t size,
                             int64_t processes, int dimension, int64_t *length)
{
    int64_t share = size / processes + (size % processes != 0);
    bool is_default = argument == WEFT_DISTRIBUTE_DFLT_DARG;
    if (argument == WEFT_DISPLACED_DARG)
        argument = WEFT_DISTRIBUTE_DFLT_DARG;
    if (distribution == WEFT_DISTRIBUTE_NONE)
        *length = size;
    else if (distribution == WEFT_DISTRIBUTE_BLOCK)
        *length = is_default ? share : argument;
    else if (distribution == WEFT_DISTRIBUTE_CYCLIC)
        *length = is_default ? 1 : argument;
    else
        return weft_error(WEFT_ERR_ARG, "array_of_distribs[%d] is %" PRId64 ", not a distribution",
                          dimension, distribution);
    int64_t min = distribution == WEFT_DISTRIBUTE_BLOCK ? share : 1;
    if (*length < min)
        return weft_error(WEFT_ERR_ARG,
                          "array_of_dargs[%d] is %" PRId64 ", but must be at least %" PRId64,
                          dimension, argument, min);
    return WEFT_SUCCESS;
}

static int check_grid(const int64_t *values)
{
    int64_t size = values[0], rank = values[1], ndims = values[2], places = 1;
    const int64_t *psizes = values + 3 + 3 * ndims;
    if (rank < 0 || rank >= size)
        return weft_error(WEFT_ERR_ARG, "rank is %" PRId64 ", but size is %" PRId64, rank, size);
    bool fits = true;
    for (int dimension = 0; dimension < ndims; dimension++)
        fits &=
            psizes[dimension] > 0 && !__builtin_mul_overflow(places, psizes[dimension], &places);
    if (!fits || places != size)
        return weft_error(WEFT_ERR_ARG, "array_of_psizes is not a grid of %" PRId64 " processes",
                          size);
    return WEFT_SUCCESS;
}

static int select_in_darray(const int64_t *values, int dimension, selection *chosen)
{
    int64_t rank = values[1], ndims = values[2], length;
    const int64_t *row = values + 3 + dimension, *psizes = values + 3 + 3 * ndims;
    int64_t size = row[0], processes = psizes[dimension];
    if (size < 1)
        return weft_error(WEFT_ERR_ARG, "array_of_gsizes[%d] is %" PRId64 ", but must be positive",
                          dimension, size);
    WEFT_TRY(find_block_length(row[ndims], row[2 * ndims], size, processes, dimension, &length));
    /* The grid of processes is in row-major order, whatever the array's is. */
    for (int later = dimension + 1; later < ndims; later++)
        rank /= psizes[later];
    int64_t coordinate = rank % processes, whole_blocks = size / length;
    int64_t count = whole_blocks / processes + (coordinate < whole_blocks % processes);
    int64_t rest = coordinate == whole_blocks % processes ? size % length : 0;
    *chosen = (selection){.size = size, .count = 1, .length = count ? length : rest};
    if (count || rest)
        chosen->start = coordinate * length;
    if (count > 1 || (count && rest)) {
        chosen->count = count;
        chosen->stride = processes * length;
        chosen->rest = rest;
    }
    return WEFT_SUCCESS;
}

static int add_dimensions(const weft_contents *contents, slab *slab)
{
    bool distributed = contents->combiner == WEFT_COMBINER_DARRAY;
    const int64_t *values = contents->values;
    int64_t ndims = values[distributed ? 2 : 0], order = values[contents->value_count - 1];
    if (ndims < 1 || ndims > WEFT_DEEPEST_TYPE)
        return weft_error(WEFT_ERR_DIMS, "ndims is %" PRId64 ", but must be from 1 to %d", ndims,
                          WEFT_DEEPEST_TYPE);
    if (order != WEFT_ORDER_C && order != WEFT_ORDER_FORTRAN)
        return weft_error(WEFT_ERR_ARG,
                          "order is %" PRId64 ", not MPI_ORDER_C or MPI_ORDER_FORTRAN", order);
    if (distributed)
        WEFT_TRY(check_grid(values));
    for (int step = 0; step < ndims; step++) {
        int dimension = order == WEFT_ORDER_C ? (int)ndims - 1 - step : step;
        selection chosen;
        WEFT_TRY((distributed ? select_in_darray : select_in_subarray)(values, dimension, &chosen));
        WEFT_TRY(add_dimension(slab, &chosen));
    }
    return WEFT_SUCCESS;
}

int weft_array_shape(weft_layout *layout)
{
    static const int64_t one_step = 1;
    weft_datatype *old = layout->contents.types[0];
    slab slab = {.type = old, .pitch = old->extent};
    weft_retain(&old->object);
    int result = add_dimensions(&layout->contents, &slab);
    layout->helper = slab.type;
    layout->shape = (weft_shape){.count = 1,
                                 .length = 1,
                                 .displacements = &one_step,
                                 .unit = slab.offset,
                                 .type = slab.type,
                                 .resized = true,
                                 .extent = slab.pitch};
    return result;
}
