/* The hash table's buckets. */
#include <stdlib.h>
#include <weft/table.h>

void weft_table_reset(weft_table *table)
{
    if (table->buckets != table->inline_buckets)
        free(table->buckets);
    *table = (weft_table)WEFT_TABLE_INIT(*table);
}

void weft_table_grow(weft_table *table)
{
    size_t count = weft_table_bucket_count(table);
    weft_table_entry **old = table->buckets;
    weft_table_entry **grown = calloc(2 * count, sizeof(weft_table_entry *));
    table->spare += (int64_t)count / 2;
    if (!grown)
        return; /* the table still works, with longer chains */
    table->buckets = grown;
    table->shift--;
    for (size_t bucket = 0; bucket < count; bucket++)
        for (weft_table_entry *oldest = old[bucket], *chain; oldest; oldest = chain) {
            chain = oldest->chain;
            oldest->chain = NULL;
            *weft_table_slot(table, oldest->key, oldest->subkey) = oldest;
        }
    if (old != table->inline_buckets)
        free(old);
}
