/* A job's shared file on one node. Its header has a table of members, and holds the state of the
   allocator for the rest of the file.

   The file of a job that no local process has spawned is also the file of its family, so it lists
   the members of the spawned jobs too. Those keep what only their own ranks use in a file of their
   own, which the kernel frees however they end. */
#ifndef WEFT_SHMEM_NODE_FILE_H
#define WEFT_SHMEM_NODE_FILE_H

#include <pthread.h>
#include <sched.h>
#include <weft/node.h>

enum { WEFT_NODE_AREAS = 64, WEFT_NODE_HOLES = 32768, WEFT_CPU_WORDS = CPU_SETSIZE / 64 };

/* The entries for spawned processes. One more follows them, which no process ever takes. */
enum { WEFT_SPAWNED_MEMBERS = 1024 };

/* The table of members is also the array of doorbells. */
typedef union weft_node_member {
    weft_doorbell doorbell;
    struct {
        uint32_t doorbell_word;
        atomic_bool joined; /* set last */
        atomic_bool holds_life_lock;
        atomic_bool is_active; /* its exit would be a failure to finalize */
        uint64_t job;
        int32_t rank;
        pid_t pid;
        const uint64_t *probe_word; /* others read it to test single copy; NULL if that is off */
    };
} weft_node_member;

typedef struct weft_node_header {
    uint64_t token;
    int size;         /* of the job that made the file, on this node */
    int first_member; /* the entry of its local rank 0; above 0 in another job's table */
    int quota;
    atomic_int joined;
    atomic_int member_end;                 /* no entry from here on has ever been taken */
    _Atomic uint64_t pairs;                /* the offset of family.c's table of pair areas */
    _Atomic uint64_t cpus[WEFT_CPU_WORDS]; /* that some rank of the job may run on */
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

typedef struct weft_node_file {
    weft_node_header *header;
    weft_extent *holes; /* the free ranges below header->end: in rising order, and none touch */
    int descriptor;
} weft_node_file;

typedef struct weft_node_state {
    weft_node_file own, family; /* the same file, unless a local process has spawned us */
    weft_node_member *members;  /* by local rank; NULL unless we have joined */
    int rank, size;
} weft_node_state;

extern weft_node_state weft_node;

static inline int weft_member_count(const weft_node_header *header)
{
    return header->size + WEFT_SPAWNED_MEMBERS + 1;
}

/* The index of a local rank in the family's table. */
static inline int weft_member_index(int local_rank)
{
    return weft_node.own.header->first_member + local_rank;
}

/* Returns the error that kept this process from joining. */
int weft_node_join_error(void);

/* Makes a file at least `end` bytes long. */
int weft_node_extend(int file, uint64_t end);
int weft_node_map(int file, uint64_t offset, size_t bytes, void **memory);
size_t weft_whole_pages(size_t bytes);

/* Maps the range whose offset is in `shared`, and allocates it first if that is still 0. */
int weft_node_map_agreed(const weft_node_file *file, _Atomic uint64_t *shared, size_t bytes,
                         void **memory);

/* For the maker of the file. */
int weft_extents_init(weft_node_header *header);

/* A range is whole pages, and starts zeroed. */
int weft_extent_allocate(const weft_node_file *file, size_t bytes, uint64_t *offset);
void weft_extent_free(const weft_node_file *file, uint64_t offset, size_t bytes);

/* Takes and clears an entry for each of our job's local ranks, and gives the first. */
int weft_family_claim(int *first_member);

/* Keeps our job's entries from being taken again until this process exits. */
int weft_family_pin_job(void);

/* Fills in what others need in order to copy from and to this process. */
void weft_single_copy_describe(weft_node_member *self);
void weft_single_copy_admit_others(void);
void weft_single_copy_forget(int local_rank);

#endif
