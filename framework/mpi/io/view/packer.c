/* Packs and converts the program's data a step at a time, so that memory stays bounded. */
#include "mpi/io/view/packer.h"

#include <weft/wait.h>

#include "datatype/types.h"
#include "mpi/io/view/view.h"

enum { MAX_ELEMENT = 32 }; /* in external32 */

/* Elements in a row that have one basic type. */
typedef struct row {
    weft_datatype *basic;
    int64_t count, stored_bytes; /* of each */
} row;

/* The row at `position`, cut to `limit` bytes in the file: a write rounds that up to whole
   elements, and a read down. */
static int find_row(const weft_packer *packer, int64_t position, int64_t limit, bool writing,
                    row *found)
{
    found->count = 0;
    if (limit <= 0 || position == packer->memory.end)
        return WEFT_SUCCESS;
    found->count = weft_datatype_run_at(packer->type, position, &found->basic);
    WEFT_TRY(
        weft_representation_measure(packer->representation, found->basic, &found->stored_bytes));
    int64_t max = writing ? (limit - 1) / found->stored_bytes + 1 : limit / found->stored_bytes;
    max = weft_min(max, (packer->memory.end - position) / found->basic->size);
    found->count = weft_min(found->count, max);
    return WEFT_SUCCESS;
}

/* Each of the two converts between memory and the staging buffer from `*at` to about `end`, and
   moves `*at` past the last whole element. */
static int convert_external32(weft_packer *packer, bool writing, int64_t *at, int64_t end)
{
    if (*at >= end)
        return WEFT_SUCCESS;
    int64_t capacity = end - *at + (writing ? MAX_ELEMENT - 1 : 0), used;
    WEFT_TRY(weft_io_buffer_reserve(&packer->staging, *at + capacity));
    char *stored = (char *)packer->staging.memory + *at;
    WEFT_TRY(writing
                 ? weft_external32_pack(&packer->memory, packer->type, stored, capacity, &used)
                 : weft_external32_unpack(&packer->memory, packer->type, stored, capacity, &used));
    *at += used;
    return WEFT_SUCCESS;
}

static int run_conversion(weft_packer *packer, bool writing, char *stored, int64_t elements,
                          int64_t native_bytes)
{
    const weft_representation *representation = packer->representation;
    const weft_conversion_closure *closure =
        writing ? &representation->write : &representation->read;
    if (!closure->function) {
        if (writing)
            weft_cursor_pack(&packer->memory, stored, native_bytes);
        else
            weft_cursor_unpack(&packer->memory, stored, native_bytes);
        return WEFT_SUCCESS;
    }
    int code = closure->call(closure->function, packer->buffer, &packer->type->object, elements,
                             stored, packer->elements, representation->state);
    if (code != WEFT_SUCCESS)
        return weft_error(WEFT_ERR_CONVERSION, "the %s function of \"%s\" returned %d",
                          writing ? "write" : "read", representation->name, code);
    packer->elements += elements;
    packer->memory.position += native_bytes;
    return WEFT_SUCCESS;
}

static int convert_registered(weft_packer *packer, bool writing, int64_t *at, int64_t end)
{
    const weft_representation *representation = packer->representation;
    bool converts = (writing ? representation->write : representation->read).function;
    int64_t first = *at, elements = 0, native_bytes = 0;
    for (row next;; *at += next.count * next.stored_bytes) {
        WEFT_TRY(
            find_row(packer, packer->memory.position + native_bytes, end - *at, writing, &next));
        if (next.count == 0)
            break;
        if (!converts && next.stored_bytes != next.basic->size)
            return weft_error(
                WEFT_ERR_CONVERSION, "\"%s\" has no %s function, but changes the size of %s",
                representation->name, writing ? "write" : "read", weft_datatype_label(next.basic));
        elements += next.count;
        native_bytes += next.count * next.basic->size;
    }
    if (elements == 0)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_io_buffer_reserve(&packer->staging, *at));
    return run_conversion(packer, writing, (char *)packer->staging.memory + first, elements,
                          native_bytes);
}

static int convert(weft_packer *packer, bool writing, int64_t *at, int64_t end)
{
    if (packer->representation->encoding == WEFT_ENCODING_EXTERNAL32)
        return convert_external32(packer, writing, at, end);
    weft_lock();
    int result = convert_registered(packer, writing, at, end);
    weft_unlock();
    return result;
}

/* Moves the carried bytes to the front of the staging buffer, and reserves `bytes` behind them. */
static int prepare_staging(weft_packer *packer, int64_t bytes)
{
    WEFT_TRY(weft_io_buffer_reserve(&packer->staging, packer->carry_bytes + bytes));
    char *staging = packer->staging.memory;
    memmove(staging, staging + packer->carry_offset, (size_t)packer->carry_bytes);
    packer->carry_offset = 0;
    return WEFT_SUCCESS;
}

int weft_packer_pack(weft_packer *packer, int64_t bytes, char **data)
{
    if (weft_packer_is_direct(packer)) {
        *data = weft_cursor_address(&packer->memory);
        packer->memory.position += bytes;
        return WEFT_SUCCESS;
    }
    WEFT_TRY(prepare_staging(packer, bytes));
    if (packer->representation->encoding == WEFT_ENCODING_NATIVE) {
        weft_cursor_pack(&packer->memory, packer->staging.memory, bytes);
    } else {
        int64_t filled = packer->carry_bytes;
        WEFT_TRY(convert(packer, true, &filled, bytes));
        if (filled < bytes)
            return weft_error(WEFT_ERR_CONVERSION,
                              "the extent function of \"%s\" has changed its answer",
                              packer->representation->name);
        packer->carry_offset = bytes;
        packer->carry_bytes = filled - bytes;
    }
    *data = packer->staging.memory;
    return WEFT_SUCCESS;
}

int weft_packer_reserve(weft_packer *packer, int64_t bytes, char **buffer)
{
    if (weft_packer_is_direct(packer)) {
        *buffer = weft_cursor_address(&packer->memory);
        return WEFT_SUCCESS;
    }
    WEFT_TRY(prepare_staging(packer, bytes));
    *buffer = (char *)packer->staging.memory + packer->carry_bytes;
    return WEFT_SUCCESS;
}

int weft_packer_unpack(weft_packer *packer, int64_t bytes)
{
    if (weft_packer_is_direct(packer)) {
        packer->memory.position += bytes;
    } else if (packer->representation->encoding == WEFT_ENCODING_NATIVE) {
        weft_cursor_unpack(&packer->memory, packer->staging.memory, bytes);
    } else {
        int64_t filled = packer->carry_bytes + bytes;
        WEFT_TRY(convert(packer, false, &packer->carry_offset, filled));
        packer->carry_bytes = filled - packer->carry_offset;
    }
    return WEFT_SUCCESS;
}
