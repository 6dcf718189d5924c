/* Lets a rank connect to us when a wrapper, such as Python's subprocess, has closed its PMI_FD. */
#ifndef WEFT_MPIEXEC_LISTENER_H
#define WEFT_MPIEXEC_LISTENER_H

#include <stdint.h>

void listener_start(void);

/* The random part of the listening socket's name. */
uint64_t listener_key(void);

#endif
