/* Joining the node: one anonymous file holds all that a job's local processes share. */
#include "shmem/node.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>
#include <weft/descriptor.h>

#include "shmem/doorbell.h"
#include "shmem/handover.h"
#include "shmem/quota.h"
#include "shmem/roster.h"

weft_node_state weft_node;

static void *roster_memory;
static char refusal[256] = "MPI has not started";

static size_t doorbells_offset(void)
{
    size_t bytes = sizeof(weft_roster) + (size_t)weft_node.size * sizeof(weft_member);
    return (bytes + WEFT_CACHE_LINE - 1) / WEFT_CACHE_LINE * WEFT_CACHE_LINE;
}

static size_t holes_offset(void)
{
    return doorbells_offset() + (size_t)weft_node.size * sizeof(weft_doorbell);
}

static size_t roster_bytes(void)
{
    return weft_whole_pages(holes_offset() + WEFT_NODE_HOLES * sizeof(weft_extent));
}

static int write_roster(int file)
{
    WEFT_TRY(weft_node_extend(file, roster_bytes()));
    WEFT_TRY(weft_node_map(file, 0, roster_bytes(), &roster_memory));
    weft_roster *roster = roster_memory;
    roster->end = roster_bytes();
    if (weft_node.size > 1)
        roster->quota = weft_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    if (getrandom(&roster->token, sizeof roster->token, 0) != sizeof roster->token)
        return weft_error(WEFT_ERR_OTHER, "cannot get random bytes: %m");
    roster->token |= 1;
    return weft_extents_init(roster);
}

static int make_file(int *file)
{
    *file = weft_descriptor(memfd_create("weft", MFD_CLOEXEC));
    if (*file < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot make shared memory: %m");
    int result = write_roster(*file);
    if (result != WEFT_SUCCESS)
        close(*file);
    return result;
}

static void add_our_cpus(weft_roster *roster)
{
    union {
        cpu_set_t set;
        uint64_t words[WEFT_CPU_WORDS];
    } mask;
    /* The call fails only on a machine with more processors than the set has bits. */
    bool known = sched_getaffinity(0, sizeof mask.set, &mask.set) == 0;
    for (int word = 0; word < WEFT_CPU_WORDS; word++)
        atomic_fetch_or(&roster->cpus[word], known ? mask.words[word] : UINT64_MAX);
}

static int join(uint64_t node)
{
    WEFT_TRY(weft_handover_obtain(node, weft_node.size, make_file, &weft_node.file));
    if (!roster_memory)
        WEFT_TRY(weft_node_map(weft_node.file, 0, roster_bytes(), &roster_memory));
    weft_roster *roster = roster_memory;
    weft_doorbell *doorbells = (weft_doorbell *)((char *)roster + doorbells_offset());
    WEFT_TRY(weft_doorbell_open(doorbells, roster->token, weft_node.rank));

    weft_member *self = &roster->members[weft_node.rank];
    weft_single_copy_allow(self, roster->token + (uint64_t)weft_node.rank);
    add_our_cpus(roster);
    atomic_store(&self->joined, true);
    atomic_fetch_add(&roster->joined, 1);
    weft_node.holes = (weft_extent *)((char *)roster + holes_offset());
    weft_node.roster = roster;
    return WEFT_SUCCESS;
}

int weft_node_join(uint64_t node, int local_rank, int local_size)
{
    weft_node.rank = local_rank;
    weft_node.size = local_size;
    int result = join(node);
    if (result != WEFT_SUCCESS)
        snprintf(refusal, sizeof refusal, "%s", weft_message());
    weft_handover_serve(weft_node.roster && atomic_load(&weft_node.roster->joined) == local_size);
    return result;
}

int weft_node_refusal(void)
{
    return weft_error(WEFT_ERR_OTHER, "%s", refusal);
}

uint64_t weft_node_token(void)
{
    return weft_node.roster ? weft_node.roster->token : 0;
}

bool weft_node_has_joined(int local_rank)
{
    return weft_node.roster && local_rank >= 0 &&
           atomic_load(&weft_node.roster->members[local_rank].joined);
}

static int count_cores(weft_roster *roster)
{
    int cores = 0;
    for (int word = 0; word < WEFT_CPU_WORDS; word++)
        cores += __builtin_popcountll(atomic_load(&roster->cpus[word]));
    return cores < roster->quota ? cores : roster->quota;
}

bool weft_node_is_crowded(void)
{
    static bool crowded, settled;
    if (WEFT_LIKELY(settled) || !weft_node.roster)
        return crowded;
    /* Each member brings its own cores, so the answer may change until the last has joined. */
    settled = atomic_load(&weft_node.roster->joined) == weft_node.size;
    crowded = weft_node.size > 1 && weft_node.size > count_cores(weft_node.roster);
    return crowded;
}
