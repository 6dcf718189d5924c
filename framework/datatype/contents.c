/* Checks a constructor's arguments, and makes a type of them. */
#include <inttypes.h>
#include <stdlib.h>

#include "datatype/layout.h"
#include "object/pool.h"

static weft_datatype *unreferenced; /* types that are waiting to be released */

static void release_older(weft_datatype *type)
{
    if (type->object.references > 1) {
        weft_release(&type->object);
    } else {
        type->layout->link = unreferenced;
        unreferenced = type;
    }
}

/* The outermost call destroys the older types in a loop, so that the stack stays shallow. */
static void destroy(weft_object *object)
{
    static bool is_nested;
    weft_layout *layout = ((weft_datatype *)object)->layout;
    for (int64_t index = 0; index < layout->contents.type_count; index++)
        release_older(layout->contents.types[index]);
    if (layout->helper)
        release_older(layout->helper);
    weft_contents_discard(&layout->contents);
    weft_loop_free(layout);
    free(layout->starts);
    if (is_nested)
        return;
    is_nested = true;
    for (weft_datatype *older; (older = unreferenced);) {
        unreferenced = older->layout->link;
        weft_release(&older->object);
    }
    is_nested = false;
}

int weft_datatype_traverse(weft_datatype *type, const weft_type_visitor *visitor, void *context)
{
    weft_datatype *next = type, *current = NULL;
    do {
        if (!next) {
            WEFT_TRY(visitor->visit(current, context));
            current = current->layout->link;
        } else if (!visitor->is_done(next, context)) {
            next->layout->link = current;
            next->layout->next_older = 0;
            current = next;
        }
        next = current ? visitor->older(current, current->layout->next_older++) : NULL;
    } while (current);
    return WEFT_SUCCESS;
}

typedef struct pooled_type {
    weft_datatype type;
    weft_layout layout;
} pooled_type;

static weft_pool pool = {
    .kind = WEFT_KIND_DATATYPE, .object_bytes = sizeof(pooled_type), .destroy = destroy};

weft_datatype *weft_datatype_new(void)
{
    pooled_type *pooled = weft_object_new(&pool);
    if (!pooled)
        return NULL;
    pooled->type.layout = &pooled->layout;
    return &pooled->type;
}

int weft_contents_start(weft_contents *contents, int combiner, int64_t value_count,
                        int64_t type_count)
{
    /* Both arrays share one allocation, which is never empty. */
    int64_t *values = calloc((size_t)value_count + (size_t)type_count + 1, sizeof *values);
    if (!values)
        return weft_out_of_memory();
    *contents = (weft_contents){.combiner = combiner,
                                .values = values,
                                .value_count = value_count,
                                .types = (weft_datatype **)(values + value_count),
                                .type_count = type_count};
    return WEFT_SUCCESS;
}

void weft_contents_discard(weft_contents *contents)
{
    free(contents->values);
}

/* Whether there are `fixed` values, and `arrays` arrays of the length at index `counter`. */
static bool has_values(const weft_contents *contents, int fixed, int arrays, int counter)
{
    if (arrays == 0 || contents->value_count < fixed)
        return contents->value_count == fixed;
    int64_t count = contents->values[counter];
    return count >= 0 && count <= contents->value_count &&
           contents->value_count == fixed + arrays * count;
}

/* A contents record may have come from another process. */
static bool is_complete(const weft_contents *contents)
{
    if (contents->combiner == WEFT_COMBINER_STRUCT)
        return has_values(contents, 1, 2, 0) && contents->type_count == contents->values[0];
    if (contents->type_count != 1)
        return false;
    switch (contents->combiner) {
    case WEFT_COMBINER_DUP:
        return has_values(contents, 0, 0, 0);
    case WEFT_COMBINER_CONTIGUOUS:
        return has_values(contents, 1, 0, 0);
    case WEFT_COMBINER_RESIZED:
        return has_values(contents, 2, 0, 0);
    case WEFT_COMBINER_VECTOR:
    case WEFT_COMBINER_HVECTOR:
        return has_values(contents, 3, 0, 0);
    case WEFT_COMBINER_INDEXED:
    case WEFT_COMBINER_HINDEXED:
        return has_values(contents, 1, 2, 0);
    case WEFT_COMBINER_INDEXED_BLOCK:
    case WEFT_COMBINER_HINDEXED_BLOCK:
        return has_values(contents, 2, 1, 0);
    case WEFT_COMBINER_SUBARRAY:
        return has_values(contents, 2, 3, 0);
    case WEFT_COMBINER_DARRAY:
        return has_values(contents, 4, 4, 2);
    default:
        return false;
    }
}

static weft_shape shape_of(const weft_contents *contents)
{
    const int64_t *values = contents->values;
    weft_shape shape = {.count = 1, .length = 1, .unit = 1};
    if (contents->combiner == WEFT_COMBINER_STRUCT)
        shape.types = contents->types;
    else
        shape.type = contents->types[0];
    switch (contents->combiner) {
    case WEFT_COMBINER_CONTIGUOUS:
        shape.length = values[0];
        break;
    case WEFT_COMBINER_RESIZED:
        shape.resized = true;
        shape.lb = values[0];
        shape.extent = values[1];
        break;
    case WEFT_COMBINER_VECTOR:
        shape.unit = shape.type->extent;
        __attribute__((fallthrough));
    case WEFT_COMBINER_HVECTOR:
        shape.count = values[0];
        shape.length = values[1];
        shape.stride = values[2];
        break;
    case WEFT_COMBINER_INDEXED:
        shape.unit = shape.type->extent;
        __attribute__((fallthrough));
    case WEFT_COMBINER_HINDEXED:
    case WEFT_COMBINER_STRUCT:
        shape.count = values[0];
        shape.lengths = values + 1;
        shape.displacements = values + 1 + shape.count;
        break;
    case WEFT_COMBINER_INDEXED_BLOCK:
        shape.unit = shape.type->extent;
        __attribute__((fallthrough));
    case WEFT_COMBINER_HINDEXED_BLOCK:
        shape.count = values[0];
        shape.length = values[1];
        shape.displacements = values + 2;
        break;
    default:
        break;
    }
    return shape;
}

static int check_lengths(const weft_shape *shape)
{
    if (shape->count < 0)
        return weft_error(WEFT_ERR_COUNT, "count is %" PRId64, shape->count);
    if (shape->length < 0)
        return weft_error(WEFT_ERR_ARG, "blocklength is %" PRId64, shape->length);
    for (int64_t index = 0; shape->lengths && index < shape->count; index++)
        if (shape->lengths[index] < 0)
            return weft_error(WEFT_ERR_ARG, "array_of_blocklengths[%" PRId64 "] is %" PRId64, index,
                              shape->lengths[index]);
    return WEFT_SUCCESS;
}

static int derive(weft_datatype *type)
{
    weft_layout *layout = type->layout;
    int combiner = layout->contents.combiner;
    if (!is_complete(&layout->contents))
        return weft_error(WEFT_ERR_TYPE, "the arguments do not suit combiner %d", combiner);
    if (combiner == WEFT_COMBINER_SUBARRAY || combiner == WEFT_COMBINER_DARRAY)
        WEFT_TRY(weft_array_shape(layout));
    else
        layout->shape = shape_of(&layout->contents);
    WEFT_TRY(check_lengths(&layout->shape));
    return weft_datatype_measure(type);
}

int weft_contents_build(weft_contents *contents, weft_datatype **type)
{
    weft_datatype *made = weft_datatype_new();
    if (!made) {
        weft_contents_discard(contents);
        return WEFT_ERR_NO_MEM;
    }
    made->layout->contents = *contents;
    for (int64_t index = 0; index < contents->type_count; index++)
        weft_retain(&contents->types[index]->object);
    int result = derive(made);
    if (result == WEFT_SUCCESS)
        *type = made;
    else
        weft_release(&made->object);
    return result;
}

int weft_datatype_make(int combiner, const int64_t *values, int64_t value_count,
                       weft_datatype *const *types, int64_t type_count, weft_datatype **type)
{
    weft_contents contents;
    WEFT_TRY(weft_contents_start(&contents, combiner, value_count, type_count));
    for (int64_t index = 0; index < value_count; index++)
        contents.values[index] = values[index];
    for (int64_t index = 0; index < type_count; index++)
        contents.types[index] = types[index];
    return weft_contents_build(&contents, type);
}
