/* A btl's packets as datagrams, for libraries that neither name the sender nor promise to complete
   receives in order. */
#ifndef SUPPORT_ENVELOPES_H
#define SUPPORT_ENVELOPES_H

#include <support/contacts.h>
#include <weft/btl.h>

/* The payload follows it. */
typedef struct envelope {
    weft_proc_id from;
    uint32_t sequence;
    uint32_t bytes : 30, notice : 2; /* a notice has no header or payload */
    weft_btl_header header;
} envelope;

/* The first member of a btl's record of a peer. */
typedef struct correspondent {
    contact contact;
    uint32_t sent, delivered;
    struct held_packet *held; /* by sequence */
} correspondent;

extern const weft_btl_user *envelopes_user;

/* Whether the layer above has refused a packet, which no event will bring up again. */
extern bool envelopes_are_stalled;

/* Fills an envelope, and packs up to `room` bytes after it. Count it as sent once it is. */
void envelope_fill(envelope *made, const correspondent *to, const weft_btl_header *header,
                   weft_cursor *payload, int64_t room);

/* Acts on a datagram of at most `bytes`, which may be unaligned, or copies it for later. */
void envelope_open(const void *datagram, size_t bytes);

/* Ends a btl's poll. */
bool envelopes_attend(void);

#endif
