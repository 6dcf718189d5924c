/* This process's own doorbell: a word that says "asleep", and a datagram socket. */
#ifndef WEFT_SHMEM_DOORBELL_H
#define WEFT_SHMEM_DOORBELL_H

#include <weft/node.h>

/* `words` has one for each local process, in shared memory. */
int weft_doorbell_open(weft_doorbell *words, uint64_t token, int local_rank);

/* As weft_source's arm. */
int weft_doorbell_arm(void);
void weft_doorbell_disarm(void);

#endif
