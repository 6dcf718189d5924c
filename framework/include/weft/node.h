/* What the processes of one node share: memory, doorbells and single copy. Processes are named here
   by local rank (weft_proc_local_rank).

   A family is a job and all that it and its children spawn, on one node. Its processes share
   memory too. Those of its other jobs have local ranks below 0, or from local_size on
   (weft_proc_in_family). The difference of two local ranks is the same in every process. */
#ifndef WEFT_NODE_H
#define WEFT_NODE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/uio.h>
#include <weft/error.h>

enum { WEFT_CACHE_LINE = 128 }; /* words that different processes write stay this far apart */

/* Equal in the processes that share memory, and 0 in one that could not join. Being on one node
   is not enough: processes in different network namespaces, for example, have different memory. */
uint64_t weft_node_token(void);

/* Whether the node has more ranks than cores for them. */
bool weft_node_is_crowded(void);

/* The package, NUMA domain and L3 cache to which this process was bound when it first asked. Each
   number is equal in the processes that share that domain, or negative if there is no single one.
 */
enum { WEFT_LOCALITY_LEVELS = 3 };
typedef struct weft_locality {
    int domains[WEFT_LOCALITY_LEVELS];
} weft_locality;

weft_locality weft_node_locality(void);

/* All shared memory starts zeroed, at a page boundary, and uses physical memory only where it is
   touched. */

/* Maps the memory that every local rank of our job gets under this name and size, with no message
   between them. It lasts until exit. */
int weft_node_area(const char *name, size_t bytes, void **memory);

typedef struct weft_segment {
    void *memory;
    size_t bytes;
    uint64_t name;
} weft_segment;

/* Makes memory for `users` processes, this one included; the others attach by name and size. It
   is freed when all of them have detached, or have failed to attach. A name is never 0. Attaching
   fails in another job, and in a process whose weft_node_token is not the creator's. */
int weft_segment_create(size_t bytes, int users, weft_segment *segment);
int weft_segment_attach(uint64_t name, size_t bytes, weft_segment *segment);
void weft_segment_detach(weft_segment *segment);

/* The next four functions are only for a process whose weft_node_token is not 0. */
typedef struct weft_local_ranks {
    int first, end; /* all local ranks so far lie in this range */
    int nobody;     /* above all that there will be; it never joins, and never sleeps */
} weft_local_ranks;

weft_local_ranks weft_family_ranks(void);

/* As weft_node_area and weft_segment_create, for all jobs of the family. */
int weft_family_area(const char *name, size_t bytes, void **memory);
int weft_family_segment_create(size_t bytes, int users, weft_segment *segment);

/* Maps the one area that this process and a process of another job have together; it is btl/sm's.
   Unmap it when the peer table reports that peer's end. The range is used again afterwards. */
int weft_family_pair_area(int local_rank, size_t bytes, void **memory);

typedef struct weft_doorbell {
    _Alignas(WEFT_CACHE_LINE) _Atomic uint32_t asleep;
} weft_doorbell;

extern weft_doorbell *weft_doorbells;
void weft_doorbell_wake(int local_rank);

/* Call it after a store that the other process may be waiting for. It needs no fence: a sleeper
   looks once more when any store that raced with its falling asleep has landed. */
static inline void weft_doorbell_ring(int local_rank)
{
    atomic_signal_fence(memory_order_seq_cst);
    if (WEFT_UNLIKELY(
            atomic_load_explicit(&weft_doorbells[local_rank].asleep, memory_order_relaxed)))
        weft_doorbell_wake(local_rank);
}

/* Whether we may read and write the private memory of a process that has joined. */
bool weft_node_can_copy(int local_rank);

/* Each copies all of `remote`, whose addresses are the other process's. The two lists hold the
   same number of bytes, in any number of pieces. */
int weft_node_read(int local_rank, const struct iovec *local, size_t local_count,
                   const struct iovec *remote, size_t remote_count);
int weft_node_write(int local_rank, const struct iovec *local, size_t local_count,
                    const struct iovec *remote, size_t remote_count);

#endif
