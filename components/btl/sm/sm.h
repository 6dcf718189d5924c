/* The shared memory of btl/sm: a channel for each ordered pair of processes, which takes room only
   once it is used. A packet is one cache line; a longer payload lies in the channel's data ring. */
#ifndef SM_SM_H
#define SM_SM_H

#include <weft/btl.h>
#include <weft/node.h>

#pragma GCC visibility push(hidden)

enum { LINE = 64, INLINE_BYTES = 32, JOBS = 4 };

typedef struct slot {
    _Alignas(LINE) _Atomic uint32_t number; /* of the packet, from 1; written last */
    uint32_t bytes;
    weft_btl_header header;
    char payload[INLINE_BYTES];
} slot;

/* A single copy, which the receiver has cut into chunks so that the sender can take some. */
typedef struct job {
    _Alignas(WEFT_CACHE_LINE) _Atomic uint64_t untaken; /* first and end chunk, 32 bits each */
    _Atomic uint32_t helped;                            /* chunks that the sender has finished */
    atomic_bool spoiled;                                /* it failed on one of them */
    char *from, *to;
    int64_t bytes, chunk_bytes;
} job;

/* The slots follow, and then the data ring. */
typedef struct channel {
    _Alignas(WEFT_CACHE_LINE) atomic_bool heeded; /* the receiver polls it, or has been told to */
    atomic_bool wants_room;
    _Alignas(WEFT_CACHE_LINE) _Atomic uint32_t packets_read, data_read;
    job jobs[JOBS];
    slot slots[];
} channel;

/* A process's end of a channel. Both counts wrap around. */
typedef struct end {
    channel *shared;
    uint32_t packets, data;
} end;

typedef struct neighbour {
    end out;
    uint32_t packet_limit, data_limit; /* how far `out` may go, as last seen */
    uint32_t heard_before_burst;       /* `in.packets` when we last sent */
    int local_rank;
    const weft_doorbell *doorbell;
    bool wants_room;
    weft_store_trials trials;

    end in;
    weft_proc proc;
    bool polled;
    uint32_t packets_at_sweep;

    int offers; /* of ours, that it may be fetching */
    weft_btl_bulk *fetches[JOBS];
    bool copying;
    struct neighbour *next_copying;
} neighbour;

/* Of every channel. Both are powers of two. */
extern uint32_t slot_count, ring_bytes;

static inline slot *next_slot(const end *side)
{
    return &side->shared->slots[side->packets & (slot_count - 1)];
}

/* The count at which a payload starts: it never wraps around the ring's end. */
static inline uint32_t payload_start(const end *side, uint32_t bytes)
{
    uint32_t before_end = ring_bytes - (side->data & (ring_bytes - 1));
    return bytes <= before_end ? side->data : side->data + before_end;
}

static inline uint32_t whole_lines(uint32_t bytes)
{
    return (bytes + LINE - 1) & ~(uint32_t)(LINE - 1);
}

static inline char *ring_address(const end *side, uint32_t count)
{
    return (char *)&side->shared->slots[slot_count] + (count & (ring_bytes - 1));
}

/* area.c */

/* Where senders name themselves to a process that does not poll their channels. */
typedef struct lobby {
    _Alignas(WEFT_CACHE_LINE) atomic_bool any;
    _Atomic uint64_t callers[];
} lobby;

int area_open(int64_t most_ring_bytes);
lobby *lobby_of(int local_rank);
neighbour *neighbour_at(int local_rank);

/* send.c */

int sm_send(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload);
int sm_send_short(weft_btl_link *link, uint64_t word0, uint64_t word1, uint64_t word2,
                  const void *payload, size_t bytes);

/* poll.c */

int poll_open(const weft_btl_user *user);
bool sm_poll(void);
int sm_arm(void);

/* bulk.c */

int sm_offer(weft_btl_link *link, weft_btl_bulk *bulk, weft_btl_ticket *ticket);
int sm_fetch(weft_btl_link *link, weft_btl_bulk *bulk, const weft_btl_ticket *ticket);
void sm_withdraw(weft_btl_link *link, weft_btl_bulk *bulk);

#pragma GCC visibility pop

#endif
