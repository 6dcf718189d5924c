/* The cycles of a collective access, as steps that never wait. */
#ifndef WEFT_MPI_IO_TWOPHASE_CYCLE_H
#define WEFT_MPI_IO_TWOPHASE_CYCLE_H

#include "mpi/io/io.h"
#include "mpi/io/twophase/runs.h"
#include "util/text.h"

typedef struct weft_cycle weft_cycle;
typedef void weft_cycle_step(weft_cycle *cycle);

/* What the ranks reduce with MPI_MIN before each cycle. INT64_MAX stands for none. */
typedef struct weft_bounds {
    int64_t first;       /* the offset of the next byte */
    int64_t limit;       /* how far a cycle may reach */
    int64_t negated_end; /* of all that is left */
    int64_t failed_rank;
} weft_bounds;

/* One for each open file. The buffers are kept from one access to the next. */
struct weft_cycle {
    weft_io *io;
    bool blocking;
    weft_cycle_step *next; /* NULL at the end */
    weft_request *awaited; /* must end before `next` runs */
    weft_call call;        /* holds `awaited` where that is a collective's request */

    weft_bounds bounds;
    int64_t start, domain_bytes;        /* of this cycle */
    weft_domain_summary *given, *taken; /* by rank */

    /* As the owner of pieces. */
    weft_io_buffer runs, messages;
    int64_t bytes;
    int message_count;
    const weft_strided_run *own_runs; /* these two are for our own file domain */
    char *own_data;

    /* As an aggregator. */
    weft_io_buffer domain, covered, peer_runs, peer_data;
    int64_t domain_start, first, end;
    int served; /* ranks */
    weft_request runs_message, data_message;

    struct {
        int result;
        char message[WEFT_MESSAGE_BYTES];
    } verdict;
};

/* After an error, too, the caller ends with weft_cycle_clear. */
int weft_cycle_init(weft_cycle *cycle, int ranks);
void weft_cycle_clear(weft_cycle *cycle);

/* The first step. */
void weft_cycle_begin(weft_cycle *cycle);

#endif
