/* The parts of the machine to which this process is confined. */
#ifndef WEFT_MPI_INIT_HARDWARE_H
#define WEFT_MPI_INIT_HARDWARE_H

#include "mpi/info/info.h"

/* Types of resource are numbered from the whole node down to one hardware thread. */
enum { WEFT_RESOURCE_NODE = 0, WEFT_RESOURCE_TYPES = 8 };

/* As in "hwloc://Core". */
const char *weft_resource_name(int type);

/* The type of that name, with or without "hwloc://", or -1. */
int weft_resource_find(const char *name);

/* A number for the one resource of this type on our node that we may run on; -1 if there are
   several, or none. */
int weft_resource_instance(int type);

int weft_get_hw_resource_info(weft_info **info);

#endif
