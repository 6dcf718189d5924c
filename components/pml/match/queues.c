/* Matching with wildcards, and the life of unexpected messages. */
#include "queues.h"

#include <stdlib.h>
#include <weft/tool.h>

posted_receives posted = {.by_pattern = WEFT_TABLE_INIT(posted.by_pattern)};
unexpected_messages unexpected = {.in_order = TAILQ_HEAD_INITIALIZER(unexpected.in_order),
                                  .by_pattern = WEFT_TABLE_INIT(unexpected.by_pattern),
                                  .by_id = WEFT_TABLE_INIT(unexpected.by_id)};

static weft_event arrival = {.name = "unexpected",
                             .help = "A message has arrived before its receive",
                             .fields = "source,tag,bytes"};

static uint64_t shaped_origin(uint64_t origin, int shape)
{
    return shape & WILD_SOURCE ? (uint32_t)origin | origin_of(0, 0, WEFT_ANY_SOURCE) : origin;
}

static int shaped_tag(int tag, int shape)
{
    return shape & WILD_TAG ? WEFT_ANY_TAG : tag;
}

void posted_remove(operation *op)
{
    posted.count--;
    posted.wild_count -= counts_as_wild(op->entry.key, op->entry.subkey);
    weft_table_remove(&posted.by_pattern, &op->entry);
}

operation *posted_take_among_wild(uint64_t origin, int tag)
{
    operation *earliest = NULL;
    for (int shape = EXACT; shape < SHAPES; shape++) {
        weft_table_entry *found = weft_table_find(&posted.by_pattern, shaped_origin(origin, shape),
                                                  shaped_tag(tag, shape));
        operation *op = found ? WEFT_CONTAINER(found, operation, entry) : NULL;
        if (op && (!earliest || op->order < earliest->order))
            earliest = op;
    }
    if (earliest)
        posted_remove(earliest);
    return earliest;
}

void posted_fail(void)
{
    for (size_t bucket = 0; bucket < weft_table_bucket_count(&posted.by_pattern); bucket++)
        for (weft_table_entry **slot = &posted.by_pattern.buckets[bucket]; *slot;) {
            operation *op = WEFT_CONTAINER(*slot, operation, entry);
            int result = weft_peers_check_source(&request_of(op)->transfer);
            if (result != WEFT_SUCCESS) {
                posted_remove(op);
                receive_end(op, result);
            } else {
                slot = &(*slot)->chain;
            }
        }
}

static weft_table *table_of(int shape)
{
    return shape == BY_ID ? &unexpected.by_id : &unexpected.by_pattern;
}

static inline void index_by(message *item, int shape)
{
    const weft_btl_header *header = &item->header;
    if (shape == BY_ID)
        weft_table_add(table_of(shape), &item->entries[shape], (uintptr_t)item->from,
                       (int)header_id(header));
    else
        weft_table_add(table_of(shape), &item->entries[shape],
                       shaped_origin(header_origin(header), shape),
                       shaped_tag(header_tag(header), shape));
}

static void require_index(int shape)
{
    if (unexpected.count == 0 || unexpected.indexed & 1U << shape)
        return;
    unexpected.indexed |= 1U << shape;
    message *item;
    TAILQ_FOREACH (item, &unexpected.in_order, link)
        index_by(item, shape);
}

static int64_t payload_of(const weft_btl_header *header)
{
    return header_kind(header) == EAGER ? header_length(header) : 0;
}

message *unexpected_add(peer *from, const weft_btl_header *header, const void *payload,
                        size_t bytes)
{
    size_t capacity = header_kind(header) == EAGER ? (size_t)header_length(header) : bytes;
    message *item = malloc(sizeof *item + capacity);
    if (!item)
        return NULL;
    item->header = *header;
    item->from = from;
    item->held = (int64_t)bytes;
    weft_copy(item->payload, payload, item->held);

    TAILQ_INSERT_TAIL(&unexpected.in_order, item, link);
    unexpected.count++;
    unexpected.payload_bytes += payload_of(header);
    index_by(item, EXACT);
    for (unsigned shapes = unexpected.indexed; shapes; shapes &= shapes - 1)
        index_by(item, __builtin_ctz(shapes));
    WEFT_RAISE(&arrival, source_in(header_origin(header)), header_tag(header),
               header_length(header));
    return item;
}

message *unexpected_find(uint64_t origin, int tag)
{
    int shape = shape_of(source_in(origin), tag);
    message *oldest = TAILQ_FIRST(&unexpected.in_order);
    if (!oldest || (shaped_origin(header_origin(&oldest->header), shape) == origin &&
                    shaped_tag(header_tag(&oldest->header), shape) == tag))
        return oldest;
    if (shape != EXACT)
        require_index(shape);
    weft_table_entry *found = weft_table_find(&unexpected.by_pattern, origin, tag);
    return found ? WEFT_CONTAINER(found - shape, message, entries) : NULL;
}

void unexpected_remove(message *leaving)
{
    weft_table_remove(&unexpected.by_pattern, &leaving->entries[EXACT]);
    for (unsigned shapes = unexpected.indexed; shapes; shapes &= shapes - 1)
        weft_table_remove(table_of(__builtin_ctz(shapes)),
                          &leaving->entries[__builtin_ctz(shapes)]);
    TAILQ_REMOVE(&unexpected.in_order, leaving, link);
    if (--unexpected.count == 0)
        unexpected.indexed = 0;
}

void message_free(message *used)
{
    if (used->from->collecting == used)
        used->from->collecting = NULL;
    unexpected.payload_bytes -= payload_of(&used->header);
    free(used);
}

static void cancelled_sent(peer *to, descriptor *item, int result)
{
    (void)to, (void)result;
    message_free(WEFT_CONTAINER(item, message, cancelled));
}

void unexpected_cancel(peer *from, const weft_btl_header *header)
{
    static const descriptor_ops ops = {.sent = cancelled_sent};
    uint32_t id = header_id(header);
    require_index(BY_ID);
    weft_table_entry *found = weft_table_find(&unexpected.by_id, (uintptr_t)from, (int)id);
    if (!found)
        return;
    message *item = WEFT_CONTAINER(found - BY_ID, message, entries);
    unexpected_remove(item);
    item->cancelled = (descriptor){header_of(CANCELLED, 0, 0, 0, id), &ops, {0}};
    pending_send(from, &item->cancelled);
}

void match_forget(uint32_t context)
{
    for (int lane = 0; lane < WEFT_LANES; lane++) {
        uint64_t origin = origin_of(context, (uint8_t)lane, WEFT_ANY_SOURCE);
        for (message *item; (item = unexpected_find(origin, WEFT_ANY_TAG));) {
            unexpected_remove(item);
            message_free(item);
        }
    }
}

int queues_open(void)
{
    const weft_component *self = &weft_this_component;
    WEFT_TRY(weft_pvar_add(self, "posted_receives", WEFT_PVAR_LEVEL, &posted.count,
                           "Receives that wait for a message"));
    WEFT_TRY(weft_pvar_add(self, "unexpected_messages", WEFT_PVAR_LEVEL, &unexpected.count,
                           "Messages that wait for a receive"));
    WEFT_TRY(weft_pvar_add(self, "unexpected_bytes", WEFT_PVAR_LEVEL, &unexpected.payload_bytes,
                           "Payload that is held for messages that wait for a receive"));
    return weft_event_add(self, &arrival);
}
