/* Passes the family's file from a parent to the job that it spawns on the same node. */
#ifndef WEFT_SHMEM_INVITATION_H
#define WEFT_SHMEM_INVITATION_H

#include <stdbool.h>
#include <stdint.h>

/* Every parent calls it with the same key before the job starts. It gives a listening socket to one
   parent on each node, and -1 to the others. If it fails, the children only share no memory with
   their parents. */
int weft_invitation_open(uint64_t key);

/* Answers a child, if one is waiting. Returns true once the caller is to close the listener. */
bool weft_invitation_serve(int listener);

/* Gives the file's descriptor to the first process on the node that asks, and -1 to any other. */
int weft_invitation_accept(uint64_t key);

#endif
