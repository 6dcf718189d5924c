/* One read or write of the program's, and the system calls by which a rank does it alone. */
#ifndef WEFT_MPI_IO_TRANSFER_H
#define WEFT_MPI_IO_TRANSFER_H

#include "mpi/io/file.h"
#include "mpi/io/payload.h"
#include "mpi/io/worker.h"

typedef struct weft_file_transfer {
    weft_file *file;
    bool writing;
    weft_cursor place; /* what is left to do */
    weft_payload payload;
    int result;
    char *failure; /* the message that goes with it */

    /* The rest is for a transfer that outlives its call. */
    weft_request *request;
    weft_errand errand;
    bool collective, with_worker;
    struct weft_file_transfer *next; /* among the file's collective ones */
} weft_file_transfer;

/* Records the first error, with this thread's message. Tells whether `result` was success. */
bool weft_transfer_note(weft_file_transfer *transfer, int result);

/* Ends a transfer that outlived its call: completes its request, and frees it. */
void weft_transfer_finish(weft_file_transfer *transfer);

/* These three block, and are called without the library's lock. */

/* Does all that is left of the transfer. */
void weft_transfer_run(weft_file_transfer *transfer);

int weft_write_fully(const weft_file *file, const char *data, int64_t bytes, int64_t offset);

/* `got` falls short only at the end of the file. */
int weft_read_fully(const weft_file *file, char *data, int64_t bytes, int64_t offset, int64_t *got);

#endif
