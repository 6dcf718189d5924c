/* The collective part of an access: two-phase I/O for what is left of the ranks' regions, and the
   agreement on the result. A file's collective accesses run one at a time, in order. */
#ifndef WEFT_MPI_IO_TWOPHASE_QUEUE_H
#define WEFT_MPI_IO_TWOPHASE_QUEUE_H

#include "mpi/io/io.h"

int weft_twophase_new(weft_file *file);
void weft_twophase_free(weft_file *file);

/* Waits until no collective access is left, so that the file's communicator is free. */
void weft_twophase_drain(weft_file *file);

/* Blocks. The region must ascend. */
void weft_twophase_run(weft_io *io);

/* The nonblocking form. It starts once no worker thread has the access, and ends in
   weft_io_finish. */
void weft_twophase_enqueue(weft_io *io);

/* Starts the first queued access, if it is ready and has not started. */
void weft_twophase_resume(weft_file *file);

#endif
