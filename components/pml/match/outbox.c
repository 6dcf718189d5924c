/* Parcels leave at once where there is room, and else wait here in order. */
#include "match.h"

static bool flush_all(void);

/* It is polled only while a peer has parcels. That peer's btl wakes us when there is room. */
static weft_source source = {.poll = flush_all};
static peer *stalled;
static bool is_polled;

static int transmit(peer *to, parcel *item)
{
    if (item->ops->transmit)
        return item->ops->transmit(to, item);
    return to->send(&to->link, &item->header, &(weft_cursor){0});
}

static void enqueue(peer *to, parcel_queue *queue, parcel *item)
{
    item->next = NULL;
    *(queue->first ? &queue->last->next : &queue->first) = item;
    queue->last = item;
    if (to->stalled)
        return;
    to->stalled = true;
    to->next_stalled = stalled;
    stalled = to;
    if (!is_polled)
        weft_source_add(&source);
    is_polled = true;
}

static inline void submit(peer *to, parcel_queue *queue, parcel *item)
{
    int result = to->ordered.first || queue->first ? WEFT_AGAIN : transmit(to, item);
    if (WEFT_UNLIKELY(result == WEFT_AGAIN))
        enqueue(to, queue, item);
    else
        item->ops->gone(to, item, result);
}

void outbox_send(peer *to, parcel *item)
{
    submit(to, &to->ordered, item);
}

void outbox_stream(peer *to, parcel *item)
{
    submit(to, &to->streams, item);
}

bool outbox_recall(peer *to, parcel *item)
{
    parcel *before = NULL;
    for (parcel **place = &to->ordered.first; *place; before = *place, place = &before->next)
        if (*place == item) {
            *place = item->next;
            if (to->ordered.last == item)
                to->ordered.last = before;
            return true;
        }
    return false;
}

/* Sends what fits, and tells whether anything did. A lost peer's parcels all fail. */
static bool flush(peer *to)
{
    unsigned pieces_before = to->pieces_sent;
    for (bool worked = false;; worked = true) {
        parcel_queue *queue = to->ordered.first ? &to->ordered : &to->streams;
        parcel *item = queue->first;
        if (!item)
            return worked;
        int result = to->failure ? peer_connect(to) : transmit(to, item);
        if (result == WEFT_AGAIN)
            return worked || to->pieces_sent != pieces_before;
        queue->first = item->next;
        item->ops->gone(to, item, result);
    }
}

void outbox_fail(peer *to)
{
    flush(to);
}

static bool flush_all(void)
{
    bool worked = false;
    for (peer **place = &stalled; *place;) {
        peer *to = *place;
        worked |= flush(to);
        to->stalled = to->ordered.first || to->streams.first;
        if (to->stalled)
            place = &to->next_stalled;
        else
            *place = to->next_stalled;
    }
    is_polled = stalled != NULL;
    if (!is_polled)
        weft_source_remove(&source);
    return worked;
}

static int transmit_repayment(peer *to, parcel *repayment)
{
    repayment->header = header_of(CREDIT, to->owed, 0, 0, 0);
    return to->send(&to->link, &repayment->header, &(weft_cursor){0});
}

static void repayment_gone(peer *to, parcel *repayment, int result)
{
    (void)repayment, (void)result;
    to->owed = 0;
    to->repaying = false;
}

void outbox_repay(peer *to)
{
    static const parcel_ops repayment = {transmit_repayment, repayment_gone};
    if (peer_connect(to) != WEFT_SUCCESS || to->repaying)
        return;
    to->repaying = true;
    to->repayment.ops = &repayment;
    outbox_send(to, &to->repayment);
}

/* Nobody waits for credit, and its peer may have ended. */
bool outbox_is_flushed(void)
{
    for (const peer *to = stalled; to; to = to->next_stalled) {
        const parcel *first = to->ordered.first;
        if (to->streams.first || (first && (first != &to->repayment || first->next)))
            return false;
    }
    return true;
}
