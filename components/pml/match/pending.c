/* The pending queues: descriptors that could not be sent at once wait here, in order. */
#include "match.h"

#include <weft/util.h>

static bool flush_all(void);

static bool is_settled(void)
{
    return false;
}

/* It is polled only while a peer has something queued. That peer's btl wakes us when there is
   buffer space or credit. */
static weft_source source = {.poll = flush_all, .settled = is_settled};
static LIST_HEAD(, peer) pending_peers;

static bool has_queued(const peer *to)
{
    return !TAILQ_EMPTY(&to->pending) || !TAILQ_EMPTY(&to->data) || !TAILQ_EMPTY(&to->blocked);
}

void pending_update_ready(peer *to)
{
    to->is_ready = TAILQ_EMPTY(&to->pending) && accepts_sends(to);
    to->short_limit = to->is_ready && to->base.btl->send_short ? to->base.link.short_limit : -1;
    int64_t whole = weft_min(to->base.link.whole_limit, to->base.link.eager_limit);
    to->whole_limit = to->is_ready ? (int)weft_max(whole, WEFT_BTL_WHOLE) : -1;
}

void pending_add(peer *to, descriptor_queue *queue, descriptor *item)
{
    if (!has_queued(to))
        weft_async_begin();
    TAILQ_INSERT_TAIL(queue, item, link);
    pending_update_ready(to);
    if (to->is_pending)
        return;
    to->is_pending = true;
    weft_source_add(&source);
    LIST_INSERT_HEAD(&pending_peers, to, pending_link);
}

void pending_remove(peer *to, descriptor_queue *queue, descriptor *item)
{
    if (!item->link.tqe_prev)
        return;
    TAILQ_REMOVE(queue, item, link);
    item->link.tqe_prev = NULL;
    if (!has_queued(to))
        weft_async_end();
    pending_update_ready(to);
}

static int transmit(peer *to, descriptor *item)
{
    if (item->ops->transmit)
        return item->ops->transmit(to, item);
    return send_packet(to, &item->header, &(weft_cursor){0});
}

static inline void submit(peer *to, descriptor_queue *queue, descriptor *item)
{
    item->link.tqe_prev = NULL;
    int result = TAILQ_EMPTY(&to->pending) && TAILQ_EMPTY(queue) ? transmit(to, item) : WEFT_AGAIN;
    if (WEFT_UNLIKELY(result == WEFT_AGAIN))
        pending_add(to, queue, item);
    else
        item->ops->sent(to, item, result);
}

void pending_send(peer *to, descriptor *item)
{
    submit(to, &to->pending, item);
}

void pending_send_data(peer *to, descriptor *item)
{
    submit(to, &to->data, item);
}

bool pending_flush(peer *to)
{
    int64_t packets_before = to->base.packets_sent;
    bool worked = !TAILQ_EMPTY(&to->blocked) && sends_unblock(to, false);
    for (;; worked = true) {
        descriptor_queue *queue = TAILQ_EMPTY(&to->pending) ? &to->data : &to->pending;
        descriptor *item = TAILQ_FIRST(queue);
        int result = item ? transmit(to, item) : WEFT_AGAIN;
        if (result == WEFT_AGAIN)
            return worked || to->base.packets_sent != packets_before;
        pending_remove(to, queue, item);
        item->ops->sent(to, item, result);
    }
}

static bool flush_all(void)
{
    bool worked = false;
    for (peer *to = LIST_FIRST(&pending_peers), *next; to; to = next) {
        worked |= pending_flush(to);
        next = LIST_NEXT(to, pending_link);
        to->is_pending = has_queued(to);
        if (!to->is_pending)
            LIST_REMOVE(to, pending_link);
    }
    if (LIST_EMPTY(&pending_peers))
        weft_source_remove(&source);
    return worked;
}

/* Flow control has no use once we have finalized, and its peer may never read it. */
static bool is_needed(const descriptor *item)
{
    return header_kind(&item->header) != CREDIT && header_kind(&item->header) != CREDIT_REQUEST;
}

bool pending_is_flushed(void)
{
    const peer *to;
    const descriptor *item;
    LIST_FOREACH (to, &pending_peers, pending_link) {
        if (!TAILQ_EMPTY(&to->data) || !TAILQ_EMPTY(&to->blocked))
            return false;
        TAILQ_FOREACH (item, &to->pending, link)
            if (is_needed(item))
                return false;
    }
    return true;
}
