/* The operations on an open file: the component's, or else the POSIX calls. */
#include "fs/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/util.h>

/* A network file system may report a failed write only now. */
static int close_descriptor(weft_fs_file *file)
{
    return close(file->descriptor) == 0 ? WEFT_SUCCESS : weft_posix_error("close", file->path);
}

int weft_fs_close(weft_fs_file *file)
{
    if (file->descriptor < 0)
        return WEFT_SUCCESS;
    int result = (file->ops->close ? file->ops->close : close_descriptor)(file);
    file->descriptor = -1;
    return result;
}

int weft_fs_read(const weft_fs_file *file, void *data, int64_t bytes, int64_t offset, int64_t *got)
{
    if (file->ops->read)
        return file->ops->read(file, data, bytes, offset, got);
    for (*got = 0; *got < bytes;) {
        ssize_t more = TEMP_FAILURE_RETRY(
            pread(file->descriptor, (char *)data + *got, (size_t)(bytes - *got), offset + *got));
        if (more < 0)
            return weft_posix_error("read", file->path);
        if (more == 0)
            break;
        *got += more;
    }
    return WEFT_SUCCESS;
}

int weft_fs_write(const weft_fs_file *file, const void *data, int64_t bytes, int64_t offset)
{
    if (file->ops->write)
        return file->ops->write(file, data, bytes, offset);
    for (int64_t done = 0; done < bytes;) {
        ssize_t put = TEMP_FAILURE_RETRY(pwrite(file->descriptor, (const char *)data + done,
                                                (size_t)(bytes - done), offset + done));
        if (put == 0)
            errno = ENOSPC;
        if (put <= 0)
            return weft_posix_error("write to", file->path);
        done += put;
    }
    return WEFT_SUCCESS;
}

int weft_fs_write_runs(const weft_fs_file *file, const void *data, const struct iovec *runs,
                       size_t count)
{
    int result = count > 1 && file->ops->write_runs ? file->ops->write_runs(file, data, runs, count)
                                                    : WEFT_DECLINED;
    if (result != WEFT_DECLINED)
        return result;
    const char *next = data;
    for (const struct iovec *run = runs; run < runs + count; next += run++->iov_len)
        WEFT_TRY(weft_fs_write(file, next, (int64_t)run->iov_len, weft_run_offset(run)));
    return WEFT_SUCCESS;
}

int weft_fs_sync(const weft_fs_file *file)
{
    if (file->ops->sync)
        return file->ops->sync(file);
    /* A device that keeps nothing, such as /dev/null, gives EINVAL. */
    bool stored = TEMP_FAILURE_RETRY(fdatasync(file->descriptor)) == 0 || errno == EINVAL;
    return stored ? WEFT_SUCCESS : weft_posix_error("store the data of", file->path);
}

int weft_fs_lock(const weft_fs_file *file, int type, int64_t first, int64_t bytes)
{
    if (file->ops->lock)
        return file->ops->lock(file, type, first, bytes);
    if (!weft_posix_lock(file->descriptor, type, first, bytes))
        return weft_posix_error(type == F_UNLCK ? "unlock" : "lock", file->path);
    return WEFT_SUCCESS;
}

/* Unlike fstat, lseek also gives the size of a block device. No access uses the file offset. */
int weft_fs_size(const weft_fs_file *file, int64_t *size)
{
    if (file->may_be_stale)
        weft_posix_refresh_size(file->descriptor);
    *size = lseek(file->descriptor, 0, SEEK_END);
    return *size < 0 ? weft_posix_error("find the size of", file->path) : WEFT_SUCCESS;
}

int weft_fs_truncate(const weft_fs_file *file, int64_t size)
{
    if (TEMP_FAILURE_RETRY(ftruncate(file->descriptor, size)) != 0)
        return weft_posix_error("set the size of", file->path);
    return WEFT_SUCCESS;
}

enum { CHUNK_BYTES = 1 << 20, BLOCK_BYTES = 4096 };

static bool is_zero(const char *data, int64_t bytes)
{
    return data[0] == 0 && memcmp(data, data + 1, (size_t)bytes - 1) == 0;
}

/* A block that reads as zeros may be a hole. Blocks with data are never written. */
static int fill_zero_blocks(const weft_fs_file *file, const char *chunk, int64_t bytes,
                            int64_t offset)
{
    for (int64_t from = 0, to; from < bytes; from = to + BLOCK_BYTES) {
        for (to = from; to < bytes && is_zero(chunk + to, weft_min(BLOCK_BYTES, bytes - to));)
            to += BLOCK_BYTES;
        if (to > from)
            WEFT_TRY(weft_fs_write(file, chunk + from, weft_min(to, bytes) - from, offset + from));
    }
    return WEFT_SUCCESS;
}

/* The file may be open for writing only. If we may not read it at all, its holes stay. */
static int fill_holes(const weft_fs_file *file, char *chunk, int64_t end)
{
    weft_fs_file reader = *file;
    reader.descriptor = weft_posix_reopen(file->descriptor, O_RDONLY);
    if (reader.descriptor < 0)
        return errno == EACCES ? WEFT_SUCCESS : weft_posix_error("read", file->path);
    int result = WEFT_SUCCESS;
    for (int64_t at = 0, got; at < end && result == WEFT_SUCCESS; at += CHUNK_BYTES) {
        result = weft_fs_read(&reader, chunk, weft_min(CHUNK_BYTES, end - at), at, &got);
        if (result == WEFT_SUCCESS)
            result = fill_zero_blocks(file, chunk, got, at);
    }
    close(reader.descriptor);
    return result;
}

static int allocate_by_writing(const weft_fs_file *file, char *chunk, int64_t size)
{
    struct stat status;
    if (file->may_be_stale)
        weft_posix_refresh(file->descriptor);
    if (fstat(file->descriptor, &status) != 0)
        return weft_posix_error("allocate space for", file->path);
    if (status.st_blocks * 512 < status.st_size)
        WEFT_TRY(fill_holes(file, chunk, weft_min(size, status.st_size)));
    memset(chunk, 0, CHUNK_BYTES);
    for (int64_t at = status.st_size; at < size; at += CHUNK_BYTES)
        WEFT_TRY(weft_fs_write(file, chunk, weft_min(CHUNK_BYTES, size - at), at));
    return WEFT_SUCCESS;
}

/* Where the file system has no fallocate, posix_fallocate would read from a write-only descriptor,
 * and write one byte for each block. */
int weft_fs_allocate(const weft_fs_file *file, int64_t size)
{
    if (size == 0 || TEMP_FAILURE_RETRY(fallocate(file->descriptor, 0, 0, size)) == 0)
        return WEFT_SUCCESS;
    if (errno != EOPNOTSUPP)
        return weft_posix_error("allocate space for", file->path);
    char *chunk = malloc(CHUNK_BYTES);
    int result = chunk ? allocate_by_writing(file, chunk, size) : weft_out_of_memory();
    free(chunk);
    return result;
}
