/* The rounds of a collective transfer, as steps that never wait. */
#ifndef WEFT_MPI_IO_ROUND_H
#define WEFT_MPI_IO_ROUND_H

#include "mpi/io/pieces.h"
#include "mpi/io/transfer.h"
#include "util/text.h"

typedef struct weft_rounds weft_rounds;
typedef void weft_step(weft_rounds *rounds);

/* What the ranks reduce with MPI_MIN before each round. INT64_MAX stands for none. */
typedef struct weft_bounds {
    int64_t first;       /* the offset of the next byte */
    int64_t limit;       /* how far a round may reach */
    int64_t negated_end; /* of all that is left */
    int64_t failed_rank;
} weft_bounds;

/* One for each open file. The buffers are kept from one transfer to the next. */
struct weft_rounds {
    weft_file_transfer *transfer;
    bool blocking;
    weft_step *next;       /* NULL at the end */
    weft_request *awaited; /* must end before `next` runs */
    weft_call call;        /* holds `awaited` where that is a collective's request */

    weft_bounds bounds;
    int64_t start, window_bytes; /* of this round */
    weft_share *given, *taken;   /* by rank */

    /* As the owner of pieces. */
    weft_room combs, messages;
    int64_t bytes;
    int message_count;
    const weft_comb *own_combs; /* these two are for our own window */
    char *own_data;

    /* As an aggregator. */
    weft_room window, covered, peer_combs, peer_data;
    int64_t window_start, first, end;
    int served; /* ranks */
    weft_request comb_message, data_message;

    struct {
        int result;
        char message[WEFT_MESSAGE_BYTES];
    } verdict;
};

/* After an error, too, the caller ends with weft_rounds_clear. */
int weft_rounds_init(weft_rounds *rounds, int ranks);
void weft_rounds_clear(weft_rounds *rounds);

/* The first step. */
void weft_rounds_propose(weft_rounds *rounds);

#endif
