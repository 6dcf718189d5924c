/* The state of one read or write, and independent I/O. */
#ifndef WEFT_MPI_IO_IO_H
#define WEFT_MPI_IO_IO_H

#include "mpi/io/file.h"
#include "mpi/io/view/packer.h"
#include "mpi/io/worker.h"

typedef struct weft_io {
    weft_file *file;
    bool writing;
    weft_cursor region; /* the bytes of the file that are still to be accessed */
    weft_packer packer;
    int result;
    char *failure; /* the message that goes with it */

    /* The rest is for a nonblocking access. */
    weft_request *request;
    weft_work work;
    bool collective, with_worker;
    STAILQ_ENTRY(weft_io) link; /* in the file's queue of collective accesses */
} weft_io;

/* Records the first error, with this thread's message. Tells whether `result` was success. */
bool weft_io_record(weft_io *io, int result);

/* Ends a nonblocking access: completes its request, and frees it. */
void weft_io_finish(weft_io *io);

/* Does all that is left of the access. It blocks, and is called without the library's lock. */
void weft_io_run_independent(weft_io *io);

#endif
