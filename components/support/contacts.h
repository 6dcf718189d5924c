/* The endpoints of a transport over a network library, and how they are shut down.

   Such a library cannot tell an exit from a death, and may drop what it has not yet read from a
   peer that is gone. So peers exchange notices, and at exit a process stays until those who still
   use MPI have answered its GOODBYE. */
#ifndef SUPPORT_CONTACTS_H
#define SUPPORT_CONTACTS_H

#include <weft/peer.h>

typedef enum notice {
    NO_NOTICE,
    TALKING, /* before the first message, and the first after MAY_END */
    MAY_END, /* MPI is finalized, so an exit is orderly; a new session may follow */
    GOODBYE, /* the last word, at exit or in answer */
} notice;

/* The first member of what a transport keeps in the peer table. */
typedef struct contact {
    weft_peer *peer;
    notice said, heard;
    bool is_reached, is_watched;
    int packets, notices; /* under way; the transport counts them */
} contact;

typedef struct contact_ops {
    size_t record_bytes;
    /* Prepares to send to a peer whose card is here, or declines. */
    int (*reach)(contact *to);
    /* Sends a notice, or gives WEFT_AGAIN. */
    int (*tell)(contact *to, notice what);
    bool (*poll)(void); /* the transport's own, which ends with contacts_attend */
} contact_ops;

extern size_t contacts_offset;
extern bool contacts_need_attention;
extern bool contacts_are_closing; /* nothing more goes to the layer above */

void contacts_start(const contact_ops *ops);

static inline contact *contact_of(const weft_peer *peer)
{
    return weft_peer_data(peer, contacts_offset);
}

static inline weft_proc contact_proc(const contact *self)
{
    return self->peer->link.peer;
}

/* NULL where memory has run out, or the id is not valid. */
contact *contact_identified(weft_proc_id id);

/* WEFT_AGAIN until the peer's card is here. */
int contact_reach(contact *to);

/* Before each message. WEFT_DECLINED: the peer has exited, and needs it no more. */
int contact_resume(contact *to);

static inline int contact_prepare(contact *to)
{
    return WEFT_LIKELY(to->said == TALKING) ? WEFT_SUCCESS : contact_resume(to);
}

void contact_hear(contact *from, notice what);

/* The library has failed on this peer, as this thread's message says. It is lost unless it had
   given notice. */
void contact_fail(contact *failed);

/* At the end of a poll, if contacts_need_attention: sends the notices that are due. */
bool contacts_attend(void);

/* As `flushed` in a btl or pml. While it is false, contacts_need_attention is set. */
bool contacts_flush(void);

/* At exit. */
void contacts_close(void);

#endif
