/* An open file, and what the parts of the I/O layer share. */
#ifndef WEFT_MPI_IO_FILE_H
#define WEFT_MPI_IO_FILE_H

#include <pthread.h>

#include "fs/file.h"
#include "mpi/comm/metadata.h"
#include "mpi/io/view/view.h"
#include "sharedfp/pointer.h"

/* Equal on all ranks. */
typedef struct weft_file_hints {
    int64_t buffer_bytes;               /* cb_buffer_size */
    int64_t aggregators;                /* cb_nodes */
    int64_t permissions;                /* file_perm */
    int64_t stripe_bytes, stripe_count; /* the file's, or 0 */
    bool has_aggregator_hint;
    bool aggregates; /* collective_buffering */
} weft_file_hints;

typedef struct weft_file {
    weft_object object;
    weft_comm *comm; /* private */
    char *name;      /* as the program gave it */
    weft_fs_file fs;
    int folder; /* on the rank that deletes the file at its close, else -1 */
    int mode;
    bool on_one_node;
    bool caches_differ; /* the ranks see the file through several caches that may be stale */
    bool changed;       /* by this rank, since its last sync */
    bool needs_refresh; /* our cache may lack what another rank has written for us */
    bool atomic;
    /* A process's threads share its byte-range locks, so atomic mode also needs a mutex. */
    pthread_mutex_t atomic_mutex;
    weft_file_hints hints;
    weft_view view;
    int64_t position; /* the individual pointer */
    weft_pointer shared;
    int unfinished; /* accesses of this rank */
    struct weft_twophase *twophase;
    bool has_ordered; /* there has been an ordered access, so rank 0 has `records` */
    struct weft_ordered_record *records;
    weft_request *split; /* the split collective that has begun, or NULL */
    unsigned split_form;
} weft_file;

/* Sets the callback for a step of an access. The progress thread may run it, unless the view's data
 * representation calls the program's functions. */
static inline void weft_file_then(const weft_file *file, weft_request *request,
                                  void (*callback)(weft_request *request))
{
    if (weft_representation_is_users(file->view.representation))
        weft_request_then(request, callback);
    else
        weft_request_then_background(request, callback);
}

/* Waits until this rank has no unfinished access to the file. */
void weft_file_wait_idle(weft_file *file);

/* Flushes what this rank has written to the storage device. */
int weft_file_flush(weft_file *file);

/* Invalidates our cache, so that we see what the other ranks have flushed. */
void weft_file_refresh(weft_file *file);

int weft_file_get_size(weft_file *file, int64_t *size);

/* An error if the file is open with MPI_MODE_SEQUENTIAL, which rules out `what`. */
int weft_file_check_seekable(const weft_file *file, const char *what);
int weft_file_check_permits(const weft_file *file, bool writing);

/* Collective: WEFT_ERR_NOT_SAME unless `value` is equal on all ranks. */
int weft_check_same(int64_t value, const char *what, weft_comm *comm);

/* Where a seek from `current` leads. */
int weft_file_seek_target(weft_file *file, int64_t current, int64_t offset, int whence,
                          int64_t *target);

void weft_file_default_hints(weft_file *file);

/* Adopts the stripes that rank 0's fs component found, and its striping_factor. */
void weft_file_set_stripes(weft_file *file, int64_t bytes, int64_t count, int64_t wanted_count);

/* Collective. Rank 0's hints count. */
int weft_file_apply_hints(weft_file *file, const weft_info *info);

#endif
