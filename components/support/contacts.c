/* The peers of a transport over a network library, and how to part from them. */
#include "contacts.h"

#include <time.h>

/* How long an exit waits for peers that have finalized: they need nothing, and may be gone. */
enum { COURTESY_MS = 1000 };

peer_table contacts;
bool contacts_need_attention, contacts_are_closing;

static const contact_ops *transport;

void contacts_start(const contact_ops *ops)
{
    transport = ops;
}

contact *contact_of(weft_proc proc)
{
    contact *peer = peer_table_get(&contacts, proc, transport->record_bytes);
    if (peer)
        peer->proc = proc;
    return peer;
}

contact *contact_identified(weft_proc_id id)
{
    weft_proc proc;
    return weft_proc_find(id, &proc) == WEFT_SUCCESS ? contact_of(proc) : NULL;
}

int contact_reach(contact *peer)
{
    if (!peer->is_reached)
        WEFT_TRY(weft_card_fetch(peer->proc));
    if (!peer->is_reached) /* another thread may have been first */
        WEFT_TRY(transport->reach(peer));
    peer->is_reached = true;
    return WEFT_SUCCESS;
}

static int tell(contact *peer, notice what)
{
    WEFT_TRY(transport->tell(peer, what));
    if (peer->said != GOODBYE) /* as it is if the peer has just failed */
        peer->said = what;
    return WEFT_SUCCESS;
}

int contact_failure(const contact *peer)
{
    return weft_error(WEFT_ERR_PROC_ABORTED, "%s", peer->failure);
}

int contact_resume(contact *peer)
{
    if (peer->said != GOODBYE && peer->heard != GOODBYE) {
        WEFT_TRY(contact_reach(peer));
        WEFT_TRY(tell(peer, TALKING));
    }
    return peer->failure           ? contact_failure(peer)
           : peer->said == TALKING ? WEFT_SUCCESS
                                   : WEFT_DECLINED;
}

void contact_hear(contact *peer, notice what)
{
    if (peer->heard != GOODBYE)
        peer->heard = what;
    contacts_need_attention = true;
}

void contact_fail(contact *peer)
{
    static char no_memory[] = "a peer is lost, and memory has run out";
    if (peer->heard < MAY_END) {
        char *failure = strdup(weft_message());
        peer->failure = failure ? failure : no_memory;
    }
    peer->said = peer->heard = GOODBYE;
    contacts_need_attention = true;
}

/* Tells whether anything was done, and asks for another look where something remains. */
static bool attend_to(contact *peer)
{
    if (peer->failure && !peer->is_reported) {
        contacts_need_attention |= peer->fetches > 0;
        if (peer->fetches > 0 || contacts_are_closing)
            return false;
        peer->is_reported = true;
        (void)contact_failure(peer);
        transport->lost(peer->proc);
        return true;
    }
    /* Only a peer that we have reached is watched by the library, and can be answered. */
    if (peer->said == GOODBYE || (!peer->said && !peer->heard) ||
        contact_reach(peer) != WEFT_SUCCESS || (peer->heard != GOODBYE && !contacts_are_closing))
        return false;
    bool is_told = tell(peer, GOODBYE) == WEFT_SUCCESS;
    /* A peer that has left without our answer would have us try for ever. */
    contacts_need_attention |= !is_told && (peer->heard != GOODBYE || contacts_are_closing);
    return is_told;
}

bool contacts_attend(void)
{
    bool worked = false;
    contacts_need_attention = false;
    FOR_EACH_PEER (contact, peer, &contacts)
        worked |= attend_to(peer);
    return worked;
}

static bool flush(contact *peer)
{
    if (peer->heard == GOODBYE || !peer->is_reached)
        return true;
    if (peer->said < MAY_END && (peer->said || peer->heard) && peer->packets == 0)
        (void)tell(peer, MAY_END);
    bool knows = peer->said != TALKING && (peer->said || !peer->heard) && peer->notices == 0;
    return peer->packets == 0 && (knows || peer->heard >= MAY_END);
}

bool contacts_flush(void)
{
    bool is_flushed = true;
    FOR_EACH_PEER (contact, peer, &contacts)
        is_flushed &= flush(peer);
    contacts_need_attention |= !is_flushed;
    return is_flushed;
}

bool contacts_are_settled(void)
{
    FOR_EACH_PEER (contact, peer, &contacts)
        if (peer->heard != GOODBYE && (peer->packets || peer->notices || peer->fetches))
            return false;
    return true;
}

static int64_t milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static bool keeps_us(const contact *peer, int64_t deadline)
{
    if (peer->failure || !peer->is_reached || (!peer->said && !peer->heard))
        return false;
    bool have_parted = peer->said == GOODBYE && peer->heard == GOODBYE && peer->notices == 0;
    return !have_parted && (peer->heard < MAY_END || milliseconds() < deadline);
}

static bool may_leave(void *deadline)
{
    FOR_EACH_PEER (contact, peer, &contacts)
        if (keeps_us(peer, *(int64_t *)deadline))
            return false;
    return true;
}

static void describe_leaving(void *deadline, weft_report *report)
{
    FOR_EACH_PEER (contact, peer, &contacts)
        if (keeps_us(peer, *(int64_t *)deadline))
            weft_report_add(report, peer->proc, "%s to answer its goodbye",
                            weft_proc_label(peer->proc));
}

static int keep_polling(void)
{
    return WEFT_ARM_POLL_ME;
}

void contacts_close(void)
{
    weft_source source = {.poll = transport->poll, .arm = keep_polling};
    int64_t deadline = milliseconds() + COURTESY_MS;
    contacts_are_closing = contacts_need_attention = true;
    weft_source_add(&source);
    weft_progress();
    weft_wait(&(const weft_condition){may_leave, describe_leaving}, &deadline);
    weft_source_remove(&source);
}
