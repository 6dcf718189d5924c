/* Joining the node: making or receiving the anonymous files that local processes share. */
#include "shmem/node.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>
#include <weft/descriptor.h>

#include "shmem/doorbell.h"
#include "shmem/handover.h"
#include "shmem/invitation.h"
#include "shmem/node_file.h"
#include "shmem/quota.h"

weft_node_state weft_node;

static uint64_t invitation_key;
static char join_error[256] = "MPI has not started";

/* The holes follow the members. `size` is the header's. */
static size_t holes_offset(int size)
{
    size_t members = (size_t)weft_member_count(&(weft_node_header){.size = size});
    return sizeof(weft_node_header) + members * sizeof(weft_node_member);
}

static size_t header_bytes(int size)
{
    return weft_whole_pages(holes_offset(size) + WEFT_NODE_HOLES * sizeof(weft_extent));
}

static int map_header(int descriptor, int size, weft_node_file *file)
{
    void *memory;
    WEFT_TRY(weft_node_map(descriptor, 0, header_bytes(size), &memory));
    *file = (weft_node_file){memory, (void *)((char *)memory + holes_offset(size)), descriptor};
    return WEFT_SUCCESS;
}

static int map_family_header(int descriptor)
{
    int size;
    if (pread(descriptor, &size, sizeof size, offsetof(weft_node_header, size)) != sizeof size)
        return weft_error(WEFT_ERR_OTHER, "cannot read the parents' shared memory: %m");
    return map_header(descriptor, size, &weft_node.family);
}

static int write_header(int file)
{
    WEFT_TRY(weft_node_extend(file, header_bytes(weft_node.size)));
    WEFT_TRY(map_header(file, weft_node.size, &weft_node.own));
    weft_node_header *header = weft_node.own.header;
    header->size = weft_node.size;
    header->member_end = weft_node.size;
    header->end = header_bytes(weft_node.size);
    if (weft_node.size > 1)
        header->quota = weft_cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    if (getrandom(&header->token, sizeof header->token, 0) != sizeof header->token)
        return weft_error(WEFT_ERR_OTHER, "cannot get random bytes: %m");
    header->token |= 1;
    return weft_extents_init(header);
}

/* Gives the family's file, or -1 if our job is to start a family of its own. */
static int enter_parents_family(void)
{
    int descriptor = invitation_key ? weft_invitation_accept(invitation_key) : -1, first;
    if (descriptor < 0)
        return -1;
    if (map_family_header(descriptor) != WEFT_SUCCESS ||
        weft_family_claim(&first) != WEFT_SUCCESS) {
        close(descriptor);
        return -1;
    }
    weft_node.own.header->first_member = first;
    return descriptor;
}

static int make_files(weft_node_descriptors *files)
{
    files->own = weft_descriptor(memfd_create("weft", MFD_CLOEXEC));
    if (files->own < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot make shared memory: %m");
    int result = write_header(files->own);
    if (result == WEFT_SUCCESS)
        files->family = enter_parents_family();
    else
        close(files->own);
    return result;
}

static int obtain_files(uint64_t node)
{
    weft_node_descriptors files;
    WEFT_TRY(weft_handover_obtain(node, weft_node.size, make_files, &files));
    bool is_maker = weft_node.own.header != NULL;
    if (!is_maker)
        WEFT_TRY(map_header(files.own, weft_node.size, &weft_node.own));
    if (weft_node.own.header->first_member == 0) {
        weft_node.family = weft_node.own;
        return WEFT_SUCCESS;
    }
    if (files.family < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot allocate shared memory: too many open files");
    if (!is_maker)
        WEFT_TRY(map_family_header(files.family));
    return weft_family_pin_job();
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

static int join(const weft_job *job, uint64_t node)
{
    WEFT_TRY(obtain_files(node));
    weft_node_member *members = &weft_node.family.header->members[weft_member_index(0)];
    weft_node_member *self = &members[weft_node.rank];
    self->job = job->id;
    self->rank = job->rank;
    WEFT_TRY(weft_doorbell_open(members));
    weft_single_copy_describe(self);
    if (weft_node.size > 1)
        weft_single_copy_admit_others();
    add_our_cpus(weft_node.own.header);
    atomic_store(&self->is_active, true);
    atomic_store(&self->joined, true);
    atomic_fetch_add(&weft_node.own.header->joined, 1);
    weft_node.members = members;
    return WEFT_SUCCESS;
}

int weft_node_join(const weft_job *job, uint64_t node, uint64_t invitation)
{
    weft_node.rank = job->local_rank;
    weft_node.size = job->local_size;
    invitation_key = invitation;
    int result = join(job, node);
    if (result != WEFT_SUCCESS)
        snprintf(join_error, sizeof join_error, "%s", weft_message());
    weft_handover_serve(weft_node.members &&
                        atomic_load(&weft_node.own.header->joined) == weft_node.size);
    return result;
}

int weft_node_join_error(void)
{
    return weft_error(WEFT_ERR_OTHER, "%s", join_error);
}

uint64_t weft_node_token(void)
{
    return weft_node.members ? weft_node.family.header->token : 0;
}

bool weft_node_has_joined(int local_rank)
{
    return weft_node.members && local_rank >= 0 &&
           atomic_load(&weft_node.members[local_rank].joined);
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
    if (WEFT_LIKELY(is_final) || !weft_node.members)
        return crowded;
    /* Each member brings its own cores, so the answer may change until the last has joined. */
    is_final = atomic_load(&weft_node.own.header->joined) == weft_node.size;
    crowded = weft_node.size > 1 && weft_node.size > count_cores(weft_node.own.header);
    return crowded;
}
