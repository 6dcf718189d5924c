/* Joins two groups, whose leaders can talk, in an intercommunicator. */
#ifndef WEFT_OBJECTS_BRIDGE_H
#define WEFT_OBJECTS_BRIDGE_H

#include <weft/comm.h>

/* How a leader reaches the other. */
typedef struct weft_line {
    /* Sends and receives at once. Each side knows how much the other sends. */
    int (*swap)(struct weft_line *line, const void *ours, size_t our_bytes, void *theirs,
                size_t their_bytes);
} weft_line;

/* Collective over `local`. Only the leader's `line` and `result` count: if it failed to get a line,
   that error, with this thread's message, becomes everyone's. The new communicator has the session
   and the error handler of `local`. */
int weft_bridge(weft_comm *local, int leader, int result, weft_line *line, weft_comm **made);

/* The same, where the leader has a socket to the other unless `result` is an error. Closes it. */
int weft_bridge_by_socket(weft_comm *local, int leader, int result, int socket, weft_comm **made);

#endif
