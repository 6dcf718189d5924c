/* What the runtime's own files share. */
#ifndef WEFT_PROC_PRIVATE_H
#define WEFT_PROC_PRIVATE_H

#include "proc/runtime.h"

/* The launcher's store. A get gives WEFT_AGAIN until that rank has published the key. */
int weft_store_publish(const char *key, const void *value, size_t bytes);
int weft_store_try_get(int rank, const char *key, void **value, size_t *bytes);

/* Cards in the node's shared memory. Finding one gives WEFT_AGAIN if it may still come there, and
   WEFT_DECLINED if not. */
void weft_local_card_publish(const void *card, size_t bytes);
int weft_local_card_find(const weft_peer *peer, const void **card, size_t *bytes);

/* Finds out whether a process of another job is in our family, and if so tells the listeners. */
int weft_relative_meet(weft_peer *peer);
int weft_peers_announce_relative(weft_peer *peer);

/* Lets another process have the local rank of a relative that has ended. */
void weft_relative_release(weft_peer *peer);

/* Whether we would notice the peer's end without the help of a transport. */
bool weft_local_peer_is_watched(const weft_peer *peer);

/* Sets `seems_dead` if the peer is of our node and its process has ended. */
void weft_local_peer_probe(weft_peer *peer);

/* The boot component, or NULL before the start. Only `abort` may be called without its lock. */
const weft_boot_ops *weft_launcher(void);

/* While a thread holds this lock, no other calls the boot component. */
const weft_boot_ops *weft_launcher_lock(void);
bool weft_launcher_trylock(void);
void weft_launcher_unlock(void);

/* Marks as lost the ranks that the launcher knows to be dead. It never blocks. */
void weft_launcher_report_dead(void);

/* Fills weft_our_job. */
int weft_procs_start(const weft_boot_place *place);

/* Learns which node each rank is on, and fills the job's fields about nodes. */
int weft_node_map_start(weft_job *job);

void weft_stdio_prepare(void);

/* Has a crash print its stack, for each signal that the program has left at its default. */
void weft_crash_prepare(void);

/* The host on a fetched card, or NULL. */
const char *weft_card_host(weft_proc proc);

/* Has our mpiexec end the job. Works without a boot component, whose choice may be what failed.
   It may block, and is for one thread only. */
bool weft_mpiexec_abort(int status, const char *message);

/* Spawning and the name service, by the mpiexec that started us or else by the singleton daemon. */
extern const weft_boot_ops weft_mpiexec_ops;

/* The singleton daemon is an mpiexec that this process starts, on first use, to serve it. */
int weft_singleton_daemon_connect(int *socket);
bool weft_singleton_daemon_is_running(void);
void weft_singleton_daemon_set_active(bool active);
void weft_singleton_daemon_await(void); /* returns when all that it has spawned is over */

#endif
