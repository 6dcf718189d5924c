/* Control messages, for what UCX's matching does not tell or do. They are active messages, which
   arrive behind the tagged messages that were sent before them.

   SUMMARY lets the deadlock report know that nothing is in flight. An idle process sends it to each
   peer for which it has news, with the tags of its unfinished sends to that peer. It is counted as
   a packet, so once it has arrived, so have the messages before it.

   DISCARD says that the program has cancelled a send. A receiver that is finalizing takes that
   message and drops it, since the sender would otherwise wait for ever. */
#include "ucx.h"

#include <stdlib.h>

typedef struct control {
    weft_proc_id from;
    enum { SUMMARY, DISCARD } kind;
    uint32_t count;
    ucp_tag_t tags[];
} control;

typedef struct discard {
    ucp_tag_t tag;
    LIST_ENTRY(discard) link;
} discard;

static LIST_HEAD(, discard) discards;

static size_t bytes_of(uint32_t count)
{
    return sizeof(control) + count * sizeof(ucp_tag_t);
}

/* Sends the tag of one send, or with NULL those of all unfinished sends to that peer. */
static bool send_control(ucx_peer *to, const operation *send)
{
    uint32_t count = send != NULL;
    const operation *each;
    if (!send)
        TAILQ_FOREACH (each, &active_sends, link)
            count += each->to == to;
    control *message = malloc(bytes_of(count));
    if (!message)
        return false;
    *message = (control){weft_proc_identify(weft_our_job->rank), send ? DISCARD : SUMMARY, 0};
    for (each = send ? send : TAILQ_FIRST(&active_sends); message->count < count;
         each = TAILQ_NEXT(each, link))
        if (each->to == to)
            message->tags[message->count++] = each->tag;
    bool is_sent = ucx_send(to, UCX_CONTROL, message, bytes_of(count)) == WEFT_SUCCESS;
    to->base.contact.peer->packets_sent += is_sent;
    free(message);
    return is_sent;
}

void control_ask_to_discard(const operation *send)
{
    send_control(send->to, send);
}

static bool poll_discards(void);

/* It is polled only while there are requests to discard. */
static weft_source source = {.poll = poll_discards};

/* A request stays only while a message with its tag is unreceived. */
static bool poll_discards(void)
{
    bool worked = false;
    ucp_tag_recv_info_t info;
    for (discard *each = LIST_FIRST(&discards), *next; each; each = next) {
        next = LIST_NEXT(each, link);
        if (weft_context_is_finalizing((uint32_t)(each->tag >> CONTEXT_SHIFT)))
            discard_messages(each->tag, UINT64_MAX);
        if (ucx.ucp_tag_probe_nb(ucx_worker, each->tag, UINT64_MAX, false, &info))
            continue;
        LIST_REMOVE(each, link);
        free(each);
        worked = true;
    }
    if (LIST_EMPTY(&discards))
        weft_source_remove(&source);
    return worked;
}

static void add_discard(ucp_tag_t tag)
{
    discard *added = malloc(sizeof *added);
    if (!added)
        return;
    added->tag = tag;
    if (LIST_EMPTY(&discards))
        weft_source_add(&source);
    LIST_INSERT_HEAD(&discards, added, link);
}

static ucs_status_t on_control(void *unused, const void *header, size_t header_bytes, void *data,
                               size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)unused, (void)header, (void)header_bytes;
    bool is_whole = bytes >= sizeof(control) && !(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV);
    control *message = is_whole ? malloc(bytes) : NULL;
    ucx_peer *from = NULL;
    if (message && memcpy(message, data, bytes) && bytes == bytes_of(message->count))
        from = (ucx_peer *)contact_identified(message->from);
    if (from)
        from->base.contact.peer->packets_received++;
    if (from && message->kind == SUMMARY) {
        free(from->summary);
        from->summary = message;
        return UCS_OK;
    }
    if (from && message->count == 1)
        add_discard(message->tags[0]);
    free(message);
    return UCS_OK;
}

int control_open(void)
{
    return ucx_listen(UCX_CONTROL, on_control);
}

/* A peer's unfinished send is stuck only if it waits here unmatched. Otherwise its data, or our
   acknowledgement, is on the way. */
static bool is_stuck(ucp_tag_t tag)
{
    operation *receive;
    TAILQ_FOREACH (receive, &active_receives, link) {
        const weft_transfer *pattern = &request_of(receive)->transfer;
        if (receive->is_claimed || ((tag ^ wanted_tag(pattern)) & wanted_bits(pattern)) == 0)
            return false;
    }
    return ucx.ucp_tag_probe_nb(ucx_worker, tag, UINT64_MAX, false, &(ucp_tag_recv_info_t){0});
}

bool control_is_settled(void)
{
    bool is_settled = true;
    WEFT_FOR_EACH_PEER (peer) {
        ucx_peer *other = (ucx_peer *)contact_of(peer);
        if (peer->state != WEFT_PEER_ALIVE)
            continue;
        is_settled &= !other->has_news;
        if (other->has_news)
            other->has_news = !send_control(other, NULL);
        for (uint32_t i = 0; is_settled && other->summary && i < other->summary->count; i++)
            is_settled = is_stuck(other->summary->tags[i]);
    }
    return is_settled;
}
