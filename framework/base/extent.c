/* Gives out ranges of the node's file, and takes them back. The file's size counts against
   `ulimit -f`, so the lowest free range that fits is used first. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/roster.h"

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

/* A lock on the file, which the kernel gives up if its holder dies. The library's lock keeps our
   own threads apart. A holder waits for nothing, so a deadlock that the kernel sees is none. */
static int set_lock(short type)
{
    while (fcntl(weft_node.file, F_SETLKW, &(struct flock){.l_type = type}) != 0)
        if (errno != EINTR && errno != EDEADLK)
            return weft_error(WEFT_ERR_NO_MEM, "cannot lock shared memory: %m");
    return WEFT_SUCCESS;
}

static weft_extent *end_of_holes(void)
{
    return weft_node.holes + weft_node.roster->hole_count;
}

static void remove_hole(weft_extent *hole)
{
    weft_node.roster->hole_count--;
    memmove(hole, hole + 1, (size_t)(end_of_holes() - hole) * sizeof *hole);
}

static int take(size_t bytes, uint64_t *offset)
{
    for (weft_extent *hole = weft_node.holes; hole < end_of_holes(); hole++) {
        if (hole->end - hole->start < bytes)
            continue;
        *offset = hole->start;
        hole->start += bytes;
        if (hole->start == hole->end)
            remove_hole(hole);
        return WEFT_SUCCESS;
    }
    *offset = weft_node.roster->end;
    WEFT_TRY(weft_node_extend(weft_node.file, *offset + bytes));
    weft_node.roster->end += bytes;
    return WEFT_SUCCESS;
}

int weft_extent_take(size_t bytes, uint64_t *offset)
{
    WEFT_TRY(set_lock(F_WRLCK));
    int result = take(bytes, offset);
    set_lock(F_UNLCK);
    return result;
}

static weft_extent *first_hole_after(uint64_t offset)
{
    weft_extent *low = weft_node.holes, *high = end_of_holes();
    while (low < high) {
        weft_extent *middle = low + (high - low) / 2;
        if (middle->start <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A range for which the table has no room is not used again. */
static void add_hole(weft_extent freed)
{
    weft_extent *next = first_hole_after(freed.start);
    if (next < end_of_holes() && next->start == freed.end) {
        freed.end = next->end;
        remove_hole(next);
    }
    if (next > weft_node.holes && next[-1].end == freed.start) {
        freed.start = next[-1].start;
        remove_hole(--next);
    }
    if (freed.end == weft_node.roster->end) {
        weft_node.roster->end = freed.start;
    } else if (weft_node.roster->hole_count < WEFT_NODE_HOLES) {
        memmove(next + 1, next, (size_t)(end_of_holes() - next) * sizeof *next);
        *next = freed;
        weft_node.roster->hole_count++;
    }
}

/* Punching frees the pages, and makes the range read as zeros for its next user. */
void weft_extent_give_back(uint64_t offset, size_t bytes)
{
    if (TEMP_FAILURE_RETRY(fallocate(weft_node.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                                     (off_t)offset, (off_t)bytes)) != 0 ||
        set_lock(F_WRLCK) != WEFT_SUCCESS)
        return;
    add_hole((weft_extent){offset, offset + bytes});
    set_lock(F_UNLCK);
}
