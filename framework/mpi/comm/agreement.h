/* The step in which the members of a new communicator agree on its context id, and on whether all
   of them could make it. It needs no memory, so a rank that has run out can still take part.

   Each rank has reserved an id. One allreduce finds the highest and the lowest, and any error. If
   the ids differ, all ranks move to the first id that none has used yet, and vote again. That
   settles it unless other constructors are taking ids meanwhile. Then the ranks try twice to move
   to the highest id that one of them holds. If that fails too, each keeps an id of its own, and
   gathers those of its peers. */
#ifndef WEFT_MPI_COMM_AGREEMENT_H
#define WEFT_MPI_COMM_AGREEMENT_H

#include "mpi/comm/channel.h"

enum { WEFT_CONTEXT_VOTES = 4 };

/* A local error and its message, kept while this rank goes on communicating. */
typedef struct weft_outcome {
    int result;
    char message[252];
} weft_outcome;

/* Keeps `result` and this thread's message, unless there is an error already. */
void weft_outcome_note(weft_outcome *outcome, int result);

/* The error that was kept, whose message becomes this thread's. */
int weft_outcome_result(const weft_outcome *outcome);

/* Combined by a maximum of each field. */
typedef struct weft_vote {
    int64_t highest, negated_lowest; /* context ids */
    int64_t unused;                  /* the next id of a rank */
    int64_t failure;                 /* from weft_failure_of; 0 if no rank has failed */
} weft_vote;

/* What other ranks learn of an error: its class, and our rank. 0 for success. */
int64_t weft_failure_of(int result);

/* Our own error if there is one, and else the one that `failure` stands for. */
int weft_failure_result(const weft_outcome *ours, int64_t failure);

typedef struct weft_agreement {
    weft_channel channel;
    const weft_group *group, *remote; /* `remote` is NULL but for an intercommunicator */
    weft_comm *draft;                 /* NULL if it could not be made */
    bool local_stage; /* an intercommunicator's local communicator gets its id first */
    bool by_allreduce;
    int votes;
    int64_t distance;
    weft_vote vote, received;
    uint32_t *contexts; /* for the gather */
    weft_outcome outcome;
    weft_channel_pair pair;
} weft_agreement;

/* `result` is this rank's outcome so far. The groups and the draft must outlive the agreement. */
void weft_agreement_init(weft_agreement *self, weft_channel channel, const weft_group *group,
                         const weft_group *remote, weft_comm *draft, int result);

/* For all ranks of `comm`, in the order of its collectives. */
void weft_agreement_init_on(weft_agreement *self, weft_comm *comm, weft_comm *draft, int result);

/* Each returns true after starting `pair`, and false once the agreement has ended. Call the second
   whenever both requests of `pair` are done. */
bool weft_agreement_start(weft_agreement *self);
bool weft_agreement_continue(weft_agreement *self);

/* Of an agreement that has ended. */
int weft_agreement_result(weft_agreement *self);

/* Runs an initialised agreement to its end. */
int weft_agreement_run(weft_agreement *self);

/* Blocking, on all ranks of `comm`. With no draft, it agrees only on the result. */
int weft_comm_agree(weft_comm *comm, weft_comm *draft, int result);

#endif
