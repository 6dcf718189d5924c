/* A hash table from an envelope to the queue of entries that have it, oldest first. */
#ifndef MATCH_TABLE_H
#define MATCH_TABLE_H

#include <stddef.h>
#include <stdint.h>
#include <weft/error.h>

typedef struct entry {
    uint64_t origin;
    int tag;
    struct entry *next, *previous; /* a ring of those with this envelope */
    struct entry *other;           /* in the oldest: the next envelope of this bucket */
} entry;

enum { FIRST_BUCKET_BITS = 6 };

typedef struct table {
    entry **buckets;
    int shift;    /* from a hash to a bucket */
    int64_t room; /* for further envelopes, before it grows */
    entry *first_buckets[1 << FIRST_BUCKET_BITS];
} table;

#define EMPTY_TABLE(name)                                                                          \
    {                                                                                              \
        .buckets = (name).first_buckets, .shift = 64 - FIRST_BUCKET_BITS,                          \
        .room = 1 << (FIRST_BUCKET_BITS - 1)                                                       \
    }

void table_grow(table *self) __attribute__((visibility("hidden")));

static inline size_t table_buckets(const table *self)
{
    return (size_t)1 << (64 - self->shift);
}

/* Neighbouring tags have their buckets in one cache line. */
static inline size_t table_bucket(const table *self, uint64_t origin, int tag)
{
    const uint64_t golden = 0x9e3779b97f4a7c15, odd = 0xc2b2ae3d27d4eb4f;
    return (origin * odd + ((uint32_t)tag >> 3) * golden) >> self->shift ^ ((uint32_t)tag & 7);
}

/* The place that holds the oldest entry with this envelope, or else NULL. */
static inline entry **table_find(const table *self, uint64_t origin, int tag)
{
    entry **place = &self->buckets[table_bucket(self, origin, tag)];
    while (*place && WEFT_UNLIKELY((*place)->origin != origin || (*place)->tag != tag))
        place = &(*place)->other;
    return place;
}

static inline void table_add(table *self, entry *newest, uint64_t origin, int tag)
{
    entry **place = table_find(self, origin, tag), *oldest = *place;
    newest->origin = origin;
    newest->tag = tag;
    if (oldest) {
        newest->next = oldest;
        newest->previous = oldest->previous;
        newest->previous->next = oldest->previous = newest;
        return;
    }
    *place = newest->next = newest->previous = newest;
    newest->other = NULL;
    if (WEFT_UNLIKELY(--self->room < 0))
        table_grow(self);
}

/* `place` is what table_find gives for the entry's envelope. */
static inline void table_remove_at(table *self, entry **place, entry *leaving)
{
    entry *next = leaving->next;
    if (next == leaving) {
        *place = leaving->other;
        self->room++;
        return;
    }
    next->previous = leaving->previous;
    next->previous->next = next;
    if (*place == leaving) {
        next->other = leaving->other;
        *place = next;
    }
}

static inline void table_remove(table *self, entry *leaving)
{
    table_remove_at(self, table_find(self, leaving->origin, leaving->tag), leaving);
}

#endif
