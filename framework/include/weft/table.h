/* An intrusive hash table. A key is a pair of numbers. Several entries may have the same key, and
   are then kept in the order in which they were added. Adding an entry cannot fail.

   Lists are those of <sys/queue.h>, and trees those of <search.h>. */
#ifndef WEFT_TABLE_H
#define WEFT_TABLE_H

#include <stddef.h>
#include <stdint.h>
#include <weft/error.h>

typedef struct weft_table_entry {
    uint64_t key;
    int subkey;
    struct weft_table_entry *next, *previous; /* a ring of the entries that have this key */
    struct weft_table_entry *chain;           /* in the oldest: the next key of this bucket */
} weft_table_entry;

enum { WEFT_TABLE_INLINE_BITS = 4 };

/* It points into itself, so it must not be copied. */
typedef struct weft_table {
    weft_table_entry **buckets;
    int shift;     /* from a hash to a bucket */
    int64_t spare; /* how many more keys fit before the table grows */
    weft_table_entry *inline_buckets[1 << WEFT_TABLE_INLINE_BITS];
} weft_table;

#define WEFT_TABLE_INIT(name)                                                                      \
    {                                                                                              \
        .buckets = (name).inline_buckets, .shift = 64 - WEFT_TABLE_INLINE_BITS,                    \
        .spare = 1 << (WEFT_TABLE_INLINE_BITS - 1)                                                 \
    }

/* Makes the table empty, and frees its buckets. The entries are the caller's. This also
   initialises a zeroed table. */
void weft_table_reset(weft_table *table);

void weft_table_grow(weft_table *table);

static inline size_t weft_table_bucket_count(const weft_table *table)
{
    return (size_t)1 << (64 - table->shift);
}

/* Neighbouring subkeys have their buckets in one cache line. */
static inline size_t weft_table_bucket(const weft_table *table, uint64_t key, int subkey)
{
    const uint64_t golden = 0x9e3779b97f4a7c15, odd = 0xc2b2ae3d27d4eb4f;
    return (key * odd + ((uint32_t)subkey >> 3) * golden) >> table->shift ^ ((uint32_t)subkey & 7);
}

/* The slot that holds the oldest entry with this key, or that holds NULL if there is none. */
static inline weft_table_entry **weft_table_slot(const weft_table *table, uint64_t key, int subkey)
{
    weft_table_entry **slot = &table->buckets[weft_table_bucket(table, key, subkey)];
    while (*slot && WEFT_UNLIKELY((*slot)->key != key || (*slot)->subkey != subkey))
        slot = &(*slot)->chain;
    return slot;
}

/* The oldest entry with this key, or NULL. */
static inline weft_table_entry *weft_table_find(const weft_table *table, uint64_t key, int subkey)
{
    return *weft_table_slot(table, key, subkey);
}

static inline void weft_table_add(weft_table *table, weft_table_entry *entry, uint64_t key,
                                  int subkey)
{
    weft_table_entry **slot = weft_table_slot(table, key, subkey), *oldest = *slot;
    entry->key = key;
    entry->subkey = subkey;
    if (oldest) {
        entry->next = oldest;
        entry->previous = oldest->previous;
        entry->previous->next = oldest->previous = entry;
        return;
    }
    *slot = entry->next = entry->previous = entry;
    entry->chain = NULL;
    if (WEFT_UNLIKELY(--table->spare < 0))
        weft_table_grow(table);
}

/* `slot` is what weft_table_slot gives for the entry's key. */
static inline void weft_table_remove_at(weft_table *table, weft_table_entry **slot,
                                        weft_table_entry *entry)
{
    weft_table_entry *next = entry->next;
    if (next == entry) {
        *slot = entry->chain;
        table->spare++;
        return;
    }
    next->previous = entry->previous;
    next->previous->next = next;
    if (*slot == entry) {
        next->chain = entry->chain;
        *slot = next;
    }
}

static inline void weft_table_remove(weft_table *table, weft_table_entry *entry)
{
    weft_table_remove_at(table, weft_table_slot(table, entry->key, entry->subkey), entry);
}

#endif
