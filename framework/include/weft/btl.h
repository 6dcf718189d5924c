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

/* The endpoint for one peer. It is part of the peer table, and stays in place until exit. */
typedef struct weft_btl_link {
    weft_proc peer;
    void *state;          /* set by connect, like the rest */
    int64_t eager_limit;  /* longer messages wait for their receive */
    int short_limit;      /* the most payload for `send_short` */
    int whole_limit;      /* optional: `send` never splits a payload up to this length */
    bool finishes_offers; /* the btl tells the sender, too, when a bulk transfer is done */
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

/* What a btl's one-sided operations can do on the network that it has opened. */
enum {
    WEFT_BTL_RMA = 1,          /* put and get */
    WEFT_BTL_RMA_ATOMICS = 2,  /* atomic */
    WEFT_BTL_RMA_HARDWARE = 4, /* they are not emulated by the target's processor */
};

enum { WEFT_BTL_MAX_RMA = 64 << 20 }; /* bytes in one put or get */

/* One one-sided operation. The layer above owns it, and keeps it and its buffer until `done`. */
typedef struct weft_btl_rma {
    void *remote;   /* from unpack_key */
    int64_t offset; /* in the registered memory; the caller has checked the range */
    void *buffer;   /* need not be registered; an atomic stores the earlier value here */
    size_t bytes;   /* at least 1; 8 in an atomic, whose remote address is a multiple of 8 */
    /* An atomic adds `operand`. Given `compares`, it stores it instead, if it finds `expected`. */
    bool compares;
    uint64_t operand, expected;
    /* The btl calls this once, inside poll or inside the call that starts the operation. The
       message is set if `result` is an error. */
    void (*done)(struct weft_btl_rma *rma, int result);
    uint64_t scratch[16]; /* the btl's */
} weft_btl_rma;

/* A packet has arrived; its memory is the btl's again on return. WEFT_AGAIN means that memory ran
   out: offer the same packet in a later poll. */
typedef int weft_btl_deliver(weft_proc from, const weft_btl_header *header, const void *payload,
                             size_t bytes);

/* The layers above a btl. */
typedef struct weft_btl_user {
    /* Only inside the btl's poll. It may call any operation of the btl but poll. */
    weft_btl_deliver *deliver;
    /* The peer is dead or cannot be reached, and this thread's message says why. The btl must also
       end that peer's fetches with an error. */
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
       of either argument. WEFT_AGAIN: the btl is full, and arm must then wake us when it is not. */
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

    /* Optional. As `send`, for a contiguous payload of at most link->short_limit bytes. All its
       arguments fit in registers. */
    int (*send_short)(weft_btl_link *link, uint64_t word0, uint64_t word1, uint64_t word2,
                      const void *payload, size_t bytes);

    /* Optional, as in weft_source. The core counts packets and fetches itself, so this is only for
       other work. */
    bool (*settled)(void);

    /* One-sided operations are optional. A btl that has them has all but `atomic` and `flush`. They
       are not ordered with each other or with packets, and may need the target to poll. */

    /* Gives WEFT_BTL_RMA and its companions, or 0 if the rest must not be called. */
    unsigned (*rma_features)(void);
    /* Lets peers read and write memory that is not empty, and writes the key; or declines. The key
       is valid until deregister_memory, and the layer above carries it to the peers. */
    int (*register_memory)(void *memory, size_t bytes, void **region, weft_btl_ticket *key);
    void (*deregister_memory)(void *region);
    /* Prepares to use the key of a peer whose card has been fetched; or declines. The peer may be
       this process, or one that another btl connects. */
    int (*unpack_key)(weft_proc peer, const weft_btl_ticket *key, void **remote);
    void (*release_key)(void *remote);
    /* These four start an operation, or queue it. On any result but success, `done` is not called.
     * A put or get declines a buffer that it cannot register. */
    int (*put)(weft_btl_rma *rma);
    int (*get)(weft_btl_rma *rma);
    /* It is atomic with every process's `atomic` on that word, but not with a processor's. */
    int (*atomic)(weft_btl_rma *rma);
    /* Ends when the earlier puts to rma->remote have taken effect. If it is NULL, a put has taken
       effect when it ends. Otherwise only its buffer is free by then. */
    int (*flush)(weft_btl_rma *rma);

    /* It reaches every other rank of this node, with a first packet that needs no answer. */
    bool connects_node_at_once;
} weft_btl_ops;

enum { WEFT_BTL_WHOLE = 512 };

/* For a pml that is built on btls, in its `open`: the core opens every selected btl, and from then
   on polls, flushes and closes them. weft_peer_connect in <weft/peer.h> picks one for a peer. */
int weft_btls_open(weft_btl_deliver *deliver);

/* Finds the best open btl that has one-sided operations, and gives its rma_features; or 0. */
unsigned weft_btl_find_rma(const weft_btl_ops **ops, const char **name);

#endif
