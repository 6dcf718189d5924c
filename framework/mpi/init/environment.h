/* What a program may ask about the library, the machine and the time. */
#ifndef WEFT_MPI_INIT_ENVIRONMENT_H
#define WEFT_MPI_INIT_ENVIRONMENT_H

#include "mpi/info/info.h"

/* The address of a predefined communicator attribute's value; NULL if it is not set. */
int *weft_environment_attribute(int keyval);

int weft_get_version(int *version, int *subversion);
int weft_get_library_version(weft_text version, int *length);
int weft_get_processor_name(weft_text name, int *length);
int weft_get_hw_resource_info(weft_info **info);
double weft_wtime(void);
double weft_wtick(void);

#endif
