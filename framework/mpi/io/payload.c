/* Packs and converts the program's data a step at a time, so that memory stays bounded. */
#include "mpi/io/payload.h"

#include <weft/wait.h>

#include "datatype/types.h"
#include "mpi/io/view.h"

enum { LARGEST_ELEMENT = 32 }; /* in external32 */

/* Elements in a row that have one basic type. */
typedef struct row {
    weft_datatype *basic;
    int64_t count, stored_bytes; /* of each */
} row;

/* The row at `position`, cut to `limit` bytes in the file: a write rounds that up to whole
   elements, and a read down. */
static int find_row(const weft_payload *payload, int64_t position, int64_t limit, bool writing,
                    row *found)
{
    found->count = 0;
    if (limit <= 0 || position == payload->memory.end)
        return WEFT_SUCCESS;
    found->count = weft_datatype_run_at(payload->type, position, &found->basic);
    WEFT_TRY(
        weft_representation_measure(payload->representation, found->basic, &found->stored_bytes));
    int64_t most = writing ? (limit - 1) / found->stored_bytes + 1 : limit / found->stored_bytes;
    most = weft_min(most, (payload->memory.end - position) / found->basic->size);
    found->count = weft_min(found->count, most);
    return WEFT_SUCCESS;
}

/* Each of the two converts between memory and the stage from `*at` to about `end`, and moves `*at`
   past the last whole element. */
static int convert_external32(weft_payload *payload, bool writing, int64_t *at, int64_t end)
{
    if (*at >= end)
        return WEFT_SUCCESS;
    int64_t room = end - *at + (writing ? LARGEST_ELEMENT - 1 : 0), used;
    WEFT_TRY(weft_room_reserve(&payload->stage, *at + room));
    char *stored = (char *)payload->stage.memory + *at;
    WEFT_TRY(writing
                 ? weft_external32_pack(&payload->memory, payload->type, stored, room, &used)
                 : weft_external32_unpack(&payload->memory, payload->type, stored, room, &used));
    *at += used;
    return WEFT_SUCCESS;
}

static int run_conversion(weft_payload *payload, bool writing, char *stored, int64_t elements,
                          int64_t native_bytes)
{
    const weft_representation *representation = payload->representation;
    const weft_conversion_closure *closure =
        writing ? &representation->write : &representation->read;
    if (!closure->function) {
        if (writing)
            weft_cursor_pack(&payload->memory, stored, native_bytes);
        else
            weft_cursor_unpack(&payload->memory, stored, native_bytes);
        return WEFT_SUCCESS;
    }
    int code = closure->call(closure->function, payload->buffer, &payload->type->object, elements,
                             stored, payload->elements, representation->state);
    if (code != WEFT_SUCCESS)
        return weft_error(WEFT_ERR_CONVERSION, "the %s function of \"%s\" returned %d",
                          writing ? "write" : "read", representation->name, code);
    payload->elements += elements;
    payload->memory.position += native_bytes;
    return WEFT_SUCCESS;
}

static int convert_registered(weft_payload *payload, bool writing, int64_t *at, int64_t end)
{
    const weft_representation *representation = payload->representation;
    bool converts = (writing ? representation->write : representation->read).function;
    int64_t first = *at, elements = 0, native_bytes = 0;
    for (row next;; *at += next.count * next.stored_bytes) {
        WEFT_TRY(
            find_row(payload, payload->memory.position + native_bytes, end - *at, writing, &next));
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
    WEFT_TRY(weft_room_reserve(&payload->stage, *at));
    return run_conversion(payload, writing, (char *)payload->stage.memory + first, elements,
                          native_bytes);
}

static int convert(weft_payload *payload, bool writing, int64_t *at, int64_t end)
{
    if (payload->representation->encoding == WEFT_ENCODING_EXTERNAL32)
        return convert_external32(payload, writing, at, end);
    weft_lock();
    int result = convert_registered(payload, writing, at, end);
    weft_unlock();
    return result;
}

/* Brings the kept bytes to the front of a stage that has room for `bytes` more. */
static int prepare_stage(weft_payload *payload, int64_t bytes)
{
    WEFT_TRY(weft_room_reserve(&payload->stage, payload->kept + bytes));
    char *stage = payload->stage.memory;
    memmove(stage, stage + payload->kept_from, (size_t)payload->kept);
    payload->kept_from = 0;
    return WEFT_SUCCESS;
}

int weft_payload_take(weft_payload *payload, int64_t bytes, char **data)
{
    if (weft_payload_is_direct(payload)) {
        *data = weft_cursor_address(&payload->memory);
        payload->memory.position += bytes;
        return WEFT_SUCCESS;
    }
    WEFT_TRY(prepare_stage(payload, bytes));
    if (payload->representation->encoding == WEFT_ENCODING_NATIVE) {
        weft_cursor_pack(&payload->memory, payload->stage.memory, bytes);
    } else {
        int64_t filled = payload->kept;
        WEFT_TRY(convert(payload, true, &filled, bytes));
        if (filled < bytes)
            return weft_error(WEFT_ERR_CONVERSION,
                              "the extent function of \"%s\" has changed its answer",
                              payload->representation->name);
        payload->kept_from = bytes;
        payload->kept = filled - bytes;
    }
    *data = payload->stage.memory;
    return WEFT_SUCCESS;
}

int weft_payload_offer(weft_payload *payload, int64_t bytes, char **room)
{
    if (weft_payload_is_direct(payload)) {
        *room = weft_cursor_address(&payload->memory);
        return WEFT_SUCCESS;
    }
    WEFT_TRY(prepare_stage(payload, bytes));
    *room = (char *)payload->stage.memory + payload->kept;
    return WEFT_SUCCESS;
}

int weft_payload_deliver(weft_payload *payload, int64_t bytes)
{
    if (weft_payload_is_direct(payload)) {
        payload->memory.position += bytes;
    } else if (payload->representation->encoding == WEFT_ENCODING_NATIVE) {
        weft_cursor_unpack(&payload->memory, payload->stage.memory, bytes);
    } else {
        int64_t filled = payload->kept + bytes;
        WEFT_TRY(convert(payload, false, &payload->kept_from, filled));
        payload->kept = filled - payload->kept_from;
    }
    return WEFT_SUCCESS;
}
