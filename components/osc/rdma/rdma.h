/* What the files of osc/rdma share. */
#ifndef OSC_RDMA_H
#define OSC_RDMA_H

#include <weft/osc.h>
#include <weft/peer.h>
#include <weft/table.h>

/* What an origin needs to access a part. It is sent only as far as the key is filled. */
typedef struct part_key {
    char btl[24];
    uint64_t base;
    weft_btl_ticket key; /* empty if the part is not registered */
} part_key;

/* A rank that we have accessed. */
typedef struct target {
    struct window *window;
    int rank;
    weft_peer *peer;
    void *remote; /* its unpacked key; NULL while we have none */
    bool awaits_key, has_unflushed_puts;
    int error; /* that no flush has reported yet */
    char message[256];
    part_key key;
    weft_request key_request, key_reply;
    weft_table_entry by_rank;
    SLIST_ENTRY(target) next;
} target;

typedef enum operation_kind { PUT, GET, ATOMIC, FLUSH, KEY_LOOKUP, KINDS } operation_kind;

typedef struct operation {
    weft_btl_rma rma;
    operation_kind kind;
    target *target;
    weft_request *request; /* or NULL */
    uint64_t serial;
    TAILQ_ENTRY(operation) link;
} operation;

typedef struct window {
    const weft_osc *osc;
    weft_osc *next;          /* the component that serves by messages */
    const weft_btl_ops *btl; /* NULL where everything goes to `next` */
    bool uses_atomics;

    void *region; /* of our part, or NULL */
    part_key key;
    weft_request key_server;
    enum { SERVER_STOPPED, SERVER_LISTENING, SERVER_REPLYING } server_state;
    bool is_closing;

    SLIST_HEAD(, target) targets;
    weft_table target_table;
    int failed_targets;
    TAILQ_HEAD(, operation) pending, spare; /* the oldest pending one comes first */
    int pending_count;
    uint64_t last_serial;
    int64_t started[KINDS];
} window;

/* keys.c */
void key_server_start(window *win);
void key_server_stop(window *win);
target *target_find(const window *win, int rank);

/* Finds a target, or makes it and starts to look its key up. */
int target_get(window *win, int rank, target **found);

void targets_free(window *win);

/* operation.c */

/* Makes a pending operation, which flushes wait for. It may wait for earlier ones. */
int operation_new(target *to, operation_kind kind, weft_request *request, operation **made);
void operation_end(operation *self, int result);

/* Hands a new operation to the btl. On any result but success it has ended, and no flush will
 * report that. */
int operation_start(operation *self);

/* Waits for the operations so far to a rank, or to WEFT_OSC_ALL. */
void operations_await(const window *win, int rank);

/* Gives one error that operations to a rank, or to WEFT_OSC_ALL, have ended in, and forgets all. */
int operations_take_error(window *win, int rank);

/* atomic.c */
int atomic_access(window *win, const weft_access *access);

#endif
