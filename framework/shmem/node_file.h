/* The node's shared file. Its header lists the local processes, and holds the state of the
   allocator for the rest of the file. */
#ifndef WEFT_SHMEM_NODE_FILE_H
#define WEFT_SHMEM_NODE_FILE_H

#include <pthread.h>
#include <sched.h>
#include <weft/node.h>

enum { WEFT_NODE_AREAS = 64, WEFT_NODE_HOLES = 32768, WEFT_CPU_WORDS = CPU_SETSIZE / 64 };

typedef struct weft_node_member {
    atomic_bool joined; /* set last */
    pid_t pid;
    const uint64_t *probe_word; /* others read it to test single copy; NULL if that is off */
} weft_node_member;

typedef struct weft_node_header {
    uint64_t token;
    int quota;
    atomic_int joined;
    _Atomic uint64_t cpus[WEFT_CPU_WORDS]; /* that some member may run on */
    pthread_mutex_t extents_lock;          /* guards `end` and the holes */
    _Atomic uint64_t end;                  /* of the allocated ranges */
    uint32_t hole_count;
    struct {
        _Atomic uint64_t key, offset;
    } areas[WEFT_NODE_AREAS];
    weft_node_member members[];
} weft_node_header;

typedef struct weft_extent {
    uint64_t start, end;
} weft_extent;

typedef struct weft_node_state {
    weft_node_header *header; /* NULL unless we have joined */
    weft_extent *holes; /* the free ranges below header->end: in rising order, and none touch */
    int file;
    int rank, size;
} weft_node_state;

extern weft_node_state weft_node;

/* Returns the error that kept this process from joining. */
int weft_node_join_error(void);

/* Makes a file at least `end` bytes long. */
int weft_node_extend(int file, uint64_t end);
int weft_node_map(int file, uint64_t offset, size_t bytes, void **memory);
size_t weft_whole_pages(size_t bytes);

/* For the maker of the file. */
int weft_extents_init(weft_node_header *header);

/* A range is whole pages, and starts zeroed. */
int weft_extent_allocate(size_t bytes, uint64_t *offset);
void weft_extent_free(uint64_t offset, size_t bytes);

/* Fills in what others need in order to copy from and to this process. */
void weft_single_copy_allow(weft_node_member *self, uint64_t probe_word);

#endif
