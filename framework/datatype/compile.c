/* Compiles a type into nested loops, joining runs that touch and finding strides in lists. A loop
   points into those of the older types, so a type that is used many times is compiled once. */
#include <stdlib.h>

#include "datatype/layout.h"

typedef struct weft_allocation {
    SLIST_ENTRY(weft_allocation) link;
    int64_t memory[];
} weft_allocation;

/* Memory that lasts as long as the type. */
static void *keep(weft_layout *layout, int64_t count, size_t bytes)
{
    weft_allocation *allocation = malloc(sizeof *allocation + (size_t)count * bytes);
    if (!allocation)
        return NULL;
    SLIST_INSERT_HEAD(&layout->allocations, allocation, link);
    return allocation->memory;
}

void weft_loop_free(weft_layout *layout)
{
    for (weft_allocation *allocation; (allocation = SLIST_FIRST(&layout->allocations));) {
        SLIST_REMOVE_HEAD(&layout->allocations, link);
        free(allocation);
    }
}

static bool is_run(const weft_loop *loop)
{
    return loop->count == 1 && loop->length == 0;
}

/* The result has `body` itself inside, where the two cannot be made one loop. */
static weft_loop repeated(const weft_loop *body, int64_t count, uint64_t stride)
{
    weft_loop loop = *body;
    if (count == 1)
        return loop;
    if (is_run(body) && stride == (uint64_t)body->bytes) {
        loop.bytes *= count;
    } else if (body->count == 1) {
        loop.count = count;
        loop.stride = stride;
    } else if (stride == (uint64_t)body->count * body->stride) {
        loop.count *= count;
    } else {
        loop = (weft_loop){.count = count,
                           .stride = stride,
                           .bytes = body->count * body->bytes,
                           .length = 1,
                           .inner = body,
                           .height = body->height + 1};
    }
    return loop;
}

weft_loop weft_loop_of_items(const weft_datatype *type, int64_t count)
{
    return repeated(&type->layout->loop, count, (uint64_t)type->extent);
}

static int repeat(weft_layout *layout, weft_loop *loop, int64_t count, uint64_t stride)
{
    weft_loop outer = repeated(loop, count, stride);
    if (outer.inner == loop) {
        weft_loop *inner = keep(layout, 1, sizeof *inner);
        if (!inner)
            return weft_out_of_memory();
        *inner = *loop;
        outer.inner = inner;
    }
    *loop = outer;
    return WEFT_SUCCESS;
}

/* Reads a shape's blocks as loops, with no empty ones, and with touching runs joined. */
typedef struct reader {
    const weft_shape *shape;
    int64_t index;
} reader;

static bool read_loop(reader *reader, weft_loop *loop)
{
    bool found = false;
    for (; reader->index < reader->shape->count; reader->index++) {
        weft_block block = weft_block_at(reader->shape, reader->index);
        if (block.length == 0 || block.type->size == 0)
            continue;
        weft_loop next = weft_loop_of_items(block.type, block.length);
        next.offset += (uint64_t)block.offset;
        if (!found)
            *loop = next;
        else if (is_run(loop) && is_run(&next) &&
                 next.offset == loop->offset + (uint64_t)loop->bytes)
            loop->bytes += next.bytes;
        else
            break;
        found = true;
    }
    return found;
}

static bool differ_only_in_offset(const weft_loop *first, const weft_loop *second)
{
    return first->count == second->count && first->bytes == second->bytes &&
           (first->count == 1 || first->stride == second->stride) &&
           first->steps == second->steps && first->inner == second->inner;
}

/* What a list of loops has in common. */
typedef struct pattern {
    weft_loop first;
    int64_t length;
    uint64_t stride;
    bool runs, alike, evenly_spaced;
} pattern;

static pattern find_pattern(const weft_shape *shape)
{
    pattern found = {.runs = true, .alike = true, .evenly_spaced = true};
    reader reader = {.shape = shape};
    for (weft_loop loop; read_loop(&reader, &loop); found.length++) {
        if (found.length == 0)
            found.first = loop;
        if (found.length == 1)
            found.stride = loop.offset - found.first.offset;
        found.runs &= is_run(&loop);
        found.alike &= differ_only_in_offset(&found.first, &loop);
        found.evenly_spaced &=
            loop.offset == found.first.offset + (uint64_t)found.length * found.stride;
    }
    return found;
}

static int compile_list(weft_layout *layout)
{
    pattern found = find_pattern(&layout->shape);
    if (found.alike && found.evenly_spaced) {
        layout->loop = found.first;
        return repeat(layout, &layout->loop, found.length, found.stride);
    }
    weft_step *steps = keep(layout, found.length + 1, sizeof *steps);
    weft_loop *inner = found.runs ? NULL : keep(layout, found.length, sizeof *inner);
    if (!steps || (!found.runs && !inner))
        return weft_out_of_memory();
    reader reader = {.shape = &layout->shape};
    int64_t start = 0, index = 0;
    int height = 0;
    for (weft_loop loop; read_loop(&reader, &loop); index++) {
        steps[index] = (weft_step){.start = start, .offset = loop.offset};
        if (inner)
            inner[index] = loop;
        if (inner && loop.height >= height)
            height = loop.height + 1;
        start += loop.count * loop.bytes;
    }
    steps[index] = (weft_step){.start = start};
    layout->loop = (weft_loop){.count = 1,
                               .bytes = start,
                               .length = found.length,
                               .steps = steps,
                               .inner = inner,
                               .step_bytes = found.runs && found.alike ? found.first.bytes : 0,
                               .height = height};
    return WEFT_SUCCESS;
}

static int compile_blocks(weft_layout *layout)
{
    const weft_shape *shape = &layout->shape;
    if (shape->displacements)
        return compile_list(layout);
    layout->loop = weft_loop_of_items(shape->type, shape->length);
    return repeat(layout, &layout->loop, shape->count,
                  (uint64_t)shape->stride * (uint64_t)shape->unit);
}

static weft_datatype *older_in_shape(const weft_datatype *type, int64_t index)
{
    const weft_shape *shape = &type->layout->shape;
    if (type->size == 0 || index >= (shape->types ? shape->count : 1))
        return NULL;
    return shape->types ? shape->types[index] : shape->type;
}

static bool is_compiled(const weft_datatype *type, void *unused)
{
    (void)unused;
    return type->layout->compiled;
}

static int compile(weft_datatype *type, void *unused)
{
    (void)unused;
    weft_layout *layout = type->layout;
    if (type->size == 0)
        layout->loop = (weft_loop){.count = 1};
    else
        WEFT_TRY(compile_blocks(layout));
    type->contiguous = type->size == 0 || (is_run(&layout->loop) && type->extent == type->size);
    layout->compiled = true;
    return WEFT_SUCCESS;
}

int weft_type_commit(weft_datatype *type)
{
    static const weft_type_visitor compiler = {older_in_shape, is_compiled, compile};
    WEFT_TRY(weft_datatype_traverse(type, &compiler, NULL));
    type->committed = true;
    return WEFT_SUCCESS;
}
