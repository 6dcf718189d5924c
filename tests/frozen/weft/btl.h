/* The btl framework: packets between two processes. A btl is reliable, keeps the order of packets
   to each peer, and never blocks. Matching, rendezvous, retry and flow control are above it. */
#ifndef WEFT_BTL_H
#define WEFT_BTL_H

#include <weft/component.h>
#include <weft/datatype.h>
#include <weft/process.h>
#include <weft/wait.h>

enum { weft_btl_version = 1 };

/* A packet is this header, which a btl carries unread, and a payload that may be empty. */
typedef struct weft_btl_header {
    uint64_t words[3];
} weft_btl_header;

/* The way to one peer. The layer above owns it, and it stays in place until exit. */
typedef struct weft_btl_link {
    weft_proc peer;
    void *state;          /* set by connect, like the rest */
    int64_t eager_limit;  /* longer messages wait for their receive */
    bool finishes_offers; /* the btl tells the sender, too, when a bulk transfer is done */
    bool bulk_may_lose;   /* packets can be faster, so the layer above measures both ways */
} weft_btl_link;

/* One side of a bulk transfer. The layer above owns it. */
typedef struct weft_btl_bulk {
    weft_cursor data;
    /* The btl calls this inside poll or fetch, with the message set if `result` is an error.
       WEFT_DECLINED ends a fetch that has left `data` in place: it then comes as packets. */
    void (*done)(struct weft_btl_bulk *bulk, int result);
    uint64_t scratch[6]; /* the btl's */
} weft_btl_bulk;

/* What a receiver needs to fetch offered data. The layer above carries it there. */
typedef struct weft_btl_ticket {
    size_t bytes;
    uint64_t words[32];
} weft_btl_ticket;

/* The layer above. A btl calls these only inside its poll, and they may call any of its
   operations but poll. */
typedef struct weft_btl_user {
    /* A packet has arrived; its memory is the btl's again on return. WEFT_AGAIN means that memory
       ran out: offer the same packet in a later poll. */
    int (*deliver)(weft_proc from, const weft_btl_header *header, const void *payload,
                   size_t bytes);
    /* The peer is dead or cannot be reached, and the message says why. Before this call, the btl
       ends that peer's fetches with an error. */
    void (*lost)(weft_proc peer);
} weft_btl_user;

/* Only `open` and `close` may block. What the btl allocates is its own, to free in `close`. */
typedef struct weft_btl_ops {
    /* Starts up and puts its address on the card, or declines. Packets may then come from any
       peer, connected to or not. `user` lasts until exit. */
    int (*open)(const weft_btl_user *user);
    /* Optional. At exit, if MPI was ended properly. */
    void (*close)(void);
    /* Fills in the link, or declines if it cannot reach that peer, whose card has been fetched.
       The connection itself may still be under way. */
    int (*connect)(weft_btl_link *link);
    /* Sends one packet, with as much of the payload as the btl likes and at least
       WEFT_BTL_WHOLE bytes, or all if it is shorter; the cursor moves past that. Nothing is kept
       of either argument. WEFT_AGAIN: no room, and arm must then cover room coming free. */
    int (*send)(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload);
    /* As in weft_source. A btl that adds a source of its own may leave both out. */
    bool (*poll)(void);
    int (*arm)(void);
    /* Optional. False while an accepted packet would be lost if this process ended. */
    bool (*flushed)(void);

    /* Bulk transfer is optional: all three or none. Without it, or where either side declines,
       long messages go as packets. */

    /* At the sender: lets the peer fetch bulk->data, and writes the ticket; or declines.
       `bulk` and its data stay in place until `withdraw` or `done`. */
    int (*offer)(weft_btl_link *link, weft_btl_bulk *bulk, weft_btl_ticket *ticket);
    /* At the receiver: starts to fill bulk->data, which is not empty and no longer than the offer,
       and calls bulk->done; or declines. `bulk` lasts until then, and the ticket for the call. */
    int (*fetch)(weft_btl_link *link, weft_btl_bulk *bulk, const weft_btl_ticket *ticket);
    /* At the sender: ends an offer, fetched or not, unless the btl has called its `done`. */
    void (*withdraw)(weft_btl_link *link, weft_btl_bulk *bulk);

    /* Optional, as in weft_source. */
    bool (*rests)(void);
    /* Optional. True once the peer has exited in good order, and all its packets are delivered.
       A send that is cancelled then needs no answer. */
    bool (*has_left)(const weft_btl_link *link);
    /* Optional, as in weft_source. Without it, `flushed` is also asked long before the end. */
    bool (*settled)(void);
} weft_btl_ops;

enum { WEFT_BTL_WHOLE = 512 };

/* For a pml that is built on btls. */

/* Opens every selected btl, and has them polled. */
int weft_btl_open_all(const weft_btl_user *user);
void weft_btl_close_all(void);
bool weft_btl_all_flushed(void);

/* Connects link->peer, whose card has been fetched, through the best btl that reaches it. */
int weft_btl_connect(weft_btl_link *link, const weft_component **chosen, const weft_btl_ops **ops);

#endif
