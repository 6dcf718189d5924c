/* The shared memory of btl/sm: a channel for each ordered pair of processes, which takes memory
   only once it is used. A short packet is all in its slot, of which it uses one cache line or both.
   A longer payload lies in the channel's data ring, or in a cell.

   A cell belongs to the process that last received it, which has its lines in cache and so writes
   its next payload there without fetching them. A cell goes back only with a payload in it, so a
   sender that has none uses the ring. */
#ifndef SM_SM_H
#define SM_SM_H

#include <sys/queue.h>
#include <weft/btl.h>
#include <weft/node.h>
#include <weft/util.h>

#pragma GCC visibility push(hidden)

enum { LINE = 64, INLINE_BYTES = 96, MAX_SHARED_COPIES = 4, MAX_CELLS = 8 };
enum { MIN_PIECE = 16 << 10, MAX_PIECE = 32 << 10 }; /* of a message that takes several packets */

typedef struct slot {
    _Alignas(2 * LINE) _Atomic uint32_t number; /* of the packet, from 1; written last */
    uint32_t bytes;
    weft_btl_header header;
    union {
        char payload[INLINE_BYTES];
        struct {
            int64_t offset;    /* of a longer payload, from the start of the channel */
            uint32_t data_end; /* the count of the ring's bytes; a cell leaves it as it was */
        };
    };
} slot;

/* A single copy, which the receiver has cut into chunks so that the sender can take some. */
typedef struct shared_copy {
    _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t untaken; /* first and end chunk, 32 bits each */
    _Atomic uint32_t helped;                            /* chunks that the sender has finished */
    atomic_bool has_failed;                             /* it failed on one of them */
    char *from, *to;
    int64_t bytes, chunk_bytes;
} shared_copy;

/* The slots follow, then the data ring, and then the cells that start as the sender's. */
typedef struct channel {
    _Alignas(WEFT_CACHE_LINE)
        atomic_bool is_polled; /* the receiver polls it, or has been told to */
    atomic_bool wants_space;
    _Alignas(WEFT_CACHE_LINE) _Atomic uint32_t packets_read, data_read;
    _Alignas(WEFT_CACHE_LINE) _Atomic int64_t sender_polled_at; /* while it has offers */
    shared_copy copies[MAX_SHARED_COPIES];
    slot slots[];
} channel;

/* A process's end of a channel. */
typedef struct end {
    channel *shared;
    uint32_t packets, data;          /* both counts wrap around */
    uint32_t slot_count, ring_bytes; /* both are powers of two */
} end;

typedef struct endpoint {
    end out;
    uint32_t packet_limit, data_limit; /* how far `out` may go, as last seen */
    uint32_t received_before_burst;    /* `in.packets` when we last sent */
    uint32_t touched;                  /* how many bytes of the ring have been used */
    int local_rank;
    const weft_doorbell *doorbell;
    bool wants_space;
    weft_store_trials ring_trials, cell_trials;

    end in;
    int cell_count;
    uint32_t unused_cell_bytes; /* at the end of `out` */
    char *cells[2 * MAX_CELLS]; /* ours; the last was read most recently */
    weft_proc proc;
    bool polled;
    uint32_t packets_at_sweep;

    int offers;            /* of ours, that it may be fetching */
    int64_t bytes_offered; /* in all our offers so far */
    weft_btl_bulk *fetches[MAX_SHARED_COPIES];
    STAILQ_HEAD(, fetch) undecided; /* fetches whose protocol is not chosen yet */
    int64_t polled_at;              /* its `sender_polled_at`, as last read */
    int distant_votes;
    bool is_copying;
    LIST_ENTRY(endpoint) copying_link;

    struct wake_set *wake_set; /* the peer's, in which we are `our_bit` */
    int our_bit;
} endpoint;

static inline slot *next_slot(const end *side)
{
    return &side->shared->slots[side->packets & (side->slot_count - 1)];
}

static inline const char *second_line(const slot *packet)
{
    return (const char *)packet + LINE;
}

static inline uint32_t whole_lines(uint32_t bytes)
{
    return (bytes + LINE - 1) & ~(uint32_t)(LINE - 1);
}

static inline char *ring_address(const end *side, uint32_t count)
{
    return (char *)&side->shared->slots[side->slot_count] + (count & (side->ring_bytes - 1));
}

/* This is also the size of a cell. */
static inline uint32_t longest_piece(uint32_t ring_bytes)
{
    return (uint32_t)weft_min(MAX_PIECE, ring_bytes / 4);
}

/* area.c */

/* A bit for each sender that has used a channel which its receiver does not poll. */
typedef struct wake_set {
    _Alignas(WEFT_CACHE_LINE) atomic_bool any;
    _Atomic uint64_t senders[];
} wake_set;

/* Of the channels within our job. It is also our address on the card. */
extern uint32_t job_ring_bytes;

size_t wake_set_bytes_for(int senders);
size_t channel_bytes_for(uint32_t ring_bytes);
void endpoint_set_channels(endpoint *other, void *out, void *in, uint32_t ring_bytes);

int area_open(int64_t max_ring_bytes);
wake_set *wake_set_of(int local_rank);
endpoint *endpoint_at(int local_rank);

/* relatives.c */

void relatives_open(void);
int relative_connect(int local_rank, endpoint **connected);

/* send.c */

int sm_send(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload);
int sm_send_short(weft_btl_link *link, uint64_t word0, uint64_t word1, uint64_t word2,
                  const void *payload, size_t bytes);

/* poll.c */

int poll_open(const weft_btl_user *user);
int poll_reserve(int more_endpoints);
void poll_start(endpoint *sender);
void poll_stop(endpoint *sender);
bool sm_poll(void);
int sm_arm(void);

/* protocol.c */

typedef struct sm_ticket {
    char *address;
    int64_t offered_at;    /* 0 where packets cannot be faster */
    int64_t awaited_since; /* the receiver's */
    bool is_cached;        /* the data is likely to be in the receiver's cache */
} sm_ticket;

typedef enum protocol { SINGLE_COPY, PACKETS, UNDECIDED } protocol;

/* At the sender. */
sm_ticket protocol_describe(endpoint *receiver, const weft_cursor *data);
void protocol_note_presence(endpoint *receiver);

/* At the receiver. Data that goes back to its sender has changed, even if its values have not. */
void protocol_note_receive(const endpoint *sender, const weft_cursor *data);

/* UNDECIDED lasts a few microseconds, in which the sender may start to wait. */
protocol protocol_choose(endpoint *sender, sm_ticket *ticket, int64_t bytes);

/* bulk.c */

int sm_offer(weft_btl_link *link, weft_btl_bulk *bulk, weft_btl_ticket *ticket);
int sm_fetch(weft_btl_link *link, weft_btl_bulk *bulk, const weft_btl_ticket *ticket);
void sm_withdraw(weft_btl_link *link, weft_btl_bulk *bulk);

#pragma GCC visibility pop

#endif
