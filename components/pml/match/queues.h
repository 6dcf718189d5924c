/* The receives that wait for messages, and the messages that wait for receives. Both are found by
   hash. A pattern with wildcards is a key like any other, so a message has four keys. */
#ifndef MATCH_QUEUES_H
#define MATCH_QUEUES_H

#include "match.h"

#pragma GCC visibility push(hidden)

/* The shapes of a pattern are the combinations of these. */
enum { EXACT = 0, WILD_SOURCE = 1, WILD_TAG = 2, SHAPES = 4 };

/* CANCEL finds its message by the sender and the id, as if that were one more shape. */
enum { BY_ID = SHAPES };

static inline int shape_of(int source, int tag)
{
    return (source == WEFT_ANY_SOURCE ? WILD_SOURCE : 0) | (tag == WEFT_ANY_TAG ? WILD_TAG : 0);
}

typedef struct posted_receives {
    int64_t count, wild_count;
    uint64_t next_order;
    weft_table by_pattern;
} posted_receives;

extern posted_receives posted;

static inline bool is_for_server(uint64_t origin)
{
    return (origin & ((1 << LANE_BITS) - 1)) == WEFT_LANE_SERVER;
}

/* A server's wildcard receive is always posted, and must not slow other messages down. So it is
   not counted, and is found only where no exact receive matches. */
static inline bool counts_as_wild(uint64_t origin, int tag)
{
    return shape_of(source_in(origin), tag) != EXACT && !is_for_server(origin);
}

static inline void posted_add(operation *op, uint64_t origin, int tag)
{
    op->stage = POSTED;
    op->order = posted.next_order++;
    posted.count++;
    if (WEFT_UNLIKELY(counts_as_wild(origin, tag)))
        posted.wild_count++;
    weft_table_add(&posted.by_pattern, &op->entry, origin, tag);
}

void posted_remove(operation *op);
operation *posted_take_among_wild(uint64_t origin, int tag);

/* Takes out the earliest receive that matches an envelope, if there is one. */
static inline operation *posted_take(uint64_t origin, int tag)
{
    if (WEFT_UNLIKELY(posted.wild_count))
        return posted_take_among_wild(origin, tag);
    weft_table_entry **place = weft_table_slot(&posted.by_pattern, origin, tag), *found = *place;
    if (WEFT_UNLIKELY(!found))
        return is_for_server(origin) ? posted_take_among_wild(origin, tag) : NULL;
    weft_table_remove_at(&posted.by_pattern, place, found);
    posted.count--;
    return WEFT_CONTAINER(found, operation, entry);
}

/* Ends each receive whose message may have to come from a lost peer. */
void posted_fail(void);

/* One that came before its receive. */
typedef struct message {
    union {
        weft_table_entry entries[SHAPES + 1];
        descriptor cancelled;
    };
    TAILQ_ENTRY(message) link;
    weft_btl_header header; /* an EAGER or an RTS */
    peer *from;
    int64_t held; /* bytes of data or of a ticket */
    char payload[];
} message;

typedef struct unexpected_messages {
    int64_t count, payload_bytes;
    unsigned indexed; /* a bit for each other shape that has been asked for since it was empty */
    TAILQ_HEAD(, message) in_order;
    weft_table by_pattern, by_id;
} unexpected_messages;

extern unexpected_messages unexpected;

/* Queues a copy of an envelope and of its packet's payload. NULL where memory has run out. */
message *unexpected_add(peer *from, const weft_btl_header *header, const void *payload,
                        size_t bytes);
/* The oldest that matches a pattern, or NULL. */
message *unexpected_find(uint64_t origin, int tag);
void unexpected_remove(message *leaving);
/* Frees one that has been removed. */
void message_free(message *used);

/* Handles CANCEL. */
void unexpected_cancel(peer *from, const weft_btl_header *header);
void match_forget(uint32_t context);

int queues_open(void);

#pragma GCC visibility pop

#endif
