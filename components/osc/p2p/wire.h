/* The wire protocol. The origin sends batches of commands, and the
   target replies to each batch once all of it has taken effect. */
#ifndef OSC_P2P_WIRE_H
#define OSC_P2P_WIRE_H

#include <sys/queue.h>
#include <weft/osc.h>
#include <weft/pml.h>
#include <weft/table.h>
#include <weft/util.h>

enum {
    BATCH_BYTES = 16384, /* the limit on a batch, and on the data that it fetches */
    TYPE_SLOTS = 32,     /* the derived types that a target remembers for each origin */
    NO_SLOT = -1,
    NO_ELEMENT = 0, /* it has no id, so the target takes it from the type in the slot */
};

/* A batch's other messages have its own first tag, plus one of these. */
enum { TAG_BATCH = WEFT_OSC_FIRST_TAG };
enum { TAG_REPLY, TAG_BULK_PUT, TAG_BULK_GET, TAGS_PER_BATCH };

typedef struct batch_header {
    _Alignas(8) int32_t first_tag;
    uint16_t reply_bytes; /* without a failure */
    uint16_t unused;
} batch_header;

typedef enum opcode {
    CMD_UPDATE,   /* a piece of an access, followed by its operands */
    CMD_COMPARE,  /* the same, and then the element to compare with */
    CMD_BULK_PUT, /* a whole access, whose data is a message of its own; it ends the batch */
    CMD_BULK_GET,
    CMD_DEFINE, /* a piece of the description of a type, which has `count` bytes in all */
    CMD_LOCK,   /* it ends the batch; in this and the next, `count` is 1 if exclusive */
    CMD_UNLOCK,
    CMD_OVERTAKE, /* moves the origin's queued lock request, if any, to the head of the queue */
} opcode;

typedef struct command {
    uint8_t opcode;
    int8_t slot;                      /* of the target's type; with NO_SLOT, `count` is in bytes */
    int16_t op, element;              /* WEFT_ID_ values */
    uint16_t data_bytes, fetch_bytes; /* bytes that follow, and bytes to fetch */
    int64_t offset, count;
    int64_t position; /* where this piece starts in the packed data */
} command;

static inline size_t command_bytes(size_t data_bytes)
{
    return sizeof(command) + (data_bytes + 7) / 8 * 8;
}

/* A reply has, for each command that asks for data, a byte that says whether it succeeded and
   then the data. The batch's first failure, if any, comes last. */
typedef struct failure {
    int32_t class;
    char message[252];
} failure;

static inline weft_transfer transfer_with(const weft_osc *osc, int peer, int tag, void *buffer,
                                          size_t bytes)
{
    return (weft_transfer){.buffer = buffer,
                           .count = (int64_t)bytes,
                           .type = WEFT_TYPE(BYTE),
                           .comm = osc->comm,
                           .peer = peer,
                           .tag = tag,
                           .lane = WEFT_LANE_SERVER};
}

/* Records this thread's message, unless there is a failure already. */
static inline void record_failure(failure *first, int class)
{
    if (class == WEFT_SUCCESS || first->class != WEFT_SUCCESS)
        return;
    first->class = class;
    strncpy(first->message, weft_message(), sizeof first->message - 1);
    first->message[sizeof first->message - 1] = '\0';
}

#endif
