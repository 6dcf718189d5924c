/* Any POSIX file system. On a local one, many small runs are stored through a shared mapping. That
 * avoids a system call for each run. Unlike data sieving it never writes the holes between them,
 * which another process may be writing. */
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <weft/fs.h>
#include <weft/util.h>

/* A mapping costs as much as several writes, and each of its page faults as much as two. */
enum { MIN_RUNS = 32, MAX_MEAN_STRIDE = 1024 };

enum { RUNS_PER_CALL = 256 };

/* On these, write(2) and mappings use the same pages of the page cache. */
static bool has_one_cache(const weft_fs_file *file)
{
    switch (file->type) {
    case BTRFS_SUPER_MAGIC:
    case EXT4_SUPER_MAGIC:
    case F2FS_SUPER_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case XFS_SUPER_MAGIC:
        return true;
    default:
        return false;
    }
}

typedef struct span {
    int64_t first, end;
    const char *last_byte; /* the data for offset `end` - 1 */
} span;

static span span_of(const char *data, const struct iovec *runs, size_t count)
{
    span all = {.first = INT64_MAX};
    for (const struct iovec *run = runs; run < runs + count; run++) {
        int64_t offset = weft_run_offset(run), end = offset + (int64_t)run->iov_len;
        data += run->iov_len;
        all.first = weft_min(all.first, offset);
        if (end > all.end) {
            all.end = end;
            all.last_byte = data - 1;
        }
    }
    return all;
}

/* A store cannot extend a file. Writing our last byte does, where ftruncate could cut off what
 * another process has just appended. */
static bool extend_to(const weft_fs_file *file, const span *all)
{
    struct stat status;
    return fstat(file->descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
           (status.st_size >= all->end ||
            pwrite(file->descriptor, all->last_byte, 1, all->end - 1) == 1);
}

/* A shared mapping needs a descriptor that can also read. */
static char *map(const weft_fs_file *file, int64_t offset, size_t bytes)
{
    bool can_read = (file->flags & O_ACCMODE) == O_RDWR;
    int descriptor = can_read ? file->descriptor : weft_posix_reopen(file->descriptor, O_RDWR);
    if (descriptor < 0)
        return MAP_FAILED;
    char *mapping = mmap(NULL, bytes, PROT_WRITE, MAP_SHARED, descriptor, offset);
    if (!can_read)
        close(descriptor);
    return mapping;
}

/* The kernel makes the stores, so that a full disk or a truncated file gives an error and not
 * SIGBUS. `base` is the address that offset 0 would have. */
static bool scatter(uintptr_t base, const char *data, const struct iovec *runs, size_t count)
{
    pid_t self = getpid();
    struct iovec targets[RUNS_PER_CALL];
    for (const struct iovec *run = runs; run < runs + count;) {
        struct iovec source = {.iov_base = (void *)data};
        size_t filled = 0;
        for (; filled < RUNS_PER_CALL && run < runs + count; source.iov_len += run++->iov_len)
            targets[filled++] =
                (struct iovec){(void *)(base + (uintptr_t)run->iov_base), run->iov_len};
        if (process_vm_readv(self, targets, filled, &source, 1, 0) != (ssize_t)source.iov_len)
            return false;
        data += source.iov_len;
    }
    return true;
}

/* After any failure it declines, and plain writes then succeed or report the cause. */
static int write_runs(const weft_fs_file *file, const void *data, const struct iovec *runs,
                      size_t count)
{
    if (count < MIN_RUNS || !has_one_cache(file))
        return WEFT_DECLINED;
    span all = span_of(data, runs, count);
    if ((all.end - all.first) / (int64_t)count > MAX_MEAN_STRIDE || !extend_to(file, &all))
        return WEFT_DECLINED;
    int64_t start = all.first - all.first % sysconf(_SC_PAGESIZE);
    size_t bytes = (size_t)(all.end - start);
    char *mapping = map(file, start, bytes);
    if (mapping == MAP_FAILED)
        return WEFT_DECLINED;
    bool stored = scatter((uintptr_t)mapping - (uintptr_t)start, data, runs, count);
    munmap(mapping, bytes);
    return stored ? WEFT_SUCCESS : WEFT_DECLINED;
}

WEFT_COMPONENT(fs, posix, .aliases = "ufs", .summary = "Any POSIX file system", .priority = 10,
               .ops = &(const weft_fs_ops){.write_runs = write_runs});
