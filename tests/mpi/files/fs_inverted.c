/* An fs component for the prefix "testfs:", which shows that its operations are called. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/fs.h>

typedef struct counts {
    int locks, syncs;
} counts;

static int query(const weft_fs_file *file)
{
    return strcmp(file->prefix, "testfs:") == 0 ? WEFT_SUCCESS : weft_decline("it is for tests");
}

static int open_file(weft_fs_file *file)
{
    if (!weft_posix_open(file, file->flags))
        return weft_posix_error("open", file->path);
    file->state = calloc(1, sizeof(counts));
    return WEFT_SUCCESS;
}

static int close_file(weft_fs_file *file)
{
    counts seen = *(counts *)file->state;
    free(file->state);
    close(file->descriptor);
    return weft_error(WEFT_ERR_IO, "closed after %d lock calls and %d syncs", seen.locks,
                      seen.syncs);
}

static int read_inverted(const weft_fs_file *file, void *data, int64_t bytes, int64_t offset,
                         int64_t *got)
{
    *got = pread(file->descriptor, data, (size_t)bytes, offset);
    for (int64_t at = 0; at < *got; at++)
        ((unsigned char *)data)[at] ^= 0xff;
    return *got < 0 ? weft_posix_error("read", file->path) : WEFT_SUCCESS;
}

static int write_inverted(const weft_fs_file *file, const void *data, int64_t bytes, int64_t offset)
{
    for (int64_t at = 0; at < bytes; at++) {
        unsigned char inverted = ((const unsigned char *)data)[at] ^ 0xff;
        if (pwrite(file->descriptor, &inverted, 1, offset + at) != 1)
            return weft_posix_error("write to", file->path);
    }
    return WEFT_SUCCESS;
}

static int count_sync(const weft_fs_file *file)
{
    ((counts *)file->state)->syncs++;
    return WEFT_SUCCESS;
}

static int count_lock(const weft_fs_file *file, int type, int64_t first, int64_t bytes)
{
    ((counts *)file->state)->locks++;
    return weft_posix_lock(file->descriptor, type, first, bytes)
               ? WEFT_SUCCESS
               : weft_posix_error("lock", file->path);
}

WEFT_COMPONENT(fs, inverted, .summary = "Stores the complement of each byte", .priority = 90,
               .ops = &(const weft_fs_ops){.query = query,
                                           .open = open_file,
                                           .close = close_file,
                                           .read = read_inverted,
                                           .write = write_inverted,
                                           .sync = count_sync,
                                           .lock = count_lock});
