/* The cycles of a collective access, as steps that never wait. */
#ifndef WEFT_MPI_IO_TWOPHASE_CYCLE_H
#define WEFT_MPI_IO_TWOPHASE_CYCLE_H

#include <weft/pml.h>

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

/* The messages between a rank and an aggregator in whose domain it has pieces, in their order. */
enum { WEFT_CYCLE_SUMMARY, WEFT_CYCLE_RUNS, WEFT_CYCLE_DATA, WEFT_CYCLE_MESSAGES };

/* A rank that has pieces in our domain. */
typedef struct weft_contributor {
    int rank;
    weft_domain_summary summary;
} weft_contributor;

typedef struct weft_aggregator {
    int64_t start;      /* of our domain */
    int64_t first, end; /* of the pieces in it, counted from `start` */
    int expected;       /* summaries that have not arrived */
    int count, served;  /* of `contributors` */
    weft_contributor current;
    weft_request message;
    weft_io_buffer contributors, domain, covered, peer_runs, peer_data, writes;
    /* Our own pieces need no messages. */
    weft_domain_summary own_summary;
    const weft_strided_run *own_runs;
    char *own_data;
} weft_aggregator;

/* One for each open file. It starts zeroed, and keeps its buffers from one access to the next. */
struct weft_cycle {
    weft_io *io;
    bool blocking;
    weft_cycle_step *next; /* NULL at the end */
    weft_request *awaited; /* must end before `next` runs */
    weft_call call;        /* holds `awaited` where that is a collective's request */

    weft_bounds bounds;
    /* Domain k starts at origin + k * domain_bytes, and belongs to aggregator k modulo their
     * number. A cycle has one for each aggregator, from `first_domain` on. An access starts with
     * `domain_bytes` 0. */
    int64_t origin, domain_bytes, first_domain;
    weft_io_buffer senders; /* for each aggregator, how many other ranks have pieces for it */

    /* Our own pieces. */
    weft_io_buffer targets, runs;
    int target_count, unfinished_messages;
    char *data;
    int64_t bytes;

    weft_aggregator aggregator;

    struct {
        int result;
        char message[WEFT_MESSAGE_BYTES];
    } failure;
};

void weft_cycle_clear(weft_cycle *cycle);

/* The first step. */
weft_cycle_step weft_cycle_begin;

/* An aggregator's first step, once `start` and `expected` are set; and the step after its last. */
weft_cycle_step weft_aggregator_begin, weft_cycle_end;

/* Starts a message on the file's communicator. */
void weft_cycle_post(const weft_cycle *cycle, weft_request *message, bool sending, int peer,
                     int tag, const void *data, int64_t bytes);

/* Runs work that copies much or blocks, without the lock. After a failure it does nothing. */
void weft_cycle_run_unlocked(weft_cycle *cycle, int (*work)(weft_cycle *cycle));

static inline bool weft_cycle_is_ok(const weft_cycle *cycle)
{
    return cycle->io->result == WEFT_SUCCESS;
}

#endif
