/* Joining the node: one anonymous file holds all that a job's local processes share. */
#include "shmem/node.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>
#include <weft/descriptor.h>

#include "shmem/doorbell.h"
#include "shmem/handover.h"
#include "shmem/node_file.h"
#include "shmem/quota.h"

weft_node_state weft_node;

static void *header_memory;
static char join_error[256] = "MPI has not started";

static size_t doorbells_offset(void)
{
    size_t bytes = sizeof(weft_node_header) + (size_t)weft_node.size * sizeof(weft_node_member);
    return (bytes + WEFT_CACHE_LINE - 1) / WEFT_CACHE_LINE * WEFT_CACHE_LINE;
}

static size_t holes_offset(void)
{
    return doorbells_offset() + (size_t)weft_node.size * sizeof(weft_doorbell);
}

static size_t header_bytes(void)
{
    return weft_whole_pages(holes_offset() + WEFT_NODE_HOLES * sizeof(weft_extent));
}

static int write_header(int file)
{
    WEFT_TRY(weft_node_extend(file, header_bytes()));
    WEFT_TRY(weft_node_map(file, 0, header_bytes(), &header_memory));
    weft_node_header *header = header_memory;
    header->end = header_bytes();
    if (weft_node.size > 1)
        header->quota = weft_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    if (getrandom(&header->token, sizeof header->token, 0) != sizeof header->token)
        return weft_error(WEFT_ERR_OTHER, "cannot get random bytes: %m");
    header->token |= 1;
    return weft_extents_init(header);
}

static int make_file(int *file)
{
    *file = weft_descriptor(memfd_create("weft", MFD_CLOEXEC));
    if (*file < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot make shared memory: %m");
    int result = write_header(*file);
    if (result != WEFT_SUCCESS)
        close(*file);
    return result;
}

static void add_our_cpus(weft_node_header *header)
{
    union {
        cpu_set_t set;
        uint64_t words[WEFT_CPU_WORDS];
    } mask;
    /* The call fails only on a machine with more processors than the set has bits. */
    bool known = sched_getaffinity(0, sizeof mask.set, &mask.set) == 0;
    for (int word = 0; word < WEFT_CPU_WORDS; word++)
        atomic_fetch_or(&header->cpus[word], known ? mask.words[word] : UINT64_MAX);
}

static int join(uint64_t node)
{
    WEFT_TRY(weft_handover_obtain(node, weft_node.size, make_file, &weft_node.file));
    if (!header_memory)
        WEFT_TRY(weft_node_map(weft_node.file, 0, header_bytes(), &header_memory));
    weft_node_header *header = header_memory;
    weft_doorbell *doorbells = (weft_doorbell *)((char *)header + doorbells_offset());
    WEFT_TRY(weft_doorbell_open(doorbells, header->token, weft_node.rank));

    weft_node_member *self = &header->members[weft_node.rank];
    weft_single_copy_allow(self, header->token + (uint64_t)weft_node.rank);
    add_our_cpus(header);
    atomic_store(&self->joined, true);
    atomic_fetch_add(&header->joined, 1);
    weft_node.holes = (weft_extent *)((char *)header + holes_offset());
    weft_node.header = header;
    return WEFT_SUCCESS;
}

int weft_node_join(uint64_t node, int local_rank, int local_size)
{
    weft_node.rank = local_rank;
    weft_node.size = local_size;
    int result = join(node);
    if (result != WEFT_SUCCESS)
        snprintf(join_error, sizeof join_error, "%s", weft_message());
    weft_handover_serve(weft_node.header && atomic_load(&weft_node.header->joined) == local_size);
    return result;
}

int weft_node_join_error(void)
{
    return weft_error(WEFT_ERR_OTHER, "%s", join_error);
}

uint64_t weft_node_token(void)
{
    return weft_node.header ? weft_node.header->token : 0;
}

bool weft_node_has_joined(int local_rank)
{
    return weft_node.header && local_rank >= 0 &&
           atomic_load(&weft_node.header->members[local_rank].joined);
}

static int count_cores(weft_node_header *header)
{
    int cores = 0;
    for (int word = 0; word < WEFT_CPU_WORDS; word++)
        cores += __builtin_popcountll(atomic_load(&header->cpus[word]));
    return cores < header->quota ? cores : header->quota;
}

bool weft_node_is_crowded(void)
{
    static bool crowded, is_final;
    if (WEFT_LIKELY(is_final) || !weft_node.header)
        return crowded;
    /* Each member brings its own cores, so the answer may change until the last has joined. */
    is_final = atomic_load(&weft_node.header->joined) == weft_node.size;
    crowded = weft_node.size > 1 && weft_node.size > count_cores(weft_node.header);
    return crowded;
}
