/* Areas and segments are ranges of the node's file. They are named by number, so sharing one
   needs no descriptor passing. */
#include <sys/mman.h>
#include <unistd.h>

#include "shmem/node_file.h"
#include "util/hash.h"

/* Larger than any address space, and small enough that offsets cannot overflow. */
static const size_t MAX_BYTES = (size_t)1 << 47;

size_t weft_whole_pages(size_t bytes)
{
    size_t page = (size_t)getpagesize();
    return (bytes + page - 1) / page * page;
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
    if (!weft_node.header)
        return weft_node_join_error();
    if (bytes > MAX_BYTES)
        return weft_error(WEFT_ERR_NO_MEM, "%zu bytes is too much shared memory", bytes);
    return WEFT_SUCCESS;
}

static uint64_t area_key(const char *name, size_t bytes)
{
    return weft_hash_text(bytes, name) | 1;
}

/* Every process that finds the offset unset proposes one, and the first proposal wins. */
static int agree_on_offset(_Atomic uint64_t *shared, size_t bytes, uint64_t *offset)
{
    *offset = atomic_load(shared);
    if (*offset)
        return WEFT_SUCCESS;
    uint64_t proposal;
    WEFT_TRY(weft_extent_allocate(bytes, &proposal));
    if (atomic_compare_exchange_strong(shared, offset, proposal))
        *offset = proposal;
    else
        weft_extent_free(proposal, bytes);
    return WEFT_SUCCESS;
}

int weft_node_area(const char *name, size_t bytes, void **memory)
{
    WEFT_TRY(check_request(bytes));
    uint64_t key = area_key(name, bytes);
    bytes = weft_whole_pages(bytes ? bytes : 1);
    for (int place = 0; place < WEFT_NODE_AREAS; place++) {
        uint64_t found = 0, offset;
        if (!atomic_compare_exchange_strong(&weft_node.header->areas[place].key, &found, key) &&
            found != key)
            continue;
        WEFT_TRY(agree_on_offset(&weft_node.header->areas[place].offset, bytes, &offset));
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

static atomic_int *users_of(void *memory, size_t span)
{
    return (atomic_int *)((char *)memory + span) - 1;
}

/* A name is the offset XOR the file's random token. So the name of another file's segment gives a
   random 64-bit number here, and not an offset of ours. */
static uint64_t offset_of(uint64_t name)
{
    return name ^ weft_node.header->token;
}

/* Drops one user's reference to a segment, of which the last `mapped` bytes are at `memory`. */
static void leave(uint64_t offset, size_t span, void *memory, size_t mapped)
{
    bool last = atomic_fetch_sub(users_of(memory, mapped), 1) == 1;
    munmap(memory, mapped);
    if (last)
        weft_extent_free(offset, span);
}

/* Without this, a segment that one user cannot map would never be freed. */
static void leave_unmapped(uint64_t offset, size_t span)
{
    size_t page = weft_whole_pages(1);
    void *tail = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, weft_node.file,
                      (off_t)(offset + span - page));
    if (tail != MAP_FAILED)
        leave(offset, span, tail, page);
}

int weft_segment_attach(uint64_t name, size_t bytes, weft_segment *segment)
{
    WEFT_TRY(check_request(bytes));
    uint64_t offset = offset_of(name), end = weft_node.header->end;
    size_t span = span_of(bytes);
    if (offset != weft_whole_pages(offset) || offset > end || span > end - offset)
        return weft_error(WEFT_ERR_OTHER, "the segment's creator shares no memory with this rank");
    void *memory;
    int result = weft_node_map(weft_node.file, offset, span, &memory);
    if (result == WEFT_SUCCESS)
        *segment = (weft_segment){.memory = memory, .bytes = bytes, .name = name};
    else
        leave_unmapped(offset, span);
    return result;
}

int weft_segment_create(size_t bytes, int users, weft_segment *segment)
{
    WEFT_TRY(check_request(bytes));
    uint64_t offset;
    size_t span = span_of(bytes);
    WEFT_TRY(weft_extent_allocate(span, &offset));
    void *memory;
    int result = weft_node_map(weft_node.file, offset, span, &memory);
    if (result != WEFT_SUCCESS) {
        weft_extent_free(offset, span);
        return result;
    }
    atomic_store(users_of(memory, span), users);
    *segment = (weft_segment){memory, bytes, .name = offset ^ weft_node.header->token};
    return WEFT_SUCCESS;
}

void weft_segment_detach(weft_segment *segment)
{
    if (!segment->memory)
        return;
    size_t span = span_of(segment->bytes);
    leave(offset_of(segment->name), span, segment->memory, span);
    segment->memory = NULL;
}
