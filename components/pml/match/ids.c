/* Small numbers by which a peer's packets name our operations. */
#include <stdlib.h>

#include "match.h"

typedef struct place {
    operation *op;
    uint32_t next_free;
} place;

static place *places;
static uint32_t room, first_free;

static int grow(void)
{
    uint32_t larger = room ? 2 * room : 64;
    place *grown = larger > room ? reallocarray(places, larger, sizeof *grown) : NULL;
    if (!grown)
        return weft_out_of_memory();
    for (uint32_t id = room; id < larger; id++)
        grown[id] = (place){.next_free = id + 1 < larger ? id + 1 : 0};
    first_free = room ? room : 1;
    places = grown;
    room = larger;
    return WEFT_SUCCESS;
}

int id_assign(operation *op)
{
    if (WEFT_UNLIKELY(!first_free))
        WEFT_TRY(grow());
    op->id = first_free;
    first_free = places[op->id].next_free;
    places[op->id].op = op;
    return WEFT_SUCCESS;
}

void id_release(operation *op)
{
    if (!op->id)
        return;
    places[op->id] = (place){.next_free = first_free};
    first_free = op->id;
    op->id = 0;
}

operation *id_find(uint32_t id, const peer *other)
{
    operation *op = id < room ? places[id].op : NULL;
    return op && op->peer == other ? op : NULL;
}

void ids_fail(const peer *other, void (*fail)(operation *op))
{
    for (uint32_t id = 1; id < room; id++)
        if (id_find(id, other))
            fail(places[id].op);
}
