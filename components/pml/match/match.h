/* What the files of pml/match share: peers, operations and send descriptors. */
#ifndef MATCH_MATCH_H
#define MATCH_MATCH_H

#include <weft/peer.h>
#include <weft/pml.h>
#include <weft/table.h>
#include <weft/util.h>

#include "wire.h"

#pragma GCC visibility push(hidden)

typedef struct peer peer;
typedef struct descriptor descriptor;

typedef struct descriptor_ops {
    /* Sends what is left, or as much as fits and gives WEFT_AGAIN. NULL sends the header alone. */
    int (*transmit)(peer *to, descriptor *self);
    /* All of it has been sent, or `result` is an error with its message. */
    void (*sent)(peer *to, descriptor *self, int result);
} descriptor_ops;

/* A send descriptor: packets that are to go to a peer. It is embedded in whatever needs them sent,
   so sending allocates nothing. */
struct descriptor {
    weft_btl_header header;
    const descriptor_ops *ops;
    TAILQ_ENTRY(descriptor) link; /* link.tqe_prev is NULL unless it is in a queue */
};

typedef TAILQ_HEAD(descriptor_queue, descriptor) descriptor_queue;

/* What has gone through one btl, for MPI_T. */
typedef struct traffic {
    int64_t messages, bytes;
} traffic;

/* Our part of an entry in the peer table. */
struct peer {
    weft_peer base;

    /* Sending. */
    bool is_ready; /* it is connected and alive, and no send waits ahead of a new one */
    bool is_pending, awaits_grant, is_granting;
    int short_limit, whole_limit; /* for a send without a request; -1 unless it is ready */
    int64_t credit;               /* bytes that we may still send as EAGER */
    /* The btl's operation, or a substitute while the peer is not connected or not alive. */
    int (*send)(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload);
    traffic *traffic;
    descriptor_queue pending; /* packets that wait for space in the btl, except DATA */
    descriptor_queue data;    /* DATA, which gives way to all other packets */
    descriptor_queue blocked; /* sends that wait for the connection, or for credit */
    LIST_ENTRY(peer) pending_link;
    size_t mark;             /* of its btl */
    weft_btl_ticket *ticket; /* of the RTS that is being sent, behind the mark */
    int ticket_bytes;

    /* Receiving. */
    int64_t granted;            /* the credit that it has, counting grants that are in flight */
    int64_t low_water;          /* below this it gets more */
    int64_t missing;            /* bytes of its latest EAGER that are still to come, as MORE */
    struct operation *filling;  /* where they go, if that EAGER has matched */
    struct message *collecting; /* where they go otherwise; with neither, they are dropped */
    struct flow *flow;
};

_Static_assert(sizeof(peer) <= sizeof(weft_peer) + WEFT_PEER_PML_BYTES, "it fits in an entry");

typedef enum stage {
    POSTED,       /* a receive that waits for a message */
    BLOCKED,      /* a send in its peer's `blocked` queue */
    UNSENT,       /* a send in its peer's `pending` queue, of which nothing has left */
    MOVING,       /* it is too late to cancel */
    AWAITS_MATCH, /* a send that waits for FIN or CTS */
    AWAITS_DATA,  /* a receive that has sent CTS */
} stage;

/* A send or a receive, in its request's scratch space. */
typedef struct __attribute__((may_alias)) operation {
    union {
        struct {
            weft_table_entry entry;
            uint64_t order; /* among all posted receives */
        };
        descriptor descriptor;
    };
    weft_btl_bulk bulk; /* bulk.data is the cursor, however the data moves */
    peer *peer;
    uint32_t id, remote_id;
    uint8_t stage;
    bool offered, cancelling;
} operation;

_Static_assert(sizeof(operation) <= sizeof((weft_request *)0)->scratch, "it must fit in a request");

static inline operation *operation_in(weft_request *request)
{
    return (operation *)request->scratch;
}

static inline operation *operation_of(descriptor *item)
{
    return WEFT_CONTAINER(item, operation, descriptor);
}

static inline weft_request *request_of(operation *op)
{
    return WEFT_CONTAINER(op, weft_request, scratch);
}

/* Whether a new send can start, or join the pending queue, as far as the peer is concerned. */
static inline bool accepts_sends(const peer *to)
{
    return TAILQ_EMPTY(&to->blocked) && to->base.btl && to->send == to->base.btl->send;
}

static inline int send_packet(peer *to, const weft_btl_header *header, weft_cursor *payload)
{
    WEFT_TRY(to->send(&to->base.link, header, payload));
    to->base.packets_sent++;
    return WEFT_SUCCESS;
}

/* peer.c */

static inline peer *known_peer(weft_proc proc)
{
    return (peer *)weft_peer_find(proc);
}

void peers_open(void);

/* Succeeds once packets can go there. As weft_peer_connect, it never blocks. */
int peer_connect(peer *other);

/* Gives up a peer that has broken the protocol. It returns WEFT_SUCCESS, to drop the packet. */
int peer_reject(peer *from) __attribute__((cold));

/* credit.c */

int credit_open(int64_t budget);
void credit_add_peer(peer *added);

/* Reads from the peer's card how much credit we start with. */
int credit_connect(peer *to);

/* Asks for enough credit to send that many bytes, unless a request is unanswered. */
int credit_request(peer *to, int64_t bytes);

/* Handles CREDIT_REQUEST and CREDIT. WEFT_AGAIN: memory has run out. */
int credit_receive(peer *from, const weft_btl_header *header);

void credit_top_up(peer *from);

/* An EAGER of that length has arrived. */
static inline void credit_charge(peer *from, int64_t bytes)
{
    from->granted -= bytes;
    if (WEFT_UNLIKELY(from->granted < from->low_water))
        credit_top_up(from);
}

/* ids.c */

int id_assign(operation *op);
void id_release(operation *op);
/* NULL unless the id names an operation with that peer. */
operation *id_find(uint32_t id, const peer *other);
/* Calls `visit` for each operation with that peer that has an id. */
void ids_visit(const peer *other, void (*visit)(operation *op));

/* pending.c */

/* These send at once where the btl has space, and else queue the descriptor. */
void pending_send(peer *to, descriptor *item);
void pending_send_data(peer *to, descriptor *item);

/* These two take `pending` or `blocked`. Removing a descriptor that is not queued does nothing. */
void pending_add(peer *to, descriptor_queue *queue, descriptor *item);
void pending_remove(peer *to, descriptor_queue *queue, descriptor *item);

void pending_update_ready(peer *to);

/* Sends what can go now, and tells whether anything did. */
bool pending_flush(peer *to);
bool pending_is_flushed(void);

/* send.c */

int match_send(const weft_transfer *transfer);
int match_try_send(const weft_transfer *transfer);
void match_start_send(weft_request *request);
void send_cancel(operation *op);
/* Starts the blocked sends that can start, and tells whether there were any. If credit has been
   denied, those that lack it go by rendezvous. */
bool sends_unblock(peer *to, bool is_denied);
/* Handles FIN, CTS and CANCELLED. */
void send_take_reply(peer *from, const weft_btl_header *header);
/* Ends a send whose peer has ended, unless the program may still cancel it. */
void send_abandon(operation *op);

/* receive.c */

int match_receive(const weft_transfer *transfer, weft_status *status);
void match_start_receive(weft_request *request);
void match_start_claimed(weft_request *request, void *claim);
int match_probe(const weft_transfer *pattern, weft_status *status, void **claim);
weft_btl_deliver match_deliver;
void receive_end(operation *op, int result);
/* Sends FIN, and then ends the receive. */
void receive_acknowledge(operation *op);
void receives_fail(peer *ended);

/* rendezvous.c */

/* Gets the data of a message whose RTS has matched. */
void rendezvous_start(operation *op, const void *ticket, size_t ticket_bytes);
void rendezvous_take_data(peer *from, uint32_t id, const void *payload, int64_t bytes);
void rendezvous_end(operation *op, int result);

#pragma GCC visibility pop

#endif
