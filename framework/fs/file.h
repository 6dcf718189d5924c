/* A file, through whichever fs component serves it. The operations are those of weft_fs_ops. */
#ifndef WEFT_FS_FILE_H
#define WEFT_FS_FILE_H

#include "fs/posix.h"

/* A closed file for the name that the program gave, which must outlive it. */
weft_fs_file weft_fs_file_named(const char *name);

/* These two choose the component. They need the library's lock, and release it while they block. */
int weft_fs_open(weft_fs_file *file);
int weft_fs_remove(weft_fs_file *file);

/* The rest are called without the lock. */

/* Does nothing to a closed file. */
int weft_fs_close(weft_fs_file *file);

int weft_fs_read(const weft_fs_file *file, void *data, int64_t bytes, int64_t offset, int64_t *got);
int weft_fs_write(const weft_fs_file *file, const void *data, int64_t bytes, int64_t offset);
int weft_fs_sync(const weft_fs_file *file);
int weft_fs_lock(const weft_fs_file *file, int type, int64_t first, int64_t bytes);

/* Enough runs for one call to make up for a component's fixed costs, such as a mapping. */
enum { WEFT_FS_RUN_BATCH = 4096 };

int weft_fs_write_runs(const weft_fs_file *file, const void *data, const struct iovec *runs,
                       size_t count);

int weft_fs_size(const weft_fs_file *file, int64_t *size);
int weft_fs_truncate(const weft_fs_file *file, int64_t size);
int weft_fs_allocate(const weft_fs_file *file, int64_t size);

#endif
