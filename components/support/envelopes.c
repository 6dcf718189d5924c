/* A btl's packets as datagrams, put back in order. */
#include "envelopes.h"

#include <stdlib.h>

typedef struct held_packet {
    struct held_packet *next;
    envelope head;
    char payload[];
} held_packet;

const weft_btl_user *envelopes_user;
bool envelopes_are_stalled;

void envelope_fill(envelope *made, const correspondent *to, const weft_btl_header *header,
                   weft_cursor *payload, int64_t room)
{
    int64_t bytes = weft_cursor_left(payload) < room ? weft_cursor_left(payload) : room;
    *made = (envelope){.from = weft_proc_identify(weft_our_job->rank),
                       .sequence = to->sent,
                       .bytes = (uint32_t)bytes,
                       .header = *header};
    weft_cursor_pack(payload, made + 1, bytes);
}

static bool deliver(correspondent *from, const envelope *head, const void *payload)
{
    if (head->sequence != from->delivered)
        return false;
    contact *sender = &from->contact;
    if (head->notice) {
        contact_hear(sender, head->notice);
    } else if (!contacts_are_closing && sender->peer->state != WEFT_PEER_LOST &&
               envelopes_user->deliver(contact_proc(sender), &head->header, payload, head->bytes) ==
                   WEFT_AGAIN) {
        envelopes_are_stalled = true;
        return false;
    }
    from->delivered++;
    return true;
}

static bool deliver_held(correspondent *from)
{
    bool worked = false;
    for (held_packet *first; (first = from->held) && deliver(from, &first->head, first->payload);) {
        from->held = first->next;
        free(first);
        worked = true;
    }
    return worked;
}

static void hold(correspondent *from, const envelope *head, const void *payload)
{
    held_packet *kept = malloc(sizeof *kept + head->bytes), **place = &from->held;
    if (!kept) {
        weft_set_message("out of memory for a packet from %s",
                         weft_proc_label(contact_proc(&from->contact)));
        contact_fail(&from->contact);
        return;
    }
    while (*place && (int32_t)((*place)->head.sequence - head->sequence) < 0)
        place = &(*place)->next;
    *kept = (held_packet){*place, *head};
    memcpy(kept->payload, payload, head->bytes);
    *place = kept;
}

void envelope_open(const void *datagram, size_t bytes)
{
    envelope head;
    if (bytes < sizeof head)
        return;
    memcpy(&head, datagram, sizeof head);
    const char *payload = (const char *)datagram + sizeof head;
    correspondent *from = (correspondent *)contact_identified(head.from);
    if (!from || head.bytes > bytes - sizeof head)
        return;
    if (!deliver(from, &head, payload))
        hold(from, &head, payload);
    else if (from->held)
        deliver_held(from);
}

bool envelopes_attend(void)
{
    bool worked = false;
    if (WEFT_UNLIKELY(envelopes_are_stalled)) {
        envelopes_are_stalled = false;
        WEFT_FOR_EACH_PEER (peer)
            worked |= deliver_held((correspondent *)contact_of(peer));
    }
    return (WEFT_UNLIKELY(contacts_need_attention) && contacts_attend()) || worked;
}
