/* What all the forms of read and write have in common. */
#ifndef WEFT_MPI_IO_ACCESS_H
#define WEFT_MPI_IO_ACCESS_H

#include "mpi/io/file.h"

/* The form of a call: at most one pointer, and any of the last two. */
enum {
    WEFT_IO_READ = 0,
    WEFT_IO_INDIVIDUAL = 1,
    WEFT_IO_SHARED = 2,
    WEFT_IO_ORDERED = 4, /* `offset` has come from the shared pointer */
    WEFT_IO_WRITE = 8,
    WEFT_IO_COLLECTIVE = 16,
};

typedef struct weft_file_call {
    weft_file *file;
    unsigned form;
    int64_t offset;
    const void *buffer;
    int64_t count;
    weft_datatype *type;
    /* One of these two is NULL. */
    weft_status *status;
    weft_request **request;
    int argument_error; /* from the bindings; the other ranks must fail with it too */
} weft_file_call;

/* Whether the mode allows the call. The answer is the same on all ranks. */
int weft_file_check_call(const weft_file_call *call);

/* The bytes that its data takes in the file, which are a whole number of etypes. */
int weft_file_measure_call(const weft_file_call *call, int64_t *bytes);

/* Moves the shared pointer past an access of `bytes`, unless the view refuses that access. Blocks.
 */
int weft_file_advance_shared(weft_file *file, int64_t bytes, bool writing, int64_t *offset);

int weft_file_access(const weft_file_call *call);
int weft_file_access_ordered(const weft_file_call *call);

/* Completes a call that has nothing left to do, with `bytes` in its status. */
int weft_file_access_done(const weft_file_call *call, int64_t bytes);

/* The two halves of a split collective. `access` starts it as a nonblocking call. */
int weft_file_split_begin(weft_file_call *call, int (*access)(const weft_file_call *call));
int weft_file_split_end(weft_file *file, unsigned form, weft_status *status);

#endif
