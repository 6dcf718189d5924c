/* Finds a second MPI library in this process. */
#ifndef WEFT_MPI_INIT_OTHER_MPI_H
#define WEFT_MPI_INIT_OTHER_MPI_H

/* Fails if there is one, with a message that names the library that needs it. */
int weft_require_single_mpi(void);

#endif
