/* The collective part of a transfer: the ranks bring together what is left of their places, and
   agree on the result. A file's collective transfers take place one at a time, in order. */
#ifndef WEFT_MPI_IO_EXCHANGE_H
#define WEFT_MPI_IO_EXCHANGE_H

#include "mpi/io/transfer.h"

int weft_exchange_new(weft_file *file);
void weft_exchange_free(weft_file *file);

/* Waits until no collective transfer is left, so that the file's communicator is free. */
void weft_exchange_drain(weft_file *file);

/* Blocks. The place must ascend. */
void weft_exchange_run(weft_file_transfer *transfer);

/* The same without blocking, once the transfer is no longer with a worker. It ends in
   weft_transfer_finish. */
void weft_exchange_enqueue(weft_file_transfer *transfer);

/* Starts the first queued transfer, if it is ready and has not started. */
void weft_exchange_resume(weft_file *file);

/* Has a thread make progress until the queue is empty. */
void weft_exchange_escort(weft_file *file);

/* Whether that thread has no work left, but has not been collected yet. */
bool weft_escort_is_ending(void);

#endif
