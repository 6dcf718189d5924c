/* What an origin and a target say to each other. The origin sends batches of commands, and the
   target answers each batch once all of it has taken effect. */
#ifndef OSC_P2P_WIRE_H
#define OSC_P2P_WIRE_H

#include <weft/osc.h>
#include <weft/pml.h>

enum {
    BATCH_BYTES = 16384, /* the most that a batch holds, and that it fetches */
    TYPE_SLOTS = 32,     /* the derived types that a target remembers for each origin */
    NO_SLOT = -1,
    NO_ELEMENT = 0, /* it has no id, so the target takes it from the type in the slot */
};

/* A batch's other messages have its own first tag, plus one of these. */
enum { TAG_BATCH = 0 };
enum { TAG_ANSWER, TAG_BULK_PUT, TAG_BULK_GET, TAGS_A_BATCH };

typedef struct batch_header {
    _Alignas(8) int32_t first_tag;
    uint16_t answer_bytes; /* without a failure */
    uint16_t unused;
} batch_header;

typedef enum verb {
    VERB_UPDATE,   /* a piece of an access, followed by its operands */
    VERB_COMPARE,  /* the same, and then the element to compare with */
    VERB_BULK_PUT, /* a whole access, whose data is a message of its own; it ends the batch */
    VERB_BULK_GET,
    VERB_DEFINE, /* a piece of the description of a type, which has `count` bytes in all */
    VERB_LOCK,   /* it ends the batch; in this and the next, `count` is 1 if exclusive */
    VERB_UNLOCK,
} verb;

typedef struct command {
    uint8_t verb;
    int8_t slot;           /* of the target's type; with NO_SLOT, `count` is in bytes */
    int16_t op, element;   /* WEFT_ID_ values */
    uint16_t given, asked; /* bytes that follow, and bytes to fetch */
    int64_t offset, count;
    int64_t position; /* where this piece starts in the packed data */
} command;

static inline size_t command_bytes(size_t given)
{
    return sizeof(command) + (given + 7) / 8 * 8;
}

/* An answer has, for each command that asks for data, a byte that says whether it succeeded and
   then room for the data. The batch's first failure, if any, comes last. */
typedef struct failure {
    int32_t class;
    char message[252];
} failure;

static inline weft_transfer bytes_with(const weft_osc *osc, int peer, int tag, void *buffer,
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
static inline void note_failure(failure *first, int class)
{
    if (class == WEFT_SUCCESS || first->class != WEFT_SUCCESS)
        return;
    first->class = class;
    strncpy(first->message, weft_message(), sizeof first->message - 1);
    first->message[sizeof first->message - 1] = '\0';
}

#endif
