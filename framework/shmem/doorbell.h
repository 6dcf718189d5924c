/* This process's own doorbell: a word that says "asleep", and a datagram socket. */
#ifndef WEFT_SHMEM_DOORBELL_H
#define WEFT_SHMEM_DOORBELL_H

#include "shmem/node_file.h"

/* `members` is by local rank, and our own entry names our job already. */
int weft_doorbell_open(weft_node_member *members);

/* As weft_source's arm. */
int weft_doorbell_arm(void);
void weft_doorbell_disarm(void);

#endif
