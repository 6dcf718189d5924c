/* Ports: TCP sockets over which the leaders of two jobs introduce their processes. All waiting here
   is in weft_wait, so messages keep moving. */
#ifndef WEFT_MPI_DPM_PORT_H
#define WEFT_MPI_DPM_PORT_H

#include <stddef.h>
#include <stdint.h>

enum { WEFT_PORT_NAME_BYTES = 256 }; /* the least that any ABI allows */

int weft_port_open(char name[WEFT_PORT_NAME_BYTES]);
int weft_port_close(const char *name);

/* Each gives a socket to a process that knows the port's secret, or fails with WEFT_ERR_PORT.
   Negative `seconds` set no limit. */
int weft_port_accept(const char *name, int64_t seconds, int *socket);
int weft_port_connect(const char *name, int64_t seconds, int *socket);

/* Sends and receives at once, on any stream socket. */
int weft_socket_swap(int socket, const void *ours, size_t our_bytes, void *theirs,
                     size_t their_bytes);

#endif
