/* The peer table: all that this process knows about another one that it uses. An entry is made on
   first use, never moves, and lasts until exit. The pml and the transports keep their own state
   for a peer in its entry, so that nobody needs a second table. */
#ifndef WEFT_PEER_H
#define WEFT_PEER_H

#include <sys/queue.h>
#include <weft/btl.h>
#include <weft/request.h>
#include <weft/table.h>

typedef enum weft_peer_state {
    WEFT_PEER_ALIVE,
    WEFT_PEER_EXITED, /* it finalized MPI and exited, and all its packets have been delivered */
    WEFT_PEER_LOST,   /* it died, or cannot be reached */
} weft_peer_state;

typedef struct weft_peer {
    weft_btl_link link;      /* link.peer is the process; weft_peer_connect fills the rest */
    const weft_btl_ops *btl; /* NULL until it is connected, like the next */
    const weft_component *btl_component;

    /* The pml counts these. A job is deadlocked only if no packet or fetch is in flight. */
    int64_t packets_sent, packets_received;
    int fetches;

    weft_peer_state state;
    SLIST_ENTRY(weft_peer) in_use;

    /* The rest is the core's. */
    weft_table_entry entry;
    char *failure;
    char *card;
    size_t card_bytes;
    struct weft_card_lookup *lookup;
    weft_task notification;
    bool seems_dead;
    bool is_relative; /* it is of another job of our family, and has this local rank */
    int local_rank;
} weft_peer;

/* So many zeroed bytes follow each weft_peer, for the pml that moves the messages. */
enum { WEFT_PEER_PML_BYTES = 256 };

enum { WEFT_PEER_CACHE_SLOTS = 1024 };

/* The entries are in a hash table, with a direct-mapped cache in front of it. So nothing here grows
   with the size of the job. */
typedef struct weft_peer_table {
    SLIST_HEAD(, weft_peer) in_use;
    int lost_count;
    weft_peer *cache[WEFT_PEER_CACHE_SLOTS];
} weft_peer_table;

extern weft_peer_table weft_peers;

#define WEFT_FOR_EACH_PEER(name)                                                                   \
    for (weft_peer *name = SLIST_FIRST(&weft_peers.in_use); name; name = SLIST_NEXT(name, in_use))

weft_peer *weft_peer_find_uncached(weft_proc proc) __attribute__((pure));

/* NULL if the process has no entry. */
static inline weft_peer *weft_peer_find(weft_proc proc)
{
    weft_peer *peer = weft_peers.cache[(uint32_t)proc % WEFT_PEER_CACHE_SLOTS];
    return WEFT_LIKELY(peer && peer->link.peer == proc) ? peer : weft_peer_find_uncached(proc);
}

/* Finds the entry, or makes it. NULL, with the message set, where memory has run out. */
weft_peer *weft_peer_get(weft_proc proc);

/* Reserves zeroed memory in every entry, and gives its offset. Only while a component opens. */
size_t weft_peers_reserve(size_t bytes);

static inline void *weft_peer_data(const weft_peer *peer, size_t offset)
{
    return (char *)peer + offset;
}

/* Succeeds once the peer's card is here. Until then it gives WEFT_AGAIN, and the core looks the
   card up during progress. It never blocks. If the lookup fails, the peer is lost. */
int weft_card_request(weft_peer *peer);

/* Requests the card, and then connects the peer through the best btl that reaches it. It never
   blocks either. A peer that no btl reaches is lost. */
int weft_peer_connect(weft_peer *peer);

/* These record the end of a peer; only the first report counts. The first one takes the cause from
   this thread's message. The listeners are told later, outside every poll. */
void weft_peer_lose(weft_proc proc);
void weft_peer_exit(weft_proc proc);

/* Succeeds while the peer is alive. Otherwise gives WEFT_ERR_PROC_ABORTED, with the cause. */
int weft_peer_check(const weft_peer *peer);

/* Fails in the same way once this process of our node has died, and so will never touch shared
   memory again. One that is lost may only be unreachable. It fails only if lost_count is not 0. */
int weft_local_peer_check(weft_proc proc);

/* Fails in the same way if the message for this receive may have to come from a lost peer. */
int weft_peers_check_source(const weft_transfer *pattern);

/* A layer that wants to know what happens to peers. Each function may be NULL. */
typedef struct weft_peer_listener {
    void (*added)(weft_peer *peer, void *context);
    void (*ended)(weft_peer *peer, void *context); /* it has exited, or is lost */
    /* The core waits for the peer, and needs to hear of its end although nothing has gone to it. */
    void (*watch)(weft_peer *peer, void *context);
    /* A process of another job turns out to be in our family, before any packet comes from it.
       An error makes the call fail that was to connect the two. */
    int (*relative_met)(weft_peer *peer, int local_rank, void *context);
    void *context;
    SLIST_ENTRY(weft_peer_listener) next; /* the core's */
} weft_peer_listener;

/* The listener stays the caller's, and lasts until exit. Only while a component opens. */
void weft_peers_listen(weft_peer_listener *listener);

#endif
