/* Allocates and frees ranges of a shared file. The file's size counts against
   `ulimit -f`, so the lowest free range that fits is used first. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "shmem/node_file.h"

int weft_node_extend(int file, uint64_t end)
{
    struct rlimit limit; /* going past it would raise SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur)
        return weft_error(WEFT_ERR_NO_MEM, "shared memory needs a higher limit on file size "
                                           "(ulimit -f)");
    /* Unlike ftruncate, this never shrinks the file. */
    if (TEMP_FAILURE_RETRY(fallocate(file, 0, (off_t)end - 1, 1)) != 0)
        return weft_error(WEFT_ERR_NO_MEM, "cannot extend shared memory: %m");
    return WEFT_SUCCESS;
}

int weft_extents_init(weft_node_header *header)
{
    pthread_mutexattr_t kind;
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    errno = pthread_mutex_init(&header->extents_lock, &kind);
    return errno ? weft_error(WEFT_ERR_OTHER, "cannot make a lock in shared memory: %m")
                 : WEFT_SUCCESS;
}

/* A process that died with the lock may have left the holes half written, so they are forgotten. */
static void lock_extents(const weft_node_file *file)
{
    if (pthread_mutex_lock(&file->header->extents_lock) != EOWNERDEAD)
        return;
    file->header->hole_count = 0;
    pthread_mutex_consistent(&file->header->extents_lock);
}

static weft_extent *end_of_holes(const weft_node_file *file)
{
    return file->holes + file->header->hole_count;
}

static void remove_hole(const weft_node_file *file, weft_extent *hole)
{
    file->header->hole_count--;
    memmove(hole, hole + 1, (size_t)(end_of_holes(file) - hole) * sizeof *hole);
}

static int allocate(const weft_node_file *file, size_t bytes, uint64_t *offset)
{
    for (weft_extent *hole = file->holes; hole < end_of_holes(file); hole++) {
        if (hole->end - hole->start < bytes)
            continue;
        *offset = hole->start;
        hole->start += bytes;
        if (hole->start == hole->end)
            remove_hole(file, hole);
        return WEFT_SUCCESS;
    }
    *offset = file->header->end;
    WEFT_TRY(weft_node_extend(file->descriptor, *offset + bytes));
    file->header->end += bytes;
    return WEFT_SUCCESS;
}

int weft_extent_allocate(const weft_node_file *file, size_t bytes, uint64_t *offset)
{
    lock_extents(file);
    int result = allocate(file, bytes, offset);
    pthread_mutex_unlock(&file->header->extents_lock);
    return result;
}

static weft_extent *first_hole_after(const weft_node_file *file, uint64_t offset)
{
    weft_extent *low = file->holes, *high = end_of_holes(file);
    while (low < high) {
        weft_extent *middle = low + (high - low) / 2;
        if (middle->start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* If the table of holes is full, the range is not used again. */
static void add_hole(const weft_node_file *file, weft_extent freed)
{
    weft_extent *next = first_hole_after(file, freed.start);
    if (next < end_of_holes(file) && next->start == freed.end) {
        freed.end = next->end;
        remove_hole(file, next);
    }
    if (next > file->holes && next[-1].end == freed.start) {
        freed.start = next[-1].start;
        remove_hole(file, --next);
    }
    if (freed.end == file->header->end) {
        file->header->end = freed.start;
    } else if (file->header->hole_count < WEFT_NODE_HOLES) {
        memmove(next + 1, next, (size_t)(end_of_holes(file) - next) * sizeof *next);
        *next = freed;
        file->header->hole_count++;
    }
}

/* Punching frees the pages, and makes the range read as zeros for its next user. */
void weft_extent_free(const weft_node_file *file, uint64_t offset, size_t bytes)
{
    if (TEMP_FAILURE_RETRY(fallocate(file->descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                     (off_t)offset, (off_t)bytes)) != 0)
        return;
    lock_extents(file);
    add_hole(file, (weft_extent){offset, offset + bytes});
    pthread_mutex_unlock(&file->header->extents_lock);
}
