/* The peers of a transport over a network library, and how to part from them.

   Such a library cannot tell an exit from a death, and may drop what it has not yet read from a
   peer that is gone. So peers exchange notices, and at exit a process stays until those who still
   use MPI have answered its goodbye. */
#ifndef SUPPORT_CONTACTS_H
#define SUPPORT_CONTACTS_H

#include <support/peers.h>
#include <weft/btl.h>

typedef enum notice {
    NO_NOTICE,
    TALKING, /* before the first message, and the first after MAY_END */
    MAY_END, /* MPI is finalized, so an exit is orderly; a new session may follow */
    GOODBYE, /* the last word, at exit or in answer */
} notice;

/* The first member of a transport's record of a peer. */
typedef struct contact {
    weft_proc proc;
    notice said, heard;
    bool is_reached, is_reported;
    int packets, notices, fetches; /* under way; the transport counts them */
    char *failure;                 /* why it is lost */
} contact;

typedef struct contact_ops {
    size_t record_bytes;
    /* Prepares to send to a peer whose card has been fetched, or declines. */
    int (*reach)(contact *peer);
    /* Sends a notice, or gives WEFT_AGAIN. */
    int (*tell)(contact *peer, notice what);
    void (*lost)(weft_proc peer);
    bool (*poll)(void); /* the transport's own, which ends with contacts_attend */
} contact_ops;

extern peer_table contacts;
extern bool contacts_need_attention;
extern bool contacts_are_closing; /* nothing more goes to the layer above */

void contacts_start(const contact_ops *ops);

/* NULL where memory has run out. */
contact *contact_of(weft_proc proc);
contact *contact_identified(weft_proc_id id);

int contact_reach(contact *peer);

/* Before each message. WEFT_DECLINED: the peer has left, and needs it no more. */
int contact_resume(contact *peer);

static inline int contact_prepare(contact *peer)
{
    return WEFT_LIKELY(peer->said == TALKING) ? WEFT_SUCCESS : contact_resume(peer);
}

void contact_hear(contact *peer, notice what);

/* The library has failed on this peer, as this thread's message says. It is lost unless it had
   given notice. */
void contact_fail(contact *peer);

/* WEFT_ERR_PROC_ABORTED, with the reason why the peer is lost. */
int contact_failure(const contact *peer);

/* As `has_left` in a btl whose links hold contacts. */
static inline bool contact_has_left(const weft_btl_link *link)
{
    return ((const contact *)link->state)->heard == GOODBYE;
}

/* At the end of a poll, if contacts_need_attention: answers goodbyes and reports losses. */
bool contacts_attend(void);

/* As `flushed` in a btl or pml. While it is false, contacts_need_attention is set. */
bool contacts_flush(void);

/* As `settled` in a btl. */
bool contacts_are_settled(void);

/* At exit. */
void contacts_close(void);

#endif
