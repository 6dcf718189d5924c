/* Jobs and their ranks. */
#ifndef WEFT_MPIEXEC_JOB_H
#define WEFT_MPIEXEC_JOB_H

#include "../command/options.h"
#include "../mapping/binding.h"
#include "output.h"

#include <stdint.h>
#include <sys/types.h>

typedef struct rank {
    struct job *job;
    const program *program;
    int number, appnum;
    pid_t pid; /* also its process group; 0 before its start and after its end */
    bool has_ended;
    double ended_at;
    bool is_adopted; /* it started us as its singleton daemon, and ends when its socket does */
    stream out, error;

    /* The PMI-1 connection. A script may run several MPI programs on it, one after the other. */
    watch socket;
    uint64_t socket_inode; /* of the end that the rank inherited */
    int inherited_socket;  /* our end of that, while a program has connected anew; else -1 */
    buffer request;
    size_t record_bytes; /* of the record that follows the latest line, or 0 */
    int mpi_starts;
    bool is_active;   /* between the start of MPI and its end */
    char *held_abort; /* the message of one that waits for its cause to show, or NULL */
    bool in_barrier;
    bool is_disconnected; /* it has disconnected from all other jobs */

    struct rank_state *state;                /* NULL until it has started MPI */
    enum { UNSEEN, ON_PATH, SEARCHED } mark; /* in the search for a cycle of waits */
} rank;

/* One MPI_COMM_WORLD. It lasts until exit. */
typedef struct job {
    int number; /* from 1 */
    char name[32];
    int size, in_barrier;
    bool uses_mpi;
    const char *parent;           /* what its spawner tells it, or NULL */
    const rank *left_without_mpi; /* the first that did */
    const rank *remote_spawner;   /* if its one rank is an mpiexec that runs this rank's children */
    char *spawn_key;              /* by which that rank names the children */
    bool is_released;             /* that rank has disconnected from them */
    int *slots_taken;             /* for each host with free slots; NULL for the first job */
    bool has_failed;              /* while the other jobs go on */
    void *store;
    struct job *next;
    rank ranks[];
} job;

extern job *jobs; /* the oldest first */

#define FOR_EACH_RANK(name)                                                                        \
    for (job *name##_job = jobs; name##_job; name##_job = name##_job->next)                        \
        for (rank *name = name##_job->ranks; name < name##_job->ranks + name##_job->size; name++)

/* Before the first job: takes all the descriptors that we may have. The ranks get the old limit. */
void jobs_prepare(void);

/* Sets the program's path. Returns 0, or an exit status with an error that the caller frees. */
int program_find(program *sought, char **error);

/* Gives an error, which the caller frees, if we lack the descriptors for so many more ranks. */
char *job_check_file_limit(long ranks);

/* Makes the first job of a running process, which is connected to our standard input. */
void job_adopt(pid_t pid);

/* Starts the programs, which have been found, as one job. `bindings` has an entry for each rank,
   or is NULL. A rank that cannot be started ends every job, and the result is NULL. */
job *job_start(const program *programs, const binding *bindings);

/* Gives this process the program's environment and folder. Fails with errno set. */
bool program_enter(const program *entered);

/* Sets the variables in which scripts for MPICH and Open MPI look for their rank. */
void export_rank_variables(int number, int size, int local_rank, int local_size);

/* "rank 3", or "rank 3 of job 2". The text lasts until the next call. */
const char *rank_label(const rank *labelled);

/* Forwards all that the rank has written so far. */
void rank_drain(rank *drained);

#endif
