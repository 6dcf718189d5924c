/* Protocol selection for a long contiguous message: single copy, or packets.

   Packets are faster between cores that share a cache, and for data that the sender has just
   written: single copy would pull those lines over, and the sender's next writes would pull them
   back. Between distant cores, single copy is faster for data that is unchanged since it was last
   sent, if so little was sent in between that it is in the receiver's cache still.

   Packets need the sender, so they are used only while it is polling. */
#include "sm.h"

enum {
    MAX_CACHED_BYTES = 2 << 20,
    MAX_GAP_BYTES = 1 << 20,
    BYTES_A_NS = 8,
    HISTORY_BITS = 9,
    MAX_VOTES = 7
};

static const int64_t PRESENCE_NS = 3 * WEFT_MICROSECOND; /* since a sender's latest poll */
static const int64_t GRACE_NS = 10 * WEFT_MICROSECOND;   /* from a send until its wait */

/* To read a line that another core has written, including one reading of the clock. */
static const int64_t DISTANT_NS = 140;

static const uint64_t GOLDEN = 0x9e3779b97f4a7c15;

/* The latest message from one buffer to one peer. */
typedef struct history {
    uint64_t hash;         /* of its data; 0 if there is none */
    int64_t bytes_offered; /* the peer's count, after this message */
} history;

static history *history_of(const endpoint *peer, const char *buffer)
{
    static history table[1 << HISTORY_BITS];
    uint64_t hash = ((uintptr_t)buffer ^ (uint64_t)peer->local_rank) * GOLDEN;
    return &table[hash >> (64 - HISTORY_BITS)];
}

/* Two words of the data stand for all of it. A wrong guess costs only time. */
static uint64_t hash_of(const char *data, int64_t bytes)
{
    uint64_t words[2];
    memcpy(&words[0], data + bytes / 3, sizeof *words);
    memcpy(&words[1], data + bytes / 3 * 2, sizeof *words);
    return (((uintptr_t)data + words[0]) * GOLDEN + words[1]) | 1;
}

/* Records a message, and tells whether its data is likely to be in the receiver's cache. */
static bool record_offer(endpoint *receiver, const char *data, int64_t bytes)
{
    history *latest = history_of(receiver, data), before = *latest;
    receiver->bytes_offered += bytes;
    *latest = (history){hash_of(data, bytes), receiver->bytes_offered};
    return latest->hash == before.hash &&
           latest->bytes_offered - before.bytes_offered <= MAX_CACHED_BYTES;
}

void protocol_note_receive(const endpoint *sender, const weft_cursor *data)
{
    history_of(sender, weft_cursor_address(data))->hash = 0;
}

sm_ticket protocol_describe(endpoint *receiver, const weft_cursor *data)
{
    sm_ticket ticket = {.address = weft_cursor_address(data)};
    if (!weft_node_is_crowded()) {
        ticket.is_cached = record_offer(receiver, ticket.address, weft_cursor_left(data));
        ticket.offered_at = weft_now();
    }
    return ticket;
}

void protocol_note_presence(endpoint *receiver)
{
    if (!weft_is_progress_thread())
        atomic_store_explicit(&receiver->out.shared->sender_polled_at, weft_now(),
                              memory_order_relaxed);
}

/* Reads when the sender last polled. How long that takes shows how distant it is, which the
   topology of a virtual machine does not. The majority of recent reads decides. */
static int64_t look_at_sender(endpoint *sender)
{
    int64_t before = weft_now(), known = sender->polled_at;
    /* The index is 0. It keeps the processor from starting this read before the clock's. */
    sender->polled_at = atomic_load(&(&sender->in.shared->sender_polled_at)[before >> 63]);
    int64_t now = weft_now();
    if (sender->polled_at != known) {
        int64_t votes = sender->distant_votes + (now - before > DISTANT_NS ? 1 : -1);
        sender->distant_votes = (int)weft_max(0, weft_min(votes, MAX_VOTES));
    }
    return now;
}

/* Times are compared as unsigned, since processes in different time namespaces disagree on them. */
protocol protocol_choose(endpoint *sender, sm_ticket *ticket, int64_t bytes)
{
    if (!ticket->offered_at || weft_is_progress_thread())
        return SINGLE_COPY;
    int64_t now = look_at_sender(sender);
    if (ticket->is_cached && sender->distant_votes > MAX_VOTES / 2)
        return SINGLE_COPY;
    /* Between two polls, the sender may be copying a message like this one. */
    uint64_t max_gap = (uint64_t)(PRESENCE_NS + weft_min(bytes, MAX_GAP_BYTES) / BYTES_A_NS);
    if (sender->polled_at >= ticket->offered_at && (uint64_t)(now - sender->polled_at) < max_gap)
        return PACKETS;
    /* In an exchange, the sender is probably as late as we are. */
    if (!ticket->awaited_since)
        ticket->awaited_since = sender->offers ? now : ticket->offered_at;
    return (uint64_t)(now - ticket->awaited_since) < (uint64_t)GRACE_NS ? UNDECIDED : SINGLE_COPY;
}
