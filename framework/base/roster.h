/* The start of the node's shared file: who is there, and how the rest of it is shared out. */
#ifndef WEFT_BASE_ROSTER_H
#define WEFT_BASE_ROSTER_H

#include <sched.h>
#include <weft/node.h>

enum { WEFT_NODE_AREAS = 64, WEFT_CPU_WORDS = CPU_SETSIZE / 64 };

typedef struct weft_member {
    atomic_bool joined; /* set last */
    atomic_bool left;
    pid_t pid;
    const uint64_t *proof; /* holds the token plus the local rank; NULL if it allows no copies */
} weft_member;

typedef struct weft_roster {
    uint64_t token;
    int quota;
    atomic_int joined;
    _Atomic uint64_t cpus[WEFT_CPU_WORDS]; /* that some member may run on */
    _Atomic uint64_t end;                  /* of what has been given out; never goes back */
    struct {
        _Atomic uint64_t key, offset;
    } areas[WEFT_NODE_AREAS];
    weft_member members[];
} weft_roster;

typedef struct weft_node_state {
    weft_roster *roster; /* NULL unless we have joined */
    int file;
    int rank, size;
} weft_node_state;

extern weft_node_state weft_node;

/* The error that kept us from joining. */
int weft_node_refusal(void);

/* Makes a file at least `end` bytes long. */
int weft_node_extend(int file, uint64_t end);
int weft_node_map(int file, uint64_t offset, size_t bytes, void **memory);
size_t weft_whole_pages(size_t bytes);

/* Fills in what others need in order to copy from and to this process. */
void weft_single_copy_allow(weft_member *self, uint64_t proof);

#endif
