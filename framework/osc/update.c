/* What an access does to the target's data, once that is in our own memory. */
#include <weft/osc.h>
#include <weft/util.h>

#include "datatype/types.h"

enum {
    STAGING_BYTES = 8192,
    MAX_ELEMENT_BYTES = 64,
};

/* Tells whether it stored. `result` may be NULL, or the same buffer that holds the operand or the
   value to compare with. */
static inline bool update_element(char *target, const weft_op *op, const void *operand,
                                  const void *compare, void *result, const weft_datatype *element)
{
    int64_t bytes = element->size;
    char before[MAX_ELEMENT_BYTES];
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

/* Gives the next bytes as one run: in place if they are contiguous, or packed into `staging`. */
static char *as_run(weft_cursor data, int64_t bytes, char *staging)
{
    if (!data.type)
        return weft_cursor_address(&data);
    weft_cursor_gather(&data, staging, bytes);
    return staging;
}

__attribute__((noinline)) static void combine(weft_update *update, weft_cursor target, int64_t left)
{
    /* These are too large for a small thread stack. The library's lock protects them. */
    static _Alignas(64) char operand_staging[STAGING_BYTES], value_staging[STAGING_BYTES];
    int64_t size = update->element->size;
    int64_t max_bytes =
        target.type || update->origin.type ? STAGING_BYTES - STAGING_BYTES % size : left;
    for (int64_t bytes; left; left -= bytes) {
        bytes = weft_min(left, max_bytes);
        const char *operands = as_run(update->origin, bytes, operand_staging);
        char *values = as_run(target, bytes, value_staging);
        weft_op_apply_packed(update->op, operands, values, values, bytes / size, update->element);
        if (target.type)
            weft_cursor_scatter(&target, values, bytes);
        update->origin.position += bytes;
        target.position += bytes;
    }
}

static void replace(weft_update *update, weft_cursor target, int64_t bytes)
{
    if (bytes > MAX_ELEMENT_BYTES || target.type) {
        weft_cursor_copy(&target, &update->origin, bytes);
        return;
    }
    char staging[MAX_ELEMENT_BYTES];
    weft_copy_to_window(weft_cursor_address(&target), as_run(update->origin, bytes, staging),
                        bytes);
    update->origin.position += bytes;
}

static int64_t update_single_element(weft_update *update, char *target)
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
        return update_single_element(update, weft_cursor_address(&target));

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

__attribute__((noinline)) static void apply_slow(const weft_access *access, uintptr_t base)
{
    weft_update update = weft_update_of(access);
    weft_update_apply(&update, weft_access_target(access, base));
}

void weft_access_apply(const weft_access *access, uintptr_t base)
{
    const weft_datatype *type = access->type;
    const weft_items *result = &access->result;
    char *target = (char *)(base + (uintptr_t)access->offset);
    bool is_array = type == type->element && type->contiguous && access->origin.bytes &&
                    access->origin.type == type;
    if (is_array && access->count == 1 && (!result->bytes || result->type == type))
        update_element(target, access->op, access->origin.buffer, access->compare,
                       result->bytes ? result->buffer : NULL, type);
    else if (is_array && !result->bytes && access->op != WEFT_OP(REPLACE) &&
             access->origin.bytes == access->count * type->size)
        weft_op_apply_packed(access->op, access->origin.buffer, target, target, access->count,
                             type);
    else
        apply_slow(access, base);
}
