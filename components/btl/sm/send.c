/* The sending end of a channel. */
#include "sm.h"

enum { PIECES = 4, MAX_CLAIMED = 1 << 10 };
enum { PAGE = 4096, MESSAGES_A_LAP = 8, LAPS_TO_DOUBLE = 1024 };
enum { SHORT_LAP = 2 * PAGE, LONG_LAP = MESSAGES_A_LAP * MAX_PIECE };

static bool fits(const endpoint *to, uint32_t data_end)
{
    return to->out.packets != to->packet_limit && (int32_t)(to->data_limit - data_end) >= 0;
}

/* Looks how far the receiver has come. If that is not enough, it is asked to wake us. */
static __attribute__((noinline)) bool find_space(endpoint *to, uint32_t data_end)
{
    channel *shared = to->out.shared;
    to->packet_limit =
        atomic_load_explicit(&shared->packets_read, memory_order_acquire) + to->out.slot_count;
    to->data_limit =
        atomic_load_explicit(&shared->data_read, memory_order_acquire) + to->out.ring_bytes;
    bool found = fits(to, data_end);
    if (to->wants_space == found) {
        to->wants_space = !found;
        atomic_store_explicit(&shared->wants_space, !found, memory_order_relaxed);
    }
    return found;
}

static __attribute__((noinline)) void ask_to_be_polled(endpoint *to)
{
    wake_set *theirs = to->wake_set;
    int us = to->our_bit;
    atomic_store(&to->out.shared->is_polled, true);
    atomic_fetch_or(&theirs->senders[us / 64], UINT64_C(1) << us % 64);
    atomic_store(&theirs->any, true);
}

/* Stores land in order, so in a burst each would wait for its line to come back from the receiver.
   Outside one, asking early only disturbs the line that the receiver polls. */
static inline void claim_lines_in_burst(endpoint *to, const slot *sent, uint32_t bytes)
{
    if (to->received_before_burst != to->in.packets) {
        to->received_before_burst = to->in.packets;
        return;
    }
    weft_prefetch_for_store(sent + 2); /* past the last slot, this is harmless */
    weft_prefetch_for_store(sent + 4);
    if (bytes <= LINE - offsetof(slot, payload) || bytes > MAX_CLAIMED)
        return;
    if (bytes <= INLINE_BYTES) {
        weft_prefetch_for_store(second_line(sent + 2));
        weft_prefetch_for_store(second_line(sent + 4));
    } else if (!to->cell_count) {
        for (uint32_t ahead = 0; ahead < bytes; ahead += LINE)
            weft_prefetch_for_store(ring_address(&to->out, to->out.data + ahead));
    }
}

/* Like a doorbell, `is_polled` is read with no fence: the receiver polls for a while after it has
   cleared that. */
static inline bool needs_notice(const endpoint *to)
{
    atomic_signal_fence(memory_order_seq_cst);
    return !atomic_load_explicit(&to->out.shared->is_polled, memory_order_relaxed) ||
           atomic_load_explicit(&to->doorbell->asleep, memory_order_relaxed);
}

static __attribute__((noinline)) int notify(endpoint *to)
{
    if (!atomic_load(&to->out.shared->is_polled))
        ask_to_be_polled(to);
    weft_doorbell_ring(to->local_rank);
    return WEFT_SUCCESS;
}

/* The header comes as words, for the reason at weft_status_copy. */
static inline void write_header(slot *next, uint64_t word0, uint64_t word1, uint64_t word2,
                                uint32_t bytes)
{
    next->bytes = bytes;
    next->header = (weft_btl_header){{word0, word1, word2}};
}

static inline int publish(endpoint *to, slot *next, uint32_t bytes)
{
    atomic_store_explicit(&next->number, ++to->out.packets, memory_order_release);
    claim_lines_in_burst(to, next, bytes);
    return WEFT_UNLIKELY(needs_notice(to)) ? notify(to) : WEFT_SUCCESS;
}

static inline int publish_header(endpoint *to, const volatile weft_btl_header *header,
                                 uint32_t bytes)
{
    slot *next = next_slot(&to->out);
    write_header(next, header->words[0], header->words[1], header->words[2], bytes);
    return publish(to, next, bytes);
}

/* A message goes in several pieces, so that the receiver copies one while we copy the next. */
static uint32_t piece_of(const endpoint *to, const weft_cursor *payload)
{
    int64_t piece = weft_max(payload->end / PIECES, MIN_PIECE);
    piece = whole_lines((uint32_t)weft_min(piece, longest_piece(to->out.ring_bytes)));
    return (uint32_t)weft_min(weft_cursor_left(payload), piece);
}

/* Decides where a lap ends, which is when we go back to the start of the ring. The first touch of a
   page costs a fault on both sides, and a long lap pushes the program's data out of the cache. But
   in a very short one, the receiver still holds a line when it is written again. So a lap is a few
   messages long, and grows slowly. If the receiver falls behind, short messages get the whole ring,
   and long ones wait. */
static __attribute__((noinline)) bool should_rewind(endpoint *to, uint32_t offset, uint32_t bytes,
                                                    int64_t message_bytes)
{
    if (offset + bytes > to->out.ring_bytes || (offset >= LONG_LAP && message_bytes > MAX_PIECE))
        return true;
    uint32_t unread = to->out.data - atomic_load(&to->out.shared->data_read);
    int64_t lap = weft_max(SHORT_LAP, weft_min(message_bytes, MAX_PIECE) * MESSAGES_A_LAP);
    bool rewinds = offset >= lap && unread + bytes <= offset / 2;
    uint32_t growth = to->touched < LONG_LAP ? to->touched / LAPS_TO_DOUBLE : 0;
    to->touched = (uint32_t)weft_min(rewinds ? to->touched + growth : offset + bytes + PAGE,
                                     to->out.ring_bytes);
    return rewinds;
}

/* The count at which a payload starts. It never wraps around the ring's end. */
static uint32_t payload_start(endpoint *to, uint32_t bytes, int64_t message_bytes)
{
    uint32_t offset = to->out.data & (to->out.ring_bytes - 1);
    if (WEFT_UNLIKELY(offset + bytes > to->touched) &&
        should_rewind(to, offset, bytes, message_bytes))
        return to->out.data - offset + to->out.ring_bytes;
    return to->out.data;
}

/* Returns where the piece now is, or NULL if there is no space. */
static char *pack_into_cell(endpoint *to, weft_cursor *payload, uint32_t bytes)
{
    if (to->out.packets == to->packet_limit && !find_space(to, to->out.data))
        return NULL;
    char *cell = to->cells[--to->cell_count];
    weft_cursor_pack_shared(payload, cell, bytes, &to->cell_trials);
    return cell;
}

static char *pack_into_ring(endpoint *to, weft_cursor *payload, uint32_t bytes)
{
    uint32_t start = payload_start(to, bytes, payload->end), data_end = start + whole_lines(bytes);
    if (!fits(to, data_end) && !find_space(to, data_end))
        return NULL;
    char *place = ring_address(&to->out, start);
    weft_cursor_pack_shared(payload, place, bytes, &to->ring_trials);
    to->out.data = data_end;
    return place;
}

static __attribute__((noinline)) int send_piece(endpoint *to, const weft_btl_header *header,
                                                weft_cursor *payload)
{
    uint32_t bytes = piece_of(to, payload);
    const char *place =
        to->cell_count ? pack_into_cell(to, payload, bytes) : pack_into_ring(to, payload, bytes);
    if (!place)
        return WEFT_AGAIN;
    slot *next = next_slot(&to->out);
    next->offset = place - (char *)to->out.shared;
    next->data_end = to->out.data;
    return publish_header(to, header, bytes);
}

int sm_send(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload)
{
    endpoint *to = link->state;
    int64_t bytes = weft_cursor_left(payload);
    if (bytes > INLINE_BYTES)
        return send_piece(to, header, payload);
    if (WEFT_UNLIKELY(to->out.packets == to->packet_limit) && !find_space(to, to->out.data))
        return WEFT_AGAIN;
    weft_cursor_pack(payload, next_slot(&to->out)->payload, bytes);
    return publish_header(to, header, (uint32_t)bytes);
}

static __attribute__((noinline)) int send_when_full(weft_btl_link *link, uint64_t word0,
                                                    uint64_t word1, uint64_t word2,
                                                    const void *payload, size_t bytes)
{
    weft_cursor data = weft_cursor_of_bytes(payload, (int64_t)bytes);
    return sm_send(link, &(weft_btl_header){{word0, word1, word2}}, &data);
}

int sm_send_short(weft_btl_link *link, uint64_t word0, uint64_t word1, uint64_t word2,
                  const void *payload, size_t bytes)
{
    endpoint *to = link->state;
    if (bytes > INLINE_BYTES)
        __builtin_unreachable();
    if (WEFT_UNLIKELY(to->out.packets == to->packet_limit))
        return send_when_full(link, word0, word1, word2, payload, bytes);
    slot *next = next_slot(&to->out);
    write_header(next, word0, word1, word2, (uint32_t)bytes);
    weft_copy(next->payload, payload, (int64_t)bytes);
    return publish(to, next, (uint32_t)bytes);
}
