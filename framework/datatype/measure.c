/* A derived type's size, bounds and signature, by the standard's rules for type maps. */
#include <stdlib.h>

#include "datatype/layout.h"
#include <weft/util.h>

/* The least and the greatest of some addresses. */
typedef struct span {
    bool found;
    int64_t low, high;
} span;

typedef struct survey {
    weft_datatype *type;
    span data, marks;
    bool overflow;
} survey;

static int64_t add(survey *survey, int64_t first, int64_t second)
{
    survey->overflow |= __builtin_add_overflow(first, second, &first);
    return first;
}

static int64_t subtract(survey *survey, int64_t first, int64_t second)
{
    survey->overflow |= __builtin_sub_overflow(first, second, &first);
    return first;
}

static int64_t multiply(survey *survey, int64_t first, int64_t second)
{
    survey->overflow |= __builtin_mul_overflow(first, second, &first);
    return first;
}

static void widen(span *span, int64_t low, int64_t high)
{
    if (!span->found || low < span->low)
        span->low = low;
    if (!span->found || high > span->high)
        span->high = high;
    span->found = true;
}

static void add_bounds(survey *survey, int64_t index)
{
    const weft_shape *shape = &survey->type->layout->shape;
    weft_block block = weft_block_at(shape, index);
    const weft_datatype *old = block.type;
    if (block.length == 0 || (old->size == 0 && !old->layout->marked))
        return;
    int64_t steps =
        shape->displacements ? shape->displacements[index] : multiply(survey, index, shape->stride);
    int64_t first = multiply(survey, steps, shape->unit);
    int64_t last = add(survey, first, multiply(survey, block.length - 1, old->extent));
    int64_t low = weft_min(first, last), high = weft_max(first, last);
    if (old->size > 0)
        widen(&survey->data, add(survey, low, old->true_lb),
              add(survey, high, old->true_lb + old->true_extent));
    if (old->layout->marked)
        widen(&survey->marks, add(survey, low, old->lb), add(survey, high, old->lb + old->extent));
}

static void add_items(survey *survey, const weft_datatype *old, int64_t count)
{
    weft_datatype *type = survey->type;
    weft_layout *layout = type->layout;
    if (old->layout->depth >= layout->depth)
        layout->depth = old->layout->depth + 1;
    /* Empty blocks determine the element type only if no block has data. */
    if (type->size == 0) {
        type->element = old->element;
        layout->basic = old->layout->basic;
    }
    if (count == 0 || old->size == 0)
        return;
    if (type->element != old->element)
        type->element = NULL;
    if (layout->basic != old->layout->basic)
        layout->basic = NULL;
    if (old->layout->alignment > layout->alignment)
        layout->alignment = old->layout->alignment;
    type->size = add(survey, type->size, multiply(survey, count, old->size));
    if (survey->overflow)
        return;
    layout->external_bytes += count * old->layout->external_bytes;
    layout->whole = weft_prefix_join(layout->whole, weft_prefix_repeat(old->layout->whole, count));
}

static void add_contents(survey *survey)
{
    weft_layout *layout = survey->type->layout;
    const weft_shape *shape = &layout->shape;
    if (shape->types) {
        for (int64_t index = 0; index < shape->count; index++) {
            layout->starts[index] = survey->type->size;
            add_items(survey, shape->types[index], shape->lengths[index]);
        }
        return;
    }
    int64_t items = 0;
    if (shape->type->size > 0 && !shape->lengths)
        items = multiply(survey, shape->count, shape->length);
    else if (shape->type->size > 0)
        for (int64_t index = 0; index < shape->count; index++)
            items = add(survey, items, shape->lengths[index]);
    add_items(survey, shape->type, items);
}

static void set_bounds(survey *survey)
{
    weft_datatype *type = survey->type;
    weft_layout *layout = type->layout;
    const weft_shape *shape = &layout->shape;
    if (shape->displacements) {
        for (int64_t index = 0; index < shape->count; index++)
            add_bounds(survey, index);
    } else if (shape->count > 0) {
        add_bounds(survey, 0);
        add_bounds(survey, shape->count - 1);
    }
    if (shape->resized)
        survey->marks = (span){true, shape->lb, add(survey, shape->lb, shape->extent)};
    type->true_lb = survey->data.low;
    type->true_extent = subtract(survey, survey->data.high, survey->data.low);
    layout->marked = survey->marks.found;
    if (layout->marked) {
        type->lb = survey->marks.low;
        type->extent = subtract(survey, survey->marks.high, survey->marks.low);
    } else {
        type->lb = type->true_lb;
        type->extent = add(survey, type->true_extent, layout->alignment - 1) & -layout->alignment;
        add(survey, type->lb, type->extent);
    }
}

int weft_datatype_measure(weft_datatype *type)
{
    weft_layout *layout = type->layout;
    if (layout->shape.types) {
        layout->starts = calloc((size_t)layout->shape.count + 1, sizeof *layout->starts);
        if (!layout->starts)
            return weft_out_of_memory();
    }
    layout->alignment = 1;
    layout->whole = (weft_prefix){.weight = 1};
    survey survey = {.type = type};
    add_contents(&survey);
    set_bounds(&survey);
    if (survey.overflow)
        return weft_error(WEFT_ERR_VALUE_TOO_LARGE,
                          "the datatype's size or bounds would not fit in 64 bits");
    if (layout->depth > WEFT_DEEPEST_TYPE)
        return weft_error(WEFT_ERR_TYPE, "a datatype can be nested %d levels deep, and no more",
                          WEFT_DEEPEST_TYPE);
    return WEFT_SUCCESS;
}
