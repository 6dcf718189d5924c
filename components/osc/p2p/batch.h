/* The origin's side: the batches that are being filled, or that await their replies. */
#ifndef OSC_P2P_BATCH_H
#define OSC_P2P_BATCH_H

#include "target.h"

typedef struct batch batch;

/* Our traffic with one target. */
typedef struct channel {
    struct window *window;
    weft_table_entry by_rank;
    SLIST_ENTRY(channel) next;
    int rank;
    bool busy;   /* a thread is writing an access, whose pieces must stay together */
    int batches; /* that are open or in flight */
    batch *open;
    failure failure;                  /* that no flush has reported yet */
    weft_datatype *types[TYPE_SLOTS]; /* that the target knows; we retain them */
    int next_slot;
} channel;

typedef struct window {
    const weft_osc *osc;
    server *server;
    SLIST_HEAD(, channel) channels; /* to the targets that we have used */
    weft_table channel_table;
    int highest_lazy_lock; /* the highest rank that this epoch has locked lazily, or -1 */
    int failed_channels;
} window;

/* What a flush waits for. */
typedef enum flush_level {
    UNTIL_BULK_IS_DONE,
    UNTIL_BUFFERS_ARE_FREE,
    UNTIL_REPLIED,
} flush_level;

extern int64_t max_batches;

/* Makes sure that a command with so many bytes fits the open batch; it must fit an empty one. This
   may wait for replies. */
int batch_reserve(channel *to, size_t data_bytes, size_t fetch_bytes);

/* Adds a command, after batch_reserve. The caller then writes its bytes at the address that
   this returns. The batch leaves in the next round of progress, if not before. */
char *batch_add(channel *to, const command *cmd);

/* Says where the next `bytes` of the reply go. `request` may be NULL. */
void batch_fetch_into(channel *to, weft_cursor result, int64_t bytes, weft_request *request);

/* Sends the open batch, if there is one. */
void batch_send(channel *to);

/* Sends the open batch, whose last command is a bulk put or get of `data`. */
void batch_send_with_bulk(channel *to, bool puts, const weft_items *data, weft_request *request);

/* Opens a batch that does not count against the limits, since its reply may take arbitrarily long.
 */
int batch_open_for_lock(channel *to, bool exclusive);

/* Waits for the batches so far to a rank, or to WEFT_OSC_ALL. */
void batches_await(window *win, int rank, flush_level until);

#endif
