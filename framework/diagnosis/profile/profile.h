/* The parameter profile: where a job's time and data went. */
#ifndef WEFT_DIAGNOSIS_PROFILE_PROFILE_H
#define WEFT_DIAGNOSIS_PROFILE_PROFILE_H

#include "diagnosis/observer.h"

#include <stdio.h>

/* Checks the parameter's value, before the job has spent any time. */
int weft_profile_prepare(const char *setting);
void weft_profile_start(void);
void weft_profile_note_end(void);

/* Collective over the job: rank 0 prints the table, and writes the file. */
void weft_profile_finish(void);

/* The rest is between the profiler's own files. */

typedef enum weft_flow_kind {
    WEFT_FLOW_MESSAGES,
    WEFT_FLOW_COLLECTIVES,
    WEFT_FLOW_WINDOWS,
    WEFT_FLOW_KINDS,
} weft_flow_kind;

/* Class 0 holds the empty messages, and class k those of 2^(k-1) to 2^k - 1 bytes. */
enum { WEFT_SIZE_CLASSES = 64, WEFT_ROW_NAME_BYTES = 144 };

/* An object is a communicator or a window. A call site's name is as in "MPI_Send at solver.c:12".
 */
typedef enum weft_row_kind { WEFT_ROW_FUNCTION, WEFT_ROW_OBJECT, WEFT_ROW_SITE } weft_row_kind;

typedef struct weft_row {
    char name[WEFT_ROW_NAME_BYTES];
    weft_row_kind kind;
    int64_t calls, bytes, nanoseconds;
    int64_t min, max, ranks; /* in a job's row: the time of one rank, and how many have any */
} weft_row;

typedef struct weft_flow {
    int32_t kind, from, to;
    int64_t bytes;
} weft_flow;

typedef struct weft_rank_profile {
    char host[256], program[256], transports[256];
    int64_t nanoseconds, in_mpi;
    int64_t takeovers, in_background; /* of the progress thread */
    int64_t sizes[WEFT_SIZE_CLASSES];
    int64_t row_count, flow_count;
} weft_rank_profile;

/* Ends the recording, and gives this rank's part. The caller frees the arrays. */
void weft_profile_take(weft_rank_profile *ours, weft_row **rows, weft_flow **flows);
int weft_compare_row_names(const void *left, const void *right);

typedef struct weft_job_profile {
    int size;
    weft_rank_profile *ranks;
    weft_row *rows; /* by kind, and then by falling time */
    weft_flow *flows;
    size_t row_count, flow_count;
    int64_t sizes[WEFT_SIZE_CLASSES];
    char transports[512];   /* separated by blanks */
    double seconds;         /* of the slowest rank */
    double share_in_mpi;    /* of all ranks' time */
    int idlest, busiest;    /* the ranks with the least and the most time outside MPI */
    double mean, imbalance; /* of that time; the busiest rank's excess over the mean */
} weft_job_profile;

void weft_profile_write_table(FILE *file, const weft_job_profile *job);
void weft_profile_write_json(FILE *file, const weft_job_profile *job);
void weft_profile_write_html(FILE *file, const weft_job_profile *job);

static inline double weft_seconds(int64_t nanoseconds)
{
    return (double)nanoseconds * 1e-9;
}

static inline double weft_seconds_outside(const weft_rank_profile *rank)
{
    return weft_seconds(rank->nanoseconds - rank->in_mpi);
}

static inline int64_t weft_class_floor(int size_class)
{
    return size_class ? INT64_C(1) << (size_class - 1) : 0;
}

/* As in "1.5 MiB" and "12.0 ms"; these are weft_label's texts. */
const char *weft_bytes_label(int64_t bytes);
const char *weft_time_label(double seconds);

#endif
