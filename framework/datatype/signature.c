/* Type signatures: the basic elements of a type, in order and without their addresses. A hash is a
   polynomial with one term for each element, so that it can be joined and repeated. */
#include <inttypes.h>

#include "datatype/layout.h"
#include <weft/util.h>

static const uint64_t prime = (UINT64_C(1) << 61) - 1;
static const uint64_t radix = UINT64_C(0x13c6ef372fe94f83);

static uint64_t multiply_add(uint64_t first, uint64_t second, uint64_t addend)
{
    weft_uint128 wide = (weft_uint128)first * second + addend;
    uint64_t folded = ((uint64_t)wide & prime) + (uint64_t)(wide >> 61);
    return folded >= prime ? folded - prime : folded;
}

weft_prefix weft_prefix_of_basic(int identity, int64_t bytes)
{
    return (weft_prefix){
        .bytes = bytes, .elements = 1, .hash = (uint64_t)identity, .weight = radix};
}

weft_prefix weft_prefix_join(weft_prefix first, weft_prefix second)
{
    return (weft_prefix){.bytes = first.bytes + second.bytes,
                         .elements = first.elements + second.elements,
                         .hash = multiply_add(first.hash, second.weight, second.hash),
                         .weight = multiply_add(first.weight, second.weight, 0)};
}

weft_prefix weft_prefix_repeat(weft_prefix prefix, int64_t times)
{
    weft_prefix total = {.weight = 1};
    for (; times > 0; times /= 2) {
        if (times % 2)
            total = weft_prefix_join(total, prefix);
        if (times > 1)
            prefix = weft_prefix_join(prefix, prefix);
    }
    return total;
}

/* A prefix that grows towards a limit. */
typedef struct tally {
    weft_prefix prefix;
    int64_t left;
    bool in_bytes;
} tally;

/* Takes as many of `count` items as fit whole, and tells whether that was all of them. */
static bool take(tally *tally, const weft_datatype *type, int64_t count)
{
    const weft_prefix *item = &type->layout->whole;
    int64_t unit = tally->in_bytes ? item->bytes : item->elements;
    if (unit == 0)
        return true;
    int64_t taken = weft_min(tally->left / unit, count);
    tally->prefix = weft_prefix_join(tally->prefix, weft_prefix_repeat(*item, taken));
    tally->left -= taken * unit;
    return taken == count;
}

static weft_prefix find_prefix(const weft_datatype *type, int64_t limit, bool in_bytes)
{
    tally tally = {.prefix.weight = 1, .left = limit, .in_bytes = in_bytes};
    take(&tally, type, INT64_MAX);
    /* What is left is less than one item of `type`. */
    while (tally.left > 0 && type->size > 0 && !weft_datatype_is_basic(type)) {
        const weft_shape *shape = &type->layout->shape;
        weft_block block = {.type = shape->type, .length = INT64_MAX};
        int64_t index = 0;
        do {
            if (shape->types)
                block = weft_block_at(shape, index++);
        } while (take(&tally, block.type, block.length));
        type = block.type;
    }
    return tally.prefix;
}

weft_prefix weft_datatype_prefix_of_bytes(const weft_datatype *type, int64_t bytes)
{
    return find_prefix(type, bytes, true);
}

weft_prefix weft_datatype_prefix_of_elements(const weft_datatype *type, int64_t elements)
{
    return find_prefix(type, elements, false);
}

int64_t weft_datatype_run_at(const weft_datatype *type, int64_t position, weft_datatype **basic)
{
    int64_t bytes = INT64_MAX; /* to the end of the innermost block so far */
    while (!type->layout->basic) {
        const weft_layout *layout = type->layout;
        position %= type->size;
        if (!layout->shape.types) {
            type = layout->shape.type;
            continue;
        }
        int64_t index = 0;
        for (int64_t length = layout->shape.count; length > 1; length -= length / 2)
            if (layout->starts[index + length / 2] <= position)
                index += length / 2;
        weft_block block = weft_block_at(&layout->shape, index);
        type = block.type;
        position -= layout->starts[index];
        bytes = block.length * type->size - position;
    }
    *basic = type->layout->basic;
    return bytes / (*basic)->size;
}

int weft_get_count(const weft_status *status, weft_datatype *type, int64_t *count)
{
    if (type->size == 0)
        *count = status->bytes == 0 ? 0 : WEFT_UNDEFINED;
    else
        *count = status->bytes % type->size == 0 ? status->bytes / type->size : WEFT_UNDEFINED;
    return WEFT_SUCCESS;
}

int weft_get_elements(const weft_status *status, weft_datatype *type, int64_t *count)
{
    weft_prefix prefix = weft_datatype_prefix_of_bytes(type, status->bytes);
    *count = prefix.bytes == status->bytes ? prefix.elements : WEFT_UNDEFINED;
    return WEFT_SUCCESS;
}

int weft_status_set_elements(weft_status *status, weft_datatype *type, int64_t count)
{
    int64_t each = type->layout->whole.elements, bytes = 0;
    if (each > 0 &&
        (__builtin_mul_overflow(count / each, type->size, &bytes) ||
         __builtin_add_overflow(bytes, weft_datatype_prefix_of_elements(type, count % each).bytes,
                                &bytes)))
        return weft_error(WEFT_ERR_COUNT,
                          "the size of %" PRId64 " elements does not fit in 64 bits", count);
    status->bytes = bytes;
    return WEFT_SUCCESS;
}
