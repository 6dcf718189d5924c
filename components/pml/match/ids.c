/* Small numbers by which a peer's packets name our operations. */
#include <stdlib.h>

#include "match.h"

typedef struct slot {
    operation *op;
    uint32_t next_free;
} slot;

static slot *slots;
static uint32_t capacity, first_free;

static int grow(void)
{
    uint32_t larger = capacity ? 2 * capacity : 64;
    slot *grown = larger > capacity ? reallocarray(slots, larger, sizeof *grown) : NULL;
    if (!grown)
        return weft_out_of_memory();
    for (uint32_t id = capacity; id < larger; id++)
        grown[id] = (slot){.next_free = id + 1 < larger ? id + 1 : 0};
    first_free = capacity ? capacity : 1;
    slots = grown;
    capacity = larger;
    return WEFT_SUCCESS;
}

int id_assign(operation *op)
{
    if (WEFT_UNLIKELY(!first_free))
        WEFT_TRY(grow());
    op->id = first_free;
    first_free = slots[op->id].next_free;
    slots[op->id].op = op;
    return WEFT_SUCCESS;
}

void id_release(operation *op)
{
    if (!op->id)
        return;
    slots[op->id] = (slot){.next_free = first_free};
    first_free = op->id;
    op->id = 0;
}

operation *id_find(uint32_t id, const peer *other)
{
    operation *op = id < capacity ? slots[id].op : NULL;
    return op && op->peer == other ? op : NULL;
}

void ids_visit(const peer *other, void (*visit)(operation *op))
{
    for (uint32_t id = 1; id < capacity; id++)
        if (id_find(id, other))
            visit(slots[id].op);
}
