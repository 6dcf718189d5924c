/* What an access does to the target's data, once that is in our own memory. */
#include "datatype/types.h"
#include <weft/util.h>

#include <weft/osc.h>

enum {
    CHUNK = 2048,
    LARGEST_ELEMENT = 64,
};

/* Tells whether it stored. `result` may be NULL, or the very buffer that holds the operand or the
   value to compare with. */
static inline bool update_element(char *target, const weft_op *op, const void *operand,
                                  const void *compare, void *result, const weft_datatype *element)
{
    int64_t bytes = element->size;
    char before[LARGEST_ELEMENT];
    weft_copy(before, target, bytes);
    bool stores = !compare || memcmp(before, compare, (size_t)bytes) == 0;
    if (op != WEFT_OP(REPLACE))
        weft_op_apply_packed(op, operand, target, target, 1, element);
    else if (stores)
        weft_copy_to_window(target, operand, bytes);
    if (result)
        weft_copy(result, before, bytes);
    return stores;
}

/* The next bytes as one run: where they are, if they lie so, or else packed into `room`. */
static char *as_run(weft_cursor data, int64_t bytes, char *room)
{
    if (!data.type)
        return weft_cursor_address(&data);
    weft_cursor_gather(&data, room, bytes);
    return room;
}

__attribute__((noinline)) static void combine(weft_update *update, weft_cursor target, int64_t left)
{
    _Alignas(64) char operand_room[CHUNK], value_room[CHUNK];
    int64_t size = update->element->size;
    int64_t most = target.type || update->origin.type ? CHUNK - CHUNK % size : left;
    for (int64_t bytes; left; left -= bytes) {
        bytes = weft_min(left, most);
        const char *operands = as_run(update->origin, bytes, operand_room);
        char *values = as_run(target, bytes, value_room);
        weft_op_apply_packed(update->op, operands, values, values, bytes / size, update->element);
        if (target.type)
            weft_cursor_scatter(&target, values, bytes);
        update->origin.position += bytes;
        target.position += bytes;
    }
}

static void replace(weft_update *update, weft_cursor target, int64_t bytes)
{
    if (bytes > LARGEST_ELEMENT || target.type) {
        weft_cursor_copy(&target, &update->origin, bytes);
        return;
    }
    char room[LARGEST_ELEMENT];
    weft_copy_to_window(weft_cursor_address(&target), as_run(update->origin, bytes, room), bytes);
    update->origin.position += bytes;
}

static int64_t update_lone_element(weft_update *update, char *target)
{
    int64_t bytes = update->element->size;
    bool fetches = weft_cursor_left(&update->result) > 0;
    bool stored =
        update_element(target, update->op, weft_cursor_address(&update->origin), update->compare,
                       fetches ? weft_cursor_address(&update->result) : NULL, update->element);
    update->origin.position += bytes;
    update->result.position += fetches ? bytes : 0;
    return stored ? bytes : 0;
}

int64_t weft_update_apply(weft_update *update, weft_cursor target)
{
    int64_t left = weft_cursor_left(&target);
    int64_t stored = weft_min(left, weft_cursor_left(&update->origin));
    if (update->element && stored == update->element->size && left == stored && !target.type &&
        !update->origin.type && !update->result.type)
        return update_lone_element(update, weft_cursor_address(&target));

    int64_t fetched = weft_min(left, weft_cursor_left(&update->result));
    if (fetched) {
        weft_cursor source = target;
        weft_cursor_copy(&update->result, &source, fetched);
    }
    if (stored && update->op == WEFT_OP(REPLACE))
        replace(update, target, stored);
    else if (stored)
        combine(update, target, stored);
    return stored;
}

__attribute__((noinline)) static void apply_any(const weft_access *access, uintptr_t base)
{
    weft_update update = weft_update_of(access);
    weft_update_apply(&update, weft_access_target(access, base));
}

void weft_access_apply(const weft_access *access, uintptr_t base)
{
    const weft_datatype *type = access->type;
    const weft_items *result = &access->result;
    if (access->count == 1 && type == type->element && type->contiguous && access->origin.bytes &&
        access->origin.type == type && (!result->bytes || result->type == type))
        update_element((char *)(base + (uintptr_t)access->offset), access->op,
                       access->origin.buffer, access->compare,
                       result->bytes ? result->buffer : NULL, type);
    else
        apply_any(access, base);
}
