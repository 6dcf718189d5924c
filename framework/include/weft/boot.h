/* The boot framework: what a launcher knows of the job, and the store through which its processes
   find each other. One component serves a process, from its first session until exit. The core
   calls one operation at a time, `abort` aside, and any of them may block. Arguments stay the
   caller's, and last for the call. */
#ifndef WEFT_BOOT_H
#define WEFT_BOOT_H

#include <weft/component.h>

enum { weft_boot_version = 1 };

/* A process's place in its job. */
typedef struct weft_boot_place {
    /* Equal in all ranks, and unlike that of any other job on their hosts. It lasts until exit. */
    const char *job_name;
    int rank, size;
    int appnum, universe_size; /* left at -1 where the launcher gives none */
    bool gets_wait;            /* a put becomes visible without a fence */
    const char *parent;        /* in a spawned job, the text given to spawn; it lasts until exit */
    /* Only `close` tells this launcher that MPI is finalized, and nothing works after it. So the
       core gets every rank's card at the end of the last session, and calls `close` there. */
    bool closes_at_finalize;
} weft_boot_place;

/* `nodes` nodes with consecutive numbers, each of which gets the next `ranks_per_node` ranks. */
typedef struct weft_boot_block {
    int first_node, nodes, ranks_per_node;
} weft_boot_block;

/* One program of a job that is to be spawned. */
typedef struct weft_boot_program {
    const char *command;
    char *const *arguments; /* those after the command, ending in NULL */
    int ranks;
    const char *folder; /* to run in */
    const char *search; /* folders to search for the command, or NULL */
    const char *host;   /* or NULL */
} weft_boot_program;

/* The maximum size of a service's name, a port's name or `parent`, with its zero. */
enum { WEFT_BOOT_NAME_BYTES = 1024 };

typedef struct weft_boot_ops {
    /* Declines, at little cost, unless its launcher started this process. */
    int (*open)(weft_boot_place *place);

    /* Gives each rank a number from 0 to size - 1, equal for the ranks of one node. Declines, in
       all ranks, if the launcher does not know: the core then asks each rank through the store.
       A job of one rank calls neither this nor the next three. */
    int (*map_nodes)(int32_t *node_of_rank);

    /* Publishes a copy of a value, once for each key. A key is at most 32 letters. */
    int (*put)(const char *key, const void *value, size_t bytes);

    /* Returns when all ranks have called it; their earlier puts are then visible. */
    int (*fence)(void);

    /* Gives what a rank has put, in memory from malloc that the caller frees. If it is not there
       yet, it should give WEFT_AGAIN and be asked again: no message moves while it waits. */
    int (*get)(int rank, const char *key, void **value, size_t *bytes);

    /* Tells the launcher whether an exit from now on is a failure to finalize. May be NULL. */
    void (*set_active)(bool active);

    /* Asks the launcher to end the job; the core exits afterwards. Called from any thread or signal
       handler, even during another operation. The core gives up on it after 4 s. May be NULL. */
    void (*abort)(int status);

    /* At an orderly exit, or see closes_at_finalize. May be NULL. */
    void (*close)(void);

    /* The rest may be NULL, or decline where the launcher cannot do it. The core then starts
       Weft's mpiexec as a singleton daemon. Where mpiexec is the launcher, it is asked directly. */

    /* Starts the programs as one new job, and does not wait for them to start MPI. */
    int (*spawn)(const weft_boot_program *programs, int count, const char *parent);

    /* The name service. Publishing a name twice, or unpublishing an unknown one, fails with
       WEFT_ERR_SERVICE; looking up an unknown one fails at once with WEFT_ERR_NAME. */
    int (*publish)(const char *service, const char *port);
    int (*unpublish)(const char *service);
    int (*look_up)(const char *service, char port[WEFT_BOOT_NAME_BYTES]);

    /* The node map in a form that does not grow with the job, as in PMI_process_mapping. The blocks
       place the ranks in order, and repeat until all are placed. The caller frees the array. If
       this is NULL, or declines in all ranks, the core calls map_nodes. */
    int (*map_blocks)(weft_boot_block **blocks, int *count);

    /* Gives a rank that the launcher knows to have ended without finalizing MPI; it may give one
       more than once. An idle process calls it every few seconds, until it gives WEFT_AGAIN. It
       must not block. After it has declined or failed, it is not called again. */
    int (*next_dead_rank)(int *rank);
} weft_boot_ops;

/* Gives this rank's connection to Weft's mpiexec, and makes a new one if a wrapper has closed the
   inherited descriptor. Declines if another launcher, or none, started the process. */
int weft_mpiexec_connect(int *socket);

#endif
