/* The waits that the ranks report, and deadlock detection from them. */
#ifndef WEFT_MPIEXEC_DEADLOCK_H
#define WEFT_MPIEXEC_DEADLOCK_H

#include "../base/record.h"
#include "../job/job.h"

#include <stdint.h>

enum { MAX_THREADS = 8, MAX_AWAITED = 8 };

typedef struct awaited {
    uint64_t job; /* of the rank that has to act, or 0 for any */
    int rank;
    const char *text;
} awaited;

typedef struct waiting_thread {
    const char *function;
    uintptr_t caller;
    int count, more; /* of the items that it waits for: those here, and the others */
    awaited items[MAX_AWAITED];
} waiting_thread;

/* A rank's latest MPI process, as framework/diagnosis/deadlock/deadlock.c describes it. */
typedef struct rank_state {
    uint64_t job;
    int rank;
    pid_t pid;
    uintptr_t job_address, call_address; /* of its weft_job and its weft_call_site */

    char *record;         /* its latest, which holds the texts below; or NULL */
    double since, until;  /* nothing happened between these times */
    const char *activity; /* why the wait will probably end though no other rank acts, or NULL */
    const char *doubt;    /* why it cannot be proved that the wait will not end, or NULL */
    int warn_after;       /* seconds */
    const char *remark;   /* or NULL */
    reader other_jobs;    /* the ids of those that it has met */
    int thread_count;
    waiting_thread threads[MAX_THREADS];

    /* As of its latest record. */
    uint64_t packets_received;
    int receiver_count;
    reader packets_sent;  /* each receiver's job and rank, and the count */
    uint64_t packets_due; /* what the other ranks say that they have sent to it */
} rank_state;

void deadlock_take_identity(rank *client, reader *from);

/* Takes over `record`, which `from` reads. It holds the counts of packets, and if the rank is idle,
   also its waits. */
void deadlock_take_state(rank *client, reader *from, char *record, bool is_idle);

/* Whether the rank was idle when it last should have said so. */
bool rank_is_idle(const rank *asked);

/* Whether the waits are worth a report when the job is ended from outside. */
bool some_rank_has_waited_long(void);

/* The rank that MPI knows by that job id and number, or NULL. */
rank *rank_known_as(uint64_t job, int number);

#endif
