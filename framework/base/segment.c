/* Areas and segments: ranges of the node's file. An offset names one, so no descriptor travels. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/roster.h"

/* More than any address space, and little enough that the offsets never run out. */
static const size_t LARGEST = (size_t)1 << 47;

size_t weft_whole_pages(size_t bytes)
{
    size_t page = (size_t)getpagesize();
    return (bytes + page - 1) / page * page;
}

int weft_node_extend(int file, uint64_t end)
{
    struct rlimit limit; /* going past it would raise SIGXFSZ */
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur)
        return weft_error(WEFT_ERR_NO_MEM, "shared memory needs a higher limit on file size "
                                           "(ulimit -f)");
    /* Unlike ftruncate, this cannot shrink what another process has just extended. */
    if (TEMP_FAILURE_RETRY(fallocate(file, 0, (off_t)end - 1, 1)) != 0)
        return weft_error(WEFT_ERR_NO_MEM, "cannot extend shared memory: %m");
    return WEFT_SUCCESS;
}

int weft_node_map(int file, uint64_t offset, size_t bytes, void **memory)
{
    *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, (off_t)offset);
    if (*memory == MAP_FAILED)
        return weft_error(WEFT_ERR_NO_MEM, "cannot map %zu bytes of shared memory: %m", bytes);
    return WEFT_SUCCESS;
}

static int check_request(size_t bytes)
{
    if (!weft_node.roster)
        return weft_node_refusal();
    if (bytes > LARGEST)
        return weft_error(WEFT_ERR_NO_MEM, "%zu bytes is too much shared memory", bytes);
    return WEFT_SUCCESS;
}

static int reserve(size_t bytes, uint64_t *offset)
{
    *offset = atomic_fetch_add(&weft_node.roster->end, bytes);
    return weft_node_extend(weft_node.file, *offset + bytes);
}

static uint64_t area_key(const char *name, size_t bytes)
{
    return weft_hash_text(bytes, name) | 1;
}

/* Every process that finds the offset unset proposes one, and the first proposal stands. */
static int settle_offset(_Atomic uint64_t *shared, size_t bytes, uint64_t *offset)
{
    *offset = atomic_load(shared);
    if (*offset)
        return WEFT_SUCCESS;
    uint64_t proposal;
    WEFT_TRY(reserve(bytes, &proposal));
    if (atomic_compare_exchange_strong(shared, offset, proposal))
        *offset = proposal;
    return WEFT_SUCCESS;
}

int weft_node_area(const char *name, size_t bytes, void **memory)
{
    WEFT_TRY(check_request(bytes));
    uint64_t key = area_key(name, bytes);
    bytes = weft_whole_pages(bytes ? bytes : 1);
    for (int place = 0; place < WEFT_NODE_AREAS; place++) {
        uint64_t found = 0, offset;
        if (!atomic_compare_exchange_strong(&weft_node.roster->areas[place].key, &found, key) &&
            found != key)
            continue;
        WEFT_TRY(settle_offset(&weft_node.roster->areas[place].offset, bytes, &offset));
        WEFT_TRY(weft_node_map(weft_node.file, offset, bytes, memory));
        madvise(*memory, bytes, MADV_DONTDUMP); /* a core dump would touch every page */
        return WEFT_SUCCESS;
    }
    return weft_error(WEFT_ERR_OTHER, "a node has at most %d shared areas, and \"%s\" is one more",
                      WEFT_NODE_AREAS, name);
}

/* A segment ends with the count of its users. */
static size_t span_of(size_t bytes)
{
    return weft_whole_pages(bytes + WEFT_CACHE_LINE);
}

static atomic_int *users_of(const weft_segment *segment)
{
    return (atomic_int *)((char *)segment->memory + span_of(segment->bytes)) - 1;
}

int weft_segment_attach(uint64_t name, size_t bytes, weft_segment *segment)
{
    void *memory;
    WEFT_TRY(check_request(bytes));
    WEFT_TRY(weft_node_map(weft_node.file, name, span_of(bytes), &memory));
    *segment = (weft_segment){.memory = memory, .bytes = bytes, .name = name};
    return WEFT_SUCCESS;
}

int weft_segment_create(size_t bytes, int users, weft_segment *segment)
{
    uint64_t name;
    WEFT_TRY(check_request(bytes));
    WEFT_TRY(reserve(span_of(bytes), &name));
    WEFT_TRY(weft_segment_attach(name, bytes, segment));
    atomic_store(users_of(segment), users);
    return WEFT_SUCCESS;
}

void weft_segment_detach(weft_segment *segment)
{
    if (!segment->memory)
        return;
    size_t span = span_of(segment->bytes);
    bool last = atomic_fetch_sub(users_of(segment), 1) == 1;
    munmap(segment->memory, span);
    if (last)
        fallocate(weft_node.file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)segment->name,
                  (off_t)span);
    segment->memory = NULL;
}
