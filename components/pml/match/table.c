/* Keeps a table's chains short. */
#include "table.h"

#include <stdlib.h>

void table_grow(table *self)
{
    size_t count = table_buckets(self);
    entry **old = self->buckets, **grown = calloc(2 * count, sizeof(entry *));
    self->room += (int64_t)count / 2;
    if (!grown)
        return; /* it stays right, and only gets slower */
    self->buckets = grown;
    self->shift--;
    for (size_t bucket = 0; bucket < count; bucket++)
        for (entry *oldest = old[bucket], *other; oldest; oldest = other) {
            other = oldest->other;
            oldest->other = NULL;
            *table_find(self, oldest->origin, oldest->tag) = oldest;
        }
    if (old != self->first_buckets)
        free(old);
}
