/* Areas and segments are ranges of a shared file. They are named by number, so sharing one
   needs no descriptor passing. */
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>
#include <weft/object.h>
#include <weft/table.h>

#include "shmem/node.h"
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
    if (!weft_node.members)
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
int weft_node_map_agreed(const weft_node_file *file, _Atomic uint64_t *shared, size_t bytes,
                         void **memory)
{
    uint64_t offset = atomic_load(shared), proposal;
    if (!offset) {
        WEFT_TRY(weft_extent_allocate(file, bytes, &proposal));
        if (atomic_compare_exchange_strong(shared, &offset, proposal))
            offset = proposal;
        else
            weft_extent_free(file, proposal, bytes);
    }
    WEFT_TRY(weft_node_map(file->descriptor, offset, bytes, memory));
    madvise(*memory, bytes, MADV_DONTDUMP); /* a core dump would touch every page */
    return WEFT_SUCCESS;
}

static int map_area(const weft_node_file *file, const char *name, size_t bytes, void **memory)
{
    WEFT_TRY(check_request(bytes));
    uint64_t key = area_key(name, bytes);
    bytes = weft_whole_pages(bytes ? bytes : 1);
    for (int place = 0; place < WEFT_NODE_AREAS; place++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&file->header->areas[place].key, &found, key) ||
            found == key)
            return weft_node_map_agreed(file, &file->header->areas[place].offset, bytes, memory);
    }
    return weft_error(WEFT_ERR_OTHER, "a node has at most %d shared areas, and \"%s\" is one more",
                      WEFT_NODE_AREAS, name);
}

int weft_node_area(const char *name, size_t bytes, void **memory)
{
    return map_area(&weft_node.own, name, bytes, memory);
}

int weft_family_area(const char *name, size_t bytes, void **memory)
{
    return map_area(&weft_node.family, name, bytes, memory);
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
   random 64-bit number here, and not an offset in this file. */
static uint64_t offset_in(const weft_node_file *file, uint64_t name)
{
    return name ^ file->header->token;
}

static bool holds(const weft_node_file *file, uint64_t name, size_t span)
{
    uint64_t offset = offset_in(file, name), end = file->header->end;
    return offset == weft_whole_pages(offset) && offset <= end && span <= end - offset;
}

static const weft_node_file *file_of(uint64_t name, size_t span)
{
    if (holds(&weft_node.own, name, span))
        return &weft_node.own;
    return holds(&weft_node.family, name, span) ? &weft_node.family : NULL;
}

/* The segments that we have mapped in another job's file, which outlasts our job. */
typedef struct held_segment {
    weft_segment segment;
    weft_table_entry by_name;
    LIST_ENTRY(held_segment) link;
} held_segment;

static LIST_HEAD(, held_segment) held_segments;
static weft_table held_by_name = WEFT_TABLE_INIT(held_by_name);

/* Without memory for the record, the segment is only not freed at exit. */
static void hold(const weft_node_file *file, const weft_segment *segment)
{
    held_segment *held = file->header == weft_node.own.header ? NULL : malloc(sizeof *held);
    if (!held)
        return;
    held->segment = *segment;
    weft_table_add(&held_by_name, &held->by_name, segment->name, 0);
    LIST_INSERT_HEAD(&held_segments, held, link);
}

static void drop_hold(uint64_t name)
{
    weft_table_entry *entry = weft_table_find(&held_by_name, name, 0);
    if (!entry)
        return;
    held_segment *held = WEFT_CONTAINER(entry, held_segment, by_name);
    weft_table_remove(&held_by_name, entry);
    LIST_REMOVE(held, link);
    free(held);
}

/* Drops one user's reference to a segment, of which the last `mapped` bytes are at `memory`. */
static void leave(uint64_t name, size_t span, void *memory, size_t mapped)
{
    const weft_node_file *file = file_of(name, span);
    bool last = atomic_fetch_sub(users_of(memory, mapped), 1) == 1;
    munmap(memory, mapped);
    if (last)
        weft_extent_free(file, offset_in(file, name), span);
}

/* Without this, a segment that one user cannot map would never be freed. */
static void leave_unmapped(const weft_node_file *file, uint64_t name, size_t span)
{
    size_t page = weft_whole_pages(1);
    void *tail = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor,
                      (off_t)(offset_in(file, name) + span - page));
    if (tail != MAP_FAILED)
        leave(name, span, tail, page);
}

int weft_segment_attach(uint64_t name, size_t bytes, weft_segment *segment)
{
    WEFT_TRY(check_request(bytes));
    size_t span = span_of(bytes);
    const weft_node_file *file = file_of(name, span);
    if (!file)
        return weft_error(WEFT_ERR_OTHER, "the segment's creator shares no memory with this rank");
    void *memory;
    int result = weft_node_map(file->descriptor, offset_in(file, name), span, &memory);
    if (result != WEFT_SUCCESS) {
        leave_unmapped(file, name, span);
        return result;
    }
    *segment = (weft_segment){.memory = memory, .bytes = bytes, .name = name};
    hold(file, segment);
    return WEFT_SUCCESS;
}

static int create_in(const weft_node_file *file, size_t bytes, int users, weft_segment *segment)
{
    WEFT_TRY(check_request(bytes));
    uint64_t offset;
    size_t span = span_of(bytes);
    WEFT_TRY(weft_extent_allocate(file, span, &offset));
    void *memory;
    int result = weft_node_map(file->descriptor, offset, span, &memory);
    if (result != WEFT_SUCCESS) {
        weft_extent_free(file, offset, span);
        return result;
    }
    atomic_store(users_of(memory, span), users);
    *segment = (weft_segment){memory, bytes, .name = offset ^ file->header->token};
    hold(file, segment);
    return WEFT_SUCCESS;
}

int weft_segment_create(size_t bytes, int users, weft_segment *segment)
{
    return create_in(&weft_node.own, bytes, users, segment);
}

int weft_family_segment_create(size_t bytes, int users, weft_segment *segment)
{
    return create_in(&weft_node.family, bytes, users, segment);
}

void weft_segment_detach(weft_segment *segment)
{
    if (!segment->memory)
        return;
    size_t span = span_of(segment->bytes);
    leave(segment->name, span, segment->memory, span);
    segment->memory = NULL;
    drop_hold(segment->name);
}

void weft_node_leave(void)
{
    while (!LIST_EMPTY(&held_segments)) {
        weft_segment segment = LIST_FIRST(&held_segments)->segment;
        weft_segment_detach(&segment);
    }
}
