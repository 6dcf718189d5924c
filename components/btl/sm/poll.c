/* The receiving ends. Only the channels of peers that have talked lately are polled. */
#include <stdlib.h>
#include <weft/util.h>

#include "sm.h"

enum {
    MAX_PACKETS_A_POLL = 64,
    MAX_BYTES_A_POLL =
        8 << 10,       /* more may be copied as unexpected, after the wait could have ended */
    ALWAYS_POLLED = 4, /* so few channels cost less than dropping them */
    POLLS_A_SWEEP = 4096,
    MIN_SWEEP_NS = 2000000, /* after which a sender's store has surely landed */
};

static int (*deliver)(weft_proc from, const weft_btl_header *header, const void *payload,
                      size_t bytes);
static wake_set *our_wake_set;
static endpoint **polled;
static int polled_count;
static bool was_refused;

int poll_reserve(int more_endpoints)
{
    static size_t capacity;
    endpoint **grown = reallocarray(polled, capacity + (size_t)more_endpoints, sizeof(endpoint *));
    if (!grown)
        return weft_out_of_memory();
    polled = grown;
    capacity += (size_t)more_endpoints;
    return WEFT_SUCCESS;
}

int poll_open(const weft_btl_user *user)
{
    static wake_set no_senders;
    deliver = user->deliver;
    our_wake_set = &no_senders;
    if (weft_our_job->local_size == 1)
        return WEFT_SUCCESS;
    our_wake_set = wake_set_of(weft_our_job->local_rank);
    return poll_reserve(weft_our_job->local_size);
}

void poll_start(endpoint *sender)
{
    if (!sender->polled)
        polled[polled_count++] = sender;
    sender->polled = true;
}

void poll_stop(endpoint *sender)
{
    for (int place = 0; place < polled_count; place++)
        if (polled[place] == sender)
            polled[place] = polled[--polled_count];
    sender->polled = false;
}

static __attribute__((noinline)) void add_new_senders(void)
{
    atomic_store(&our_wake_set->any, false);
    for (int word = 0; word * 64 < weft_our_job->local_size; word++)
        for (uint64_t bits = atomic_exchange(&our_wake_set->senders[word], 0); bits;
             bits &= bits - 1)
            poll_start(endpoint_at(word * 64 + __builtin_ctzll(bits)));
}

static inline bool has_packet(const endpoint *from)
{
    return atomic_load_explicit(&next_slot(&from->in)->number, memory_order_acquire) ==
           from->in.packets + 1;
}

/* Keeps the cell that a payload came in. A payload in the ring shows that there are too few, so we
   then take an unused one of our channel. Traffic that goes only one way thus touches no cell. */
static inline void gain_cell(endpoint *from, char *payload, bool is_cell)
{
    if (is_cell) {
        from->cells[from->cell_count++] = payload;
    } else if (from->unused_cell_bytes) {
        from->unused_cell_bytes -= longest_piece(from->out.ring_bytes);
        from->cells[from->cell_count++] =
            ring_address(&from->out, 0) + from->out.ring_bytes + from->unused_cell_bytes;
    }
}

static inline bool take_packet(endpoint *from, uint32_t *long_bytes)
{
    end *in = &from->in;
    slot *next = next_slot(in);
    uint32_t bytes = next->bytes;
    char *payload = next->payload;
    uint32_t data_end = 0;
    if (bytes > INLINE_BYTES) {
        payload = (char *)in->shared + next->offset;
        data_end = next->data_end;
    }
    if (WEFT_UNLIKELY(deliver(from->proc, &next->header, payload, bytes) == WEFT_AGAIN)) {
        was_refused = true;
        return false;
    }
    if (bytes > INLINE_BYTES) {
        bool is_cell = data_end == in->data;
        gain_cell(from, payload, is_cell);
        in->data = data_end;
        atomic_store_explicit(&in->shared->data_read, data_end, memory_order_release);
        *long_bytes += bytes;
    }
    atomic_store_explicit(&in->shared->packets_read, ++in->packets, memory_order_release);
    return true;
}

static inline bool drain(endpoint *from)
{
    int taken = 0;
    if (WEFT_UNLIKELY(from->offers))
        protocol_note_presence(from);
    uint32_t bytes = 0;
    while (take_packet(from, &bytes) && ++taken < MAX_PACKETS_A_POLL && bytes < MAX_BYTES_A_POLL &&
           has_packet(from)) {
    }
    atomic_signal_fence(memory_order_seq_cst);
    if (WEFT_UNLIKELY(atomic_load_explicit(&from->in.shared->wants_space, memory_order_relaxed)))
        weft_doorbell_ring(from->local_rank);
    return taken > 0;
}

/* A channel that is silent for one sweep is marked as not polled, and after another it is dropped.
 */
static bool stays(endpoint *from)
{
    bool silent = from->packets_at_sweep == from->in.packets && !has_packet(from);
    from->packets_at_sweep = from->in.packets;
    return !silent || atomic_exchange(&from->in.shared->is_polled, false);
}

static __attribute__((noinline)) void sweep(void)
{
    static int64_t next_sweep;
    if (weft_now() < next_sweep)
        return;
    int kept = 0;
    for (int place = 0; place < polled_count; place++)
        if ((polled[place]->polled = stays(polled[place])))
            polled[kept++] = polled[place];
    polled_count = kept;
    next_sweep = weft_now() + MIN_SWEEP_NS;
}

bool sm_poll(void)
{
    static unsigned polls;
    if (WEFT_UNLIKELY(atomic_load_explicit(&our_wake_set->any, memory_order_relaxed)))
        add_new_senders();
    bool worked = false;
    for (int place = 0; place < polled_count; place++)
        if (has_packet(polled[place]))
            worked |= drain(polled[place]);
        else /* so that it arrives with the first, and not a transfer later */
            __builtin_prefetch(second_line(next_slot(&polled[place]->in)));
    if (WEFT_UNLIKELY(polled_count > ALWAYS_POLLED) && ++polls % POLLS_A_SWEEP == 0)
        sweep();
    return worked;
}

int sm_arm(void)
{
    bool must_retry = was_refused;
    was_refused = false;
    return must_retry ? WEFT_ARM_POLL_ME : WEFT_ARM_DOORBELL;
}
