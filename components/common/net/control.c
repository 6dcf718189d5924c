/* Control messages, for what a library's matching does not do. They are datagrams, and arrive
   behind the tagged messages that were sent before them. The header holds a kind, a tag and an
   ack_id.

   ACK completes a synchronous send, where the library has none of its own.

   DISCARD says that the program has cancelled a send. A receiver that is finalizing takes that
   message and drops it, since the sender would otherwise wait for ever.

   SUMMARY lets the deadlock report know that nothing is in flight. An idle process sends it to each
   peer for which it has news, with the tags of its unfinished sends to that peer; MORE continues a
   long one. They are counted as packets, so once they have arrived, so have the earlier messages.
 */
#include "tagged.h"

#include <stdlib.h>

enum { ACK, DISCARD, SUMMARY, MORE };
enum { KIND, TAG, ACK_ID }; /* the words of the header */
enum { TAGS_PER_PACKET = WEFT_BTL_WHOLE / sizeof(uint64_t) };

typedef struct control {
    net_endpoint *endpoint;
    weft_btl_header header;
    TAILQ_ENTRY(control) link;
} control;

typedef TAILQ_HEAD(control_list, control) control_list;

static control_list unsent = TAILQ_HEAD_INITIALIZER(unsent);
static control_list discards = TAILQ_HEAD_INITIALIZER(discards);

static bool poll_control(void);

static int arm_control(void)
{
    return TAILQ_EMPTY(&unsent) ? WEFT_ARM_DOORBELL : WEFT_ARM_POLL_ME;
}

bool weft_tagged_control_is_flushed(void)
{
    return TAILQ_EMPTY(&unsent);
}

/* It is polled only while one of the lists has entries. */
static weft_source source = {
    .poll = poll_control, .arm = arm_control, .settled = weft_tagged_control_is_flushed};

static bool enqueue(control_list *list, net_endpoint *endpoint, const weft_btl_header *header)
{
    control *added = malloc(sizeof *added);
    if (!added)
        return false;
    *added = (control){.endpoint = endpoint, .header = *header};
    TAILQ_INSERT_TAIL(list, added, link);
    weft_source_add(&source);
    return true;
}

/* Tells whether it is done with the message, as it also is if the peer cannot be reached. */
static bool try_send(net_endpoint *to, const weft_btl_header *header, weft_cursor payload)
{
    if (to->peer->state != WEFT_PEER_ALIVE)
        return true;
    int result = weft_endpoint_connect(to);
    if (result == WEFT_SUCCESS)
        result = to->transport->ops->send(to, NET_NO_NOTICE, header, &payload);
    to->peer->packets_sent += result == WEFT_SUCCESS;
    return result != WEFT_AGAIN && result != WEFT_ERR_NO_MEM;
}

static void send_or_queue(net_endpoint *to, weft_btl_header header)
{
    if (try_send(to, &header, (weft_cursor){0}))
        return;
    if (enqueue(&unsent, to, &header)) {
        weft_async_begin();
        return;
    }
    weft_set_message("out of memory for a packet to %s", weft_proc_label(net_proc(to)));
    weft_endpoint_fail(to);
}

void weft_tagged_acknowledge(weft_proc sender, uint32_t ack_id)
{
    weft_peer *peer = weft_peer_get(sender);
    if (peer)
        send_or_queue(tagged_peer_of(peer)->endpoint, (weft_btl_header){{ACK, 0, ack_id}});
}

void weft_tagged_ask_to_discard(const tagged_op *send)
{
    send_or_queue(send->to->endpoint, (weft_btl_header){{DISCARD, send->tag, send->ack_id}});
}

static bool resend(control *self)
{
    bool is_done = try_send(self->endpoint, &self->header, (weft_cursor){0});
    if (is_done)
        weft_async_end();
    return is_done;
}

/* A request to discard stays while a message with its tag is unreceived. */
static bool try_discard(control *self)
{
    uint64_t tag = self->header.words[TAG];
    if (weft_context_is_finalizing((uint32_t)(tag >> tag_context_shift(&weft_tagged.format))))
        weft_tagged.ops->discard(tag, 0);
    if (weft_tagged.ops->is_unexpected(tag))
        return false;
    if (self->header.words[ACK_ID])
        weft_tagged_acknowledge(net_proc(self->endpoint), (uint32_t)self->header.words[ACK_ID]);
    return true;
}

static bool remove_finished(control_list *list, bool (*finish)(control *))
{
    bool worked = false;
    for (control *each = TAILQ_FIRST(list), *next; each; each = next) {
        next = TAILQ_NEXT(each, link);
        if (!finish(each))
            continue;
        TAILQ_REMOVE(list, each, link);
        free(each);
        worked = true;
    }
    return worked;
}

static bool poll_control(void)
{
    bool worked = remove_finished(&discards, try_discard);
    worked |= remove_finished(&unsent, resend);
    if (TAILQ_EMPTY(&discards) && TAILQ_EMPTY(&unsent))
        weft_source_remove(&source);
    return worked;
}

static bool store_summary(tagged_peer *from, size_t kept, const void *tags, size_t bytes)
{
    size_t added = bytes / sizeof *from->summary;
    uint64_t *grown = reallocarray(from->summary, kept + added + 1, sizeof *grown);
    if (!grown)
        return false;
    memcpy(grown + kept, tags, added * sizeof *grown);
    from->summary = grown;
    from->summary_count = kept + added;
    return true;
}

int weft_tagged_deliver(weft_proc proc, const weft_btl_header *header, const void *payload,
                        size_t bytes)
{
    weft_peer *peer = weft_peer_find(proc);
    tagged_peer *from = tagged_peer_of(peer);
    uint64_t kind = header->words[KIND];
    if (kind == ACK && weft_tagged.ops->acknowledged)
        weft_tagged.ops->acknowledged((uint32_t)header->words[ACK_ID]);
    else if (kind == DISCARD
                 ? !enqueue(&discards, from->endpoint, header)
                 : !store_summary(from, kind == MORE ? from->summary_count : 0, payload, bytes))
        return WEFT_AGAIN;
    peer->packets_received++;
    return WEFT_SUCCESS;
}

static bool send_summary(tagged_peer *to)
{
    const tagged_op *send = TAILQ_FIRST(&to->active);
    for (uint64_t kind = SUMMARY; send || kind == SUMMARY; kind = MORE) {
        uint64_t tags[TAGS_PER_PACKET];
        size_t count = 0;
        for (; send && count < TAGS_PER_PACKET; send = TAILQ_NEXT(send, link))
            if (count == 0 || tags[count - 1] != send->tag)
                tags[count++] = send->tag;
        if (!try_send(to->endpoint, &(weft_btl_header){{kind}},
                      weft_cursor_of_bytes(tags, (int64_t)(count * sizeof *tags))))
            return false;
    }
    return true;
}

/* A peer's unfinished send is stuck only if it waits here unmatched. Otherwise its data, or our
   acknowledgement, is on the way. */
static bool is_stuck(uint64_t tag)
{
    const tag_format *format = &weft_tagged.format;
    tagged_op *receive;
    TAILQ_FOREACH (receive, &weft_tagged.receives, link) {
        const weft_transfer *pattern = &tagged_request(receive)->transfer;
        if (receive->is_claimed ||
            ((tag ^ tag_of_receive(format, pattern)) & ~tag_ignored(format, pattern)) == 0)
            return false;
    }
    return weft_tagged.ops->is_unexpected(tag);
}

bool weft_tagged_settled(void)
{
    bool is_settled = true;
    WEFT_FOR_EACH_PEER (peer) {
        tagged_peer *other = tagged_peer_of(peer);
        if (peer->state != WEFT_PEER_ALIVE)
            continue;
        is_settled &= !other->has_news;
        if (other->has_news)
            other->has_news = !send_summary(other);
        for (size_t i = 0; is_settled && i < other->summary_count; i++)
            is_settled = is_stuck(other->summary[i]);
    }
    return is_settled;
}
