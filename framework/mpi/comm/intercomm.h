/* Joins two groups, whose leaders can talk, in an intercommunicator. */
#ifndef WEFT_MPI_COMM_INTERCOMM_H
#define WEFT_MPI_COMM_INTERCOMM_H

#include "mpi/info/info.h"

#include <weft/comm.h>

/* How a leader reaches the other. */
typedef struct weft_leader_link {
    /* Each side knows how much the other sends. */
    int (*sendrecv)(struct weft_leader_link *link, const void *ours, size_t our_bytes, void *theirs,
                    size_t their_bytes);
} weft_leader_link;

/* Collective over `local`. Only the leader's `link` and `result` count: if it failed to get a link,
   that error, with this thread's message, becomes everyone's. The new communicator has the session
   and the error handler of `local`, and the hints in `info`, which may be NULL. */
int weft_intercomm_connect(weft_comm *local, int leader, int result, weft_leader_link *link,
                           const weft_info *info, weft_comm **made);

/* The same, where the leader has a socket to the other unless `result` is an error. Closes it. */
int weft_intercomm_over_socket(weft_comm *local, int leader, int result, int socket,
                               weft_comm **made);

/* For a leader whose whole group has failed before it could call weft_intercomm_connect: makes the
   remote group's call fail too. Returns `result`. */
int weft_intercomm_refuse(weft_leader_link *link, int result);

#endif
