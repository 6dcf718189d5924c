/* The endpoints of a transport over a network library, and how they are shut down. */
#include "contacts.h"

#include <weft/util.h>

/* How long an exit waits for peers that have finalized: they need nothing, and may be gone. */
static const int64_t COURTESY_NS = 1000000000;

size_t contacts_offset;
bool contacts_need_attention, contacts_are_closing;

static const contact_ops *transport;

static void on_added(weft_peer *peer, void *unused)
{
    (void)unused;
    contact_of(peer)->peer = peer;
}

/* Nothing more is sent to it, or awaited from it. */
static void on_ended(weft_peer *peer, void *unused)
{
    (void)unused;
    contact *ended = contact_of(peer);
    if (ended->heard != GOODBYE || peer->state == WEFT_PEER_LOST)
        ended->said = ended->heard = GOODBYE;
}

void contacts_start(const contact_ops *ops)
{
    static weft_peer_listener listener = {.added = on_added, .ended = on_ended};
    transport = ops;
    contacts_offset = weft_peers_reserve(ops->record_bytes);
    weft_peers_listen(&listener);
}

contact *contact_identified(weft_proc_id id)
{
    weft_proc proc;
    weft_peer *peer = weft_proc_find(id, &proc) == WEFT_SUCCESS ? weft_peer_get(proc) : NULL;
    return peer ? contact_of(peer) : NULL;
}

int contact_reach(contact *to)
{
    if (to->is_reached)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_card_request(to->peer));
    WEFT_TRY(transport->reach(to));
    to->is_reached = true;
    return WEFT_SUCCESS;
}

static int tell(contact *to, notice what)
{
    WEFT_TRY(transport->tell(to, what));
    if (to->said != GOODBYE) /* as it is if the peer has just failed */
        to->said = what;
    /* While this is in flight, so may be the messages before it. */
    to->peer->packets_sent += what == MAY_END;
    return WEFT_SUCCESS;
}

int contact_resume(contact *to)
{
    if (to->said != GOODBYE && to->heard != GOODBYE) {
        WEFT_TRY(contact_reach(to));
        WEFT_TRY(tell(to, TALKING));
    }
    if (to->peer->state == WEFT_PEER_LOST)
        return weft_peer_check(to->peer);
    return to->said == TALKING ? WEFT_SUCCESS : WEFT_DECLINED;
}

void contact_hear(contact *from, notice what)
{
    from->peer->packets_received += what == MAY_END;
    if (from->heard != GOODBYE)
        from->heard = what;
    if (what == GOODBYE)
        weft_peer_exit(contact_proc(from));
    contacts_need_attention = true;
}

void contact_fail(contact *failed)
{
    (failed->heard < MAY_END ? weft_peer_lose : weft_peer_exit)(contact_proc(failed));
    failed->said = failed->heard = GOODBYE;
}

/* Tells whether anything was done, and asks for another look where something remains. */
static bool attend_to(contact *other)
{
    if (other->said == GOODBYE || (!other->said && !other->heard && !other->is_watched))
        return false;
    /* Only a peer that we have reached is watched by the library, and can be answered. */
    int result = contact_reach(other);
    bool says_goodbye = other->heard == GOODBYE || contacts_are_closing;
    bool tells = result == WEFT_SUCCESS && (says_goodbye || (other->is_watched && !other->said));
    if (tells)
        result = tell(other, says_goodbye ? GOODBYE : TALKING);
    /* A peer that has left without our answer would have us try for ever. */
    contacts_need_attention |=
        result == WEFT_AGAIN && (other->heard != GOODBYE || contacts_are_closing);
    return tells && result == WEFT_SUCCESS;
}

bool contacts_attend(void)
{
    bool worked = false;
    contacts_need_attention = false;
    WEFT_FOR_EACH_PEER (peer)
        worked |= attend_to(contact_of(peer));
    return worked;
}

static bool flush(contact *to)
{
    if (to->heard == GOODBYE || (!to->said && !to->heard))
        return true;
    int reached = contact_reach(to);
    if (reached != WEFT_SUCCESS)
        return reached != WEFT_AGAIN;
    if (to->said < MAY_END && to->packets == 0)
        (void)tell(to, MAY_END);
    bool knows = to->said >= MAY_END && to->notices == 0;
    return to->packets == 0 && (knows || to->heard >= MAY_END);
}

bool contacts_flush(void)
{
    bool is_flushed = true;
    WEFT_FOR_EACH_PEER (peer)
        is_flushed &= flush(contact_of(peer));
    contacts_need_attention |= !is_flushed;
    return is_flushed;
}

static bool keeps_us(const contact *other, int64_t deadline)
{
    if (other->peer->state == WEFT_PEER_LOST || !other->is_reached ||
        (!other->said && !other->heard))
        return false;
    bool have_parted = other->said == GOODBYE && other->heard == GOODBYE && other->notices == 0;
    return !have_parted && (other->heard < MAY_END || weft_now() < deadline);
}

static bool may_leave(void *deadline)
{
    WEFT_FOR_EACH_PEER (peer)
        if (keeps_us(contact_of(peer), *(int64_t *)deadline))
            return false;
    return true;
}

static void describe_leaving(void *deadline, weft_report *report)
{
    WEFT_FOR_EACH_PEER (peer)
        if (keeps_us(contact_of(peer), *(int64_t *)deadline))
            weft_report_add(report, peer->link.peer, "%s to acknowledge its exit",
                            weft_proc_label(peer->link.peer));
}

static int keep_polling(void)
{
    return WEFT_ARM_POLL_ME;
}

void contacts_close(void)
{
    weft_source source = {.poll = transport->poll, .arm = keep_polling};
    int64_t deadline = weft_now() + COURTESY_NS;
    contacts_are_closing = contacts_need_attention = true;
    weft_source_add(&source);
    weft_progress();
    weft_wait(&(const weft_condition){may_leave, describe_leaving}, &deadline);
    weft_source_remove(&source);
}
