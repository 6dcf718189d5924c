/* What the files of pml/match share: peers, operations, and the packets that wait for room. */
#ifndef MATCH_MATCH_H
#define MATCH_MATCH_H

#include <weft/pml.h>
#include <weft/table.h>

#include "wire.h"

#pragma GCC visibility push(hidden)

typedef struct peer peer;
typedef struct parcel parcel;

typedef struct parcel_ops {
    /* Sends what is left, or as much as fits and gives WEFT_AGAIN. NULL sends the header alone. */
    int (*transmit)(peer *to, parcel *self);
    /* It has left the outbox: whole, or with an error and its message. */
    void (*gone)(peer *to, parcel *self, int result);
} parcel_ops;

/* Something to send. It is part of whatever needs it sent, so sending allocates nothing. */
struct parcel {
    weft_btl_header header;
    const parcel_ops *ops;
    parcel *next;
};

typedef struct parcel_queue {
    parcel *first, *last;
} parcel_queue;

/* What has gone to the peers of one btl, and come from them. */
typedef struct traffic {
    int64_t messages, bytes;
} traffic;

struct peer {
    int64_t credit; /* bytes that may still go as EAGER; negative while there is no link */
    int (*send)(weft_btl_link *link, const weft_btl_header *header, weft_cursor *payload);
    traffic *sent;
    parcel_queue ordered; /* all but DATA, which waits in `streams` and gives way */
    weft_btl_link link;
    const weft_btl_ops *btl;
    size_t mark; /* of that btl */

    int64_t owed;               /* credit that it has used, and that we have yet to return */
    int64_t missing;            /* bytes of its latest EAGER that are still to come, as MORE */
    struct operation *filling;  /* where they go, if that has matched */
    struct message *collecting; /* or else; with neither, they are dropped */

    parcel_queue streams;
    parcel repayment;
    bool repaying, stalled;
    unsigned pieces_sent; /* of data; it wraps around */
    peer *next_stalled;
    struct race *race;
    int offers;    /* of ours, that it has not answered */
    char *failure; /* why it is lost, or NULL */
};

typedef enum stage {
    POSTED,   /* a receive, among those that wait for a message */
    UNSENT,   /* a send of which nothing has left */
    MOVING,   /* it is too late to cancel */
    AWAITING, /* a send that waits for its receive to match */
    CLEARED,  /* a receive that waits for DATA */
} stage;

/* A send or a receive, in its request's scratch space. */
typedef struct __attribute__((may_alias)) operation {
    union {
        struct {
            weft_table_entry entry;
            uint64_t order; /* among all posted receives */
        };
        parcel parcel;
    };
    weft_btl_bulk bulk; /* bulk.data is the cursor, however the data moves */
    peer *peer;
    uint32_t id, remote_id;
    uint8_t stage;
    bool offered, cancelling, raced;
} operation;

_Static_assert(sizeof(operation) <= sizeof((weft_request *)0)->scratch, "it must fit in a request");

static inline operation *operation_in(weft_request *request)
{
    return (operation *)request->scratch;
}

static inline weft_request *request_of(operation *op)
{
    return WEFT_CONTAINER(op, weft_request, scratch);
}

/* peer.c */

extern peer **peers;
extern size_t peer_room;
extern bool any_peer_is_lost;
extern int64_t allowance; /* each peer's share of our budget for unexpected payload */

static inline peer *known_peer(weft_proc proc)
{
    return WEFT_LIKELY((size_t)proc < peer_room) ? peers[proc] : NULL;
}

int peers_open(int64_t budget);
/* NULL where memory has run out. */
peer *peer_meet(weft_proc proc);
/* Succeeds if packets can be sent there. Other threads may run meanwhile. */
int peer_connect(peer *other);
void peer_lose(weft_proc proc);

/* ids.c */

int id_assign(operation *op);
void id_release(operation *op);
/* NULL unless the id names an operation with that peer. */
operation *id_find(uint32_t id, const peer *other);
/* Runs `fail` on each operation with that peer that has an id. */
void ids_fail(const peer *other, void (*fail)(operation *op));

/* outbox.c: the peer has been connected. */

void outbox_send(peer *to, parcel *item);
void outbox_stream(peer *to, parcel *item);
/* Takes a parcel back, and tells whether it was still there. */
bool outbox_recall(peer *to, parcel *item);
void outbox_fail(peer *to);
void outbox_repay(peer *to);
bool outbox_is_flushed(void);

/* send.c */

int match_send(const weft_transfer *transfer);
int match_try_send(const weft_transfer *transfer);
void match_start_send(weft_request *request);
void send_cancel(operation *op);
/* Handles MATCHED, CLEAR and CANCELLED. */
void send_hear(peer *from, const weft_btl_header *header);
void send_end(operation *op, int result);
/* Ends the sends to that peer that wait to be cancelled. */
void sends_cancel_alone(peer *gone);

/* departure.c */

/* These count the sends that wait to be cancelled. Meanwhile their peers' exits are watched for. */
void departure_watch(void);
void departure_unwatch(void);

/* receive.c */

int match_receive(const weft_transfer *transfer, weft_status *status);
void match_start_receive(weft_request *request);
void match_start_claimed(weft_request *request, void *claim);
int match_probe(const weft_transfer *pattern, weft_status *status, void **claim);
int match_deliver(weft_proc proc, const weft_btl_header *header, const void *payload, size_t bytes);
void receive_end(operation *op, int result);
/* Tells the sender that its send is over, and then ends the receive. */
void receive_acknowledge(operation *op);
void receives_fail(peer *lost);

/* rendezvous.c */

/* Gets the data of an announced message, whose receive has matched. */
void rendezvous_start(operation *op, const void *ticket, size_t ticket_bytes);
void rendezvous_take_data(peer *from, uint32_t id, const void *payload, int64_t bytes);
void rendezvous_end(operation *op, int result);

/* race.c */

/* Whether a long message should move in bulk. race_end must follow, if op->raced gets set. */
bool race_start(operation *op);
void race_end(operation *op);

#pragma GCC visibility pop

#endif
