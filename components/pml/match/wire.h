/* What the three words of a packet's header mean. */
#ifndef MATCH_WIRE_H
#define MATCH_WIRE_H

#include <weft/btl.h>
#include <weft/comm.h>

enum { WIRE_VERSION = 2, LANE_BITS = 3 };
_Static_assert(WEFT_LANES <= 1 << LANE_BITS, "a lane must fit beside its context id");

/* An id names an operation in the process that gave it out, and is never 0. */
typedef enum packet_kind {
    EAGER = 1,      /* an envelope and the start of its data; if it has an id, FIN must answer it */
    MORE,           /* the next piece of the latest EAGER */
    RTS,            /* an envelope without data, perhaps with a ticket; FIN or CTS must answer it */
    FIN,            /* the send with this id is over */
    CTS,            /* send `length` bytes of this id; the origin's word holds the receive's id */
    DATA,           /* the next piece for the receive with this id */
    CREDIT,         /* `length` more bytes may go as EAGER; the tag is a credit_answer */
    CANCEL,         /* drop the message with this id, unless it has matched */
    CANCELLED,      /* it was dropped */
    CREDIT_REQUEST, /* sends of `length` bytes wait for credit; CREDIT must answer it */
} packet_kind;

typedef enum credit_answer { UNASKED, GRANTED, DENIED } credit_answer;

/* Two processes may have chosen different btls for each other, so a ticket travels behind the
   mark of the btl that wrote it, which takes the place of its length. */
enum { MARK_BYTES = offsetof(weft_btl_ticket, words) };

static inline size_t mark_of(const weft_component *btl)
{
    size_t mark = 0;
    for (const char *letter = btl->name; *letter; letter++)
        mark = mark * 131 + (unsigned char)*letter;
    return mark;
}

/* The part of an envelope that is not the tag. */
static inline uint64_t origin_of(uint32_t context, uint8_t lane, int source)
{
    return (uint64_t)(uint32_t)source << 32 | context << LANE_BITS | lane;
}

static inline int source_in(uint64_t origin)
{
    return (int32_t)(origin >> 32);
}

static inline weft_btl_header header_of(packet_kind kind, int64_t length, uint64_t origin, int tag,
                                        uint32_t id)
{
    return (weft_btl_header){
        {(uint64_t)length << 8 | kind, origin, (uint64_t)id << 32 | (uint32_t)tag}};
}

static inline packet_kind header_kind(const weft_btl_header *header)
{
    return (packet_kind)(header->words[0] & 255);
}

static inline void header_set_kind(weft_btl_header *header, packet_kind kind)
{
    header->words[0] = (header->words[0] & ~UINT64_C(255)) | kind;
}

static inline int64_t header_length(const weft_btl_header *header)
{
    return (int64_t)(header->words[0] >> 8);
}

static inline uint64_t header_origin(const weft_btl_header *header)
{
    return header->words[1];
}

static inline int header_tag(const weft_btl_header *header)
{
    return (int32_t)(uint32_t)header->words[2];
}

static inline uint32_t header_id(const weft_btl_header *header)
{
    return (uint32_t)(header->words[2] >> 32);
}

#endif
