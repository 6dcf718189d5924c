/* The fs framework: file systems, below MPI-IO. Each rank chooses a component for each open file. A
 * component supplies only the operations in which its file system differs from POSIX. */
#ifndef WEFT_FS_H
#define WEFT_FS_H

#include <sys/types.h>
#include <sys/uio.h>
#include <weft/collectives.h>
#include <weft/component.h>

enum { weft_fs_version = 1 };

/* One rank's open of a file. */
typedef struct weft_fs_file {
    const char *path;   /* without its prefix; perhaps relative, and the program may chdir later */
    const char *prefix; /* ROMIO's, in lower case, such as "ufs:", or "" */
    uint32_t type;      /* f_type of statfs */
    int flags;          /* for open(2), like the next */
    mode_t permissions;
    bool is_first;    /* this is rank 0, which opens the file before the others do */
    bool was_created; /* rank 0 has just opened it with O_CREAT, which `flags` lacks here */
    bool is_unique;   /* no other node has it open, as far as MPI_MODE_UNIQUE_OPEN tells */

    /* `open` sets the first of these, and may change the rest. */
    int descriptor;
    bool may_be_stale; /* as weft_posix_may_be_stale; then MPI-IO flushes and drops cached data */
    void *state;

    /* The hints striping_unit and striping_factor, or 0, on rank 0. A count of -1 asks for all
     * targets. */
    int64_t wanted_stripe_bytes, wanted_stripe_count;
    /* `open` sets these on rank 0, or leaves them 0. No two aggregators then write one stripe. */
    int64_t stripe_bytes, stripe_count;

    const struct weft_fs_ops *ops; /* the core's, like the next */
    const weft_component *component;
} weft_fs_file;

/* All are local and optional: where one is NULL, the core makes the POSIX call. All but `query` run
 * without the library's lock and may block. Several threads may be between `open` and `close` at
 * once. */
typedef struct weft_fs_ops {
    /* Declines unless the component serves this prefix or type. */
    int (*query)(const weft_fs_file *file);
    /* Keeps nothing after an error. */
    int (*open)(weft_fs_file *file);
    /* Closes the descriptor and frees `state`, even after an error. */
    int (*close)(weft_fs_file *file);
    /* Deletes a file that is not open. */
    int (*remove)(const weft_fs_file *file);
    /* These two move all the bytes. `got` falls short only at the end of the file. */
    int (*read)(const weft_fs_file *file, void *data, int64_t bytes, int64_t offset, int64_t *got);
    int (*write)(const weft_fs_file *file, const void *data, int64_t bytes, int64_t offset);
    /* Writes packed data to several disjoint runs, and touches no byte between them. A run's
     * iov_base is its offset. If it declines, at any point, the core calls `write` for each run. */
    int (*write_runs)(const weft_fs_file *file, const void *data, const struct iovec *runs,
                      size_t count);
    /* Flushes this rank's writes to the storage device. */
    int (*sync)(const weft_fs_file *file);
    /* As weft_posix_lock, for atomic mode. */
    int (*lock)(const weft_fs_file *file, int type, int64_t first, int64_t bytes);
} weft_fs_ops;

static inline int64_t weft_run_offset(const struct iovec *run)
{
    return (int64_t)(uintptr_t)run->iov_base;
}

/* Helpers for POSIX files. Only the first needs the library's lock; the others block. */

/* Collective. Declines unless a lock that one rank takes on the file holds against all others. */
int weft_posix_check_locks(int descriptor, const char *path, weft_comm *comm);

/* Opens the file with `flags`, and sets its descriptor. False, with errno set, if that fails. */
bool weft_posix_open(weft_fs_file *file, int flags);

/* Opens the file of a descriptor again, with other flags. -1, with errno set, if that fails. */
int weft_posix_reopen(int descriptor, int flags);

/* Waits for an F_RDLCK or F_WRLCK that belongs to the open file description, or gives it up with
   F_UNLCK. False, with errno set, if that fails. */
bool weft_posix_lock(int descriptor, int type, int64_t first, int64_t bytes);

/* Whether the file system is one on which a node may keep data that another has changed. */
bool weft_posix_may_be_stale(int descriptor);

/* Drops what this node has kept of the file's size and contents. */
void weft_posix_refresh(int descriptor);

/* Opens the folder that holds `path`, with O_PATH. -1, with errno set, if that fails. */
int weft_posix_open_folder(const char *path);

/* The error class for errno, with the message "cannot ACTION "PATH": REASON". */
int weft_posix_error(const char *action, const char *path);

#endif
