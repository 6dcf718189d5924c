/* The process's place in its job: set up once, by the first session, and kept until exit. */
#ifndef WEFT_PROC_RUNTIME_H
#define WEFT_PROC_RUNTIME_H

#include <stdio.h>
#include <weft/boot.h>
#include <weft/comm.h>
#include <weft/peer.h>

/* Fills weft_our_job from an opened boot component, tells the log the rank, and joins the node. */
int weft_runtime_start(const weft_boot_ops *ops, const weft_boot_place *place);

/* Publishes our card, once the pml and the btls have put their addresses on it. */
int weft_card_publish(const char *pml, uint32_t wire_version);

/* Cards reach other jobs by value. The first gives the card of a process of ours, or one adopted
   earlier, and may block as weft_card_fetch does; it lasts until exit. The second takes a copy for
   a process that weft_proc_find has numbered, after which weft_card_fetch succeeds for it. */
int weft_card_export(weft_proc proc, const void **entries, size_t *bytes);
int weft_card_adopt(weft_proc proc, const void *entries, size_t bytes);

/* Packs the ids of a group's ranks from `first` to `end` - 1, and optionally their cards, into
   memory that the caller frees. A rank whose card cannot be fetched is left out, and its error
   returned. */
int weft_cards_pack(const weft_group *group, int first, int end, bool with_cards, void **packed,
                    size_t *bytes);

/* Reads one process from such a list, and adopts its card. Advances `next` after an error too. */
int weft_card_unpack(const char **next, const char *end, bool with_card, weft_proc *proc);

/* Asks the transports to notice if this peer ends, although no message has gone to it. */
void weft_peer_watch(weft_peer *peer);

/* Records the end of each local peer that the previous call found dead, and of each that the
   launcher reports. Progress must come between two calls. */
void weft_peers_look_for_dead(void);

/* Starts a new job, or fails with WEFT_ERR_SPAWN. A program's `arguments` and `folder` may be NULL
   here, and relative paths start from our working folder. The job is told the port and the key of
   the parents' invitation. Other threads run during these four. */
int weft_runtime_spawn(const weft_boot_program *programs, int count, const char *port,
                       uint64_t invitation);

/* The name service, with the errors that <weft/boot.h> gives. */
int weft_runtime_publish(const char *service, const char *port);
int weft_runtime_unpublish(const char *service);
int weft_runtime_look_up(const char *service, char port[WEFT_BOOT_NAME_BYTES]);

/* The port that the spawner of this job gave, or NULL. */
const char *weft_runtime_parent(void);

/* Tells the launcher whether an exit now would be a failure to finalize. */
void weft_runtime_set_active(bool active);

/* Whether the launcher's store closes when MPI is finalized, so that the cards of other
   nodes must be here by then. */
bool weft_runtime_needs_all_cards(void);

/* If each node has this many consecutive ranks, except that the last may have fewer; or else 0. */
int weft_ranks_per_node(void);

/* The launcher's numbers, or -1 where it gives none. */
int weft_runtime_appnum(void);
int weft_runtime_universe_size(void);

/* Gives the id of one of the other jobs that we have met. False past the last. */
bool weft_other_job_at(size_t place, uint64_t *id);

/* Whether our own mpiexec started this process. */
bool weft_mpiexec_is_ours(void);

/* A list of words for mpiexec, each ending in a zero; tools/mpiexec/server/services.c reads them.
 */
typedef struct weft_record {
    FILE *words;
    char *bytes;
    size_t count;
} weft_record;

void weft_record_start(weft_record *record, const char *verb);
void weft_record_add(weft_record *record, const char *format, ...) WEFT_PRINTF(2, 3);

/* Sends and frees a record that gets no answer. It is dropped if the connection is busy. */
void weft_mpiexec_tell(weft_record *record);

/* Makes a record the contents of a file, and frees it. */
bool weft_record_write(weft_record *record, int file);

/* Tells mpiexec whether we are connected to another job, and waits until it knows. */
void weft_mpiexec_set_connected(bool is_connected);

/* In the same way: we have disconnected from the job that we spawned with this key. */
void weft_mpiexec_release(uint64_t invitation);

/* Whether this job, its parents or its children may have processes on other hosts. */
bool weft_runtime_spans_hosts(void);

/* From a signal handler: runs `mpiexec OPTION FACTS`, which inspects this process from outside. */
void weft_run_reporter(const char *option, const char *facts);

/* At exit: closes the connection to the launcher. Does nothing in a forked child. */
void weft_runtime_stop(void);

#endif
