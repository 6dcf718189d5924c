/* Matching with wildcards, and the life of unexpected messages. */
#include "queues.h"

#include <stdlib.h>
#include <weft/tool.h>

posted_receives posted = {.by_pattern = WEFT_TABLE_INIT(posted.by_pattern)};
unexpected_messages unexpected = {.by_pattern = WEFT_TABLE_INIT(unexpected.by_pattern)};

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
    posted.wild_count -= shape_of(source_in(op->entry.key), op->entry.subkey) != EXACT;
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

void posted_fail(bool (*is_hopeless)(const weft_transfer *pattern))
{
    for (size_t bucket = 0; bucket < weft_table_bucket_count(&posted.by_pattern); bucket++)
        for (weft_table_entry **place = &posted.by_pattern.buckets[bucket]; *place;) {
            operation *op = WEFT_CONTAINER(*place, operation, entry);
            if (is_hopeless(&request_of(op)->transfer)) {
                posted_remove(op);
                receive_end(op, WEFT_ERR_PROC_ABORTED);
            } else {
                place = &(*place)->chain;
            }
        }
}

static void index_by(message *item, int shape)
{
    weft_table_add(&unexpected.by_pattern, &item->entries[shape],
                   shaped_origin(header_origin(&item->header), shape),
                   shaped_tag(header_tag(&item->header), shape));
}

static int64_t payload_of(const weft_btl_header *header)
{
    return header_kind(header) == EAGER ? header_length(header) : 0;
}

message *unexpected_add(peer *from, const weft_btl_header *header, const void *payload,
                        size_t bytes)
{
    size_t room = header_kind(header) == EAGER ? (size_t)header_length(header) : bytes;
    message *item = malloc(sizeof *item + room);
    if (!item)
        return NULL;
    item->header = *header;
    item->from = from;
    item->held = (int64_t)bytes;
    weft_copy(item->payload, payload, item->held);

    item->older = unexpected.newest;
    item->newer = NULL;
    *(item->older ? &item->older->newer : &unexpected.oldest) = unexpected.newest = item;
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
    if (shape != EXACT && unexpected.count && !(unexpected.indexed & 1U << shape)) {
        unexpected.indexed |= 1U << shape;
        for (message *item = unexpected.oldest; item; item = item->newer)
            index_by(item, shape);
    }
    weft_table_entry *found = weft_table_find(&unexpected.by_pattern, origin, tag);
    return found ? WEFT_CONTAINER(found - shape, message, entries) : NULL;
}

void unexpected_remove(message *leaving)
{
    weft_table_remove(&unexpected.by_pattern, &leaving->entries[EXACT]);
    for (unsigned shapes = unexpected.indexed; shapes; shapes &= shapes - 1)
        weft_table_remove(&unexpected.by_pattern, &leaving->entries[__builtin_ctz(shapes)]);
    *(leaving->older ? &leaving->older->newer : &unexpected.oldest) = leaving->newer;
    *(leaving->newer ? &leaving->newer->older : &unexpected.newest) = leaving->older;
    if (--unexpected.count == 0)
        unexpected.indexed = 0;
}

void message_free(message *used)
{
    peer *from = used->from;
    int64_t payload = payload_of(&used->header);
    if (from->collecting == used)
        from->collecting = NULL;
    unexpected.payload_bytes -= payload;
    free(used);
    return_credit(from, payload);
}

static void farewell_gone(peer *to, parcel *farewell, int result)
{
    (void)to, (void)result;
    message_free(WEFT_CONTAINER(farewell, message, farewell));
}

void unexpected_cancel(peer *from, const weft_btl_header *header)
{
    static const parcel_ops farewell = {.gone = farewell_gone};
    message *item = unexpected.newest;
    while (item && (item->from != from || header_id(&item->header) != header_id(header)))
        item = item->older;
    if (!item || peer_connect(from) != WEFT_SUCCESS)
        return;
    unexpected_remove(item);
    item->farewell = (parcel){header_of(CANCELLED, 0, 0, 0, header_id(header)), &farewell, NULL};
    outbox_send(from, &item->farewell);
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
    WEFT_TRY(weft_meter_add(self, "posted_receives", WEFT_METER_LEVEL, &posted.count,
                            "Receives that wait for a message"));
    WEFT_TRY(weft_meter_add(self, "unexpected_messages", WEFT_METER_LEVEL, &unexpected.count,
                            "Messages that wait for a receive"));
    WEFT_TRY(weft_meter_add(self, "unexpected_bytes", WEFT_METER_LEVEL, &unexpected.payload_bytes,
                            "Payload that is held for messages that wait for a receive"));
    return weft_event_add(self, &arrival);
}
