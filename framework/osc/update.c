/* What an access does to the target's data, once that is in our own memory. */
#include <weft/osc.h>

enum {
    CHUNK = 4096,
    LARGEST_ELEMENT = 64,
};

static int64_t smaller(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

/* The result may be the very buffer that holds the operand, or the value to compare with. */
static int64_t update_element(weft_update *update, char *target)
{
    int64_t bytes = update->element->size;
    const char *operand = weft_cursor_address(&update->origin);
    char before[LARGEST_ELEMENT];
    weft_copy(before, target, bytes);
    bool stores = !update->compare || memcmp(before, update->compare, (size_t)bytes) == 0;
    if (update->op != WEFT_OP(REPLACE))
        weft_op_apply(update->op, operand, target, target, 1, update->element);
    else if (stores)
        weft_copy(target, operand, bytes);
    update->origin.position += bytes;
    if (weft_cursor_left(&update->result))
        weft_cursor_unpack(&update->result, before, bytes);
    return stores ? bytes : 0;
}

/* The next `count` elements as an array: where they are, if they lie so, or else copied to `room`.
   Pairs such as MPI_DOUBLE_INT have padding there that their packed form lacks. */
static char *as_array(weft_cursor data, int64_t count, weft_datatype *element, char *room)
{
    if (!data.type && element->contiguous)
        return weft_cursor_address(&data);
    weft_cursor array = weft_cursor_of(room, count, element);
    weft_cursor_copy(&array, &data, count * element->size);
    return room;
}

static void combine(weft_update *update, weft_cursor *target, int64_t bytes)
{
    _Alignas(64) char operand_room[CHUNK], value_room[CHUNK];
    weft_datatype *element = update->element;
    bool in_place = element->contiguous && !target->type && !update->origin.type;
    for (int64_t left = bytes / element->size, count; left; left -= count) {
        count = in_place ? left : smaller(left, CHUNK / element->extent);
        const char *operands = as_array(update->origin, count, element, operand_room);
        char *values = as_array(*target, count, element, value_room);
        weft_op_apply(update->op, operands, values, values, count, element);
        update->origin.position += count * element->size;
        if (values == value_room) {
            weft_cursor array = weft_cursor_of(values, count, element);
            weft_cursor_copy(target, &array, count * element->size);
        } else {
            target->position += count * element->size;
        }
    }
}

int64_t weft_update_apply(weft_update *update, weft_cursor target)
{
    int64_t left = weft_cursor_left(&target);
    int64_t stored = smaller(left, weft_cursor_left(&update->origin));
    const weft_datatype *element = update->element;
    if (element && element->contiguous && stored == element->size && left == stored &&
        !target.type && !update->origin.type)
        return update_element(update, weft_cursor_address(&target));

    int64_t fetched = smaller(left, weft_cursor_left(&update->result));
    if (fetched) {
        weft_cursor source = target;
        weft_cursor_copy(&update->result, &source, fetched);
    }
    if (stored && update->op == WEFT_OP(REPLACE))
        weft_cursor_copy(&target, &update->origin, stored);
    else if (stored)
        combine(update, &target, stored);
    return stored;
}
