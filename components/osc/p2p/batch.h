/* The origin's side: the batches that are being filled, or that await their answers. */
#ifndef OSC_P2P_BATCH_H
#define OSC_P2P_BATCH_H

#include "target.h"

typedef struct batch batch;

/* Our traffic with one target. */
typedef struct channel {
    struct window *window;
    int rank;
    bool busy;   /* a thread is writing an access, whose pieces must stay together */
    int batches; /* that are open or unanswered */
    batch *open;
    failure failure;                  /* that no flush has reported yet */
    weft_datatype *types[TYPE_SLOTS]; /* that the target knows; we retain them */
    int next_slot;
} channel;

typedef struct window {
    const weft_osc *osc;
    server *server;
    channel **channels; /* by rank; NULL until used */
    int failed_channels;
} window;

/* How much of their work a flush waits for. */
typedef enum thoroughness {
    UNTIL_BULK_IS_DONE,
    UNTIL_BUFFERS_ARE_FREE,
    UNTIL_ANSWERED,
} thoroughness;

extern int64_t most_batches;

/* Sees to it that the open batch has room for a command with so many bytes, which must fit an empty
   batch. It may wait for answers. */
int batch_make_room(channel *to, size_t given, size_t asked);

/* Adds a command, for which there is room. The caller then writes its bytes at the address that
   this returns. The batch leaves in the next round of progress, if not before. */
char *batch_add(channel *to, const command *order);

/* Says where the next `bytes` of the answer go. `request` may be NULL. */
void batch_fetch_into(channel *to, weft_cursor result, int64_t bytes, weft_request *request);

/* Sends the open batch, whose last command is a bulk put or get of `data`. */
void batch_send_with_bulk(channel *to, bool puts, const weft_items *data, weft_request *request);

/* Opens a batch that does not count against the limits, since its answer may take for ever. */
int batch_open_for_lock(channel *to, bool exclusive);

/* Waits for the batches so far to a rank, or to WEFT_OSC_ALL. */
void batches_await(window *win, int rank, thoroughness until);

/* A request ends when its last share is dropped. */
static inline void request_share(weft_request *request)
{
    if (request)
        request->scratch[0]++;
}

static inline void request_drop_share(weft_request *request)
{
    if (request && --request->scratch[0] == 0)
        weft_request_complete(request);
}

#endif
