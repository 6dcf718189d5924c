/* The family's table of members: who is alive, and which entries can be used again.

   Both are kept as POSIX record locks on the family's file. The kernel releases those when a
   process exits or calls exec, and a forked child does not inherit them. A member holds a write
   lock on its life byte. Every process that may still use an entry, or memory that it shares with
   that member alone, holds a read lock on the entry's pin byte. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <weft/util.h>

#include "shmem/node.h"
#include "shmem/node_file.h"

static const off_t FIRST_PIN_BYTE = (off_t)1 << 30;

typedef struct pair_area {
    _Atomic uint64_t offset, bytes;
} pair_area;

static struct flock life_lock(int local_rank)
{
    return (struct flock){.l_type = F_WRLCK, .l_start = weft_member_index(local_rank), .l_len = 1};
}

void weft_member_show_life(void)
{
    if (!weft_node.members || weft_member_shows_life(weft_node.rank))
        return;
    struct flock lock = life_lock(weft_node.rank);
    atomic_store(&weft_node.members[weft_node.rank].holds_life_lock,
                 fcntl(weft_node.family.descriptor, F_SETLK, &lock) == 0);
}

void weft_member_set_active(bool active)
{
    if (weft_node.members)
        atomic_store(&weft_node.members[weft_node.rank].is_active, active);
}

bool weft_member_shows_life(int local_rank)
{
    return weft_node.members && atomic_load(&weft_node.members[local_rank].holds_life_lock);
}

bool weft_member_is_active(int local_rank)
{
    return atomic_load(&weft_node.members[local_rank].is_active);
}

bool weft_member_has_ended(int local_rank)
{
    if (!weft_member_shows_life(local_rank))
        return false;
    struct flock lock = life_lock(local_rank);
    return fcntl(weft_node.family.descriptor, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

static bool set_pins(short type, int first, int count)
{
    struct flock lock = {.l_type = type, .l_start = FIRST_PIN_BYTE + first, .l_len = count};
    return fcntl(weft_node.family.descriptor, F_SETLK, &lock) == 0;
}

static bool is_held_by_another(void)
{
    return errno == EAGAIN || errno == EACCES;
}

static int lock_failure(void)
{
    return weft_error(WEFT_ERR_OTHER, "cannot lock the node's shared memory: %m");
}

/* The table is triangular, so the pairs of low entries lie together. Two ranks of the job that
   made the file are never a pair, and have no place in it. */
static size_t pair_index(int one, int other)
{
    size_t low = (size_t)weft_min(one, other), high = (size_t)weft_max(one, other);
    size_t size = (size_t)weft_node.family.header->size;
    return (high * (high - 1) - size * (size - 1)) / 2 + low;
}

static int map_pairs(pair_area **table)
{
    static void *memory;
    weft_node_header *header = weft_node.family.header;
    size_t bytes = weft_whole_pages(pair_index(0, weft_member_count(header)) * sizeof **table);
    void *mapped = memory;
    if (!mapped)
        WEFT_TRY(weft_node_map_agreed(&weft_node.family, &header->pairs, bytes, &mapped));
    *table = memory = mapped;
    return WEFT_SUCCESS;
}

int weft_family_pair_area(int local_rank, size_t bytes, void **memory)
{
    pair_area *pair;
    WEFT_TRY(map_pairs(&pair));
    pair += pair_index(weft_member_index(weft_node.rank), weft_member_index(local_rank));
    uint64_t agreed = 0;
    bytes = weft_whole_pages(bytes);
    if (!atomic_compare_exchange_strong(&pair->bytes, &agreed, bytes) && agreed != bytes)
        return weft_error(WEFT_ERR_INTERN, "two processes disagree on the size of their area");
    return weft_node_map_agreed(&weft_node.family, &pair->offset, bytes, memory);
}

/* The job that takes the pair's other entry may be doing the same. Whichever gets the size frees
   the area. Neither entry is in use again before its job has started MPI, so both are done. */
static void free_pair_area(pair_area *pair)
{
    uint64_t bytes = atomic_exchange(&pair->bytes, 0);
    uint64_t offset = bytes ? atomic_exchange(&pair->offset, 0) : 0;
    if (offset)
        weft_extent_free(&weft_node.family, offset, bytes);
}

static void clear_entries(pair_area *pairs, int first, int end)
{
    weft_node_header *header = weft_node.family.header;
    int used = atomic_load(&header->member_end);
    for (int member = first; member < weft_min(end, used); member++) {
        memset(&header->members[member], 0, sizeof *header->members);
        for (int other = 0; other < used; other++)
            if (other != member)
                free_pair_area(&pairs[pair_index(member, other)]);
    }
    while (used < end && !atomic_compare_exchange_weak(&header->member_end, &used, end)) {
    }
}

int weft_family_claim(int *first_member)
{
    const weft_node_header *header = weft_node.family.header;
    pair_area *pairs;
    WEFT_TRY(map_pairs(&pairs));
    for (int first = header->size; first + weft_node.size < weft_member_count(header); first++) {
        if (set_pins(F_WRLCK, first, weft_node.size)) {
            clear_entries(pairs, first, first + weft_node.size);
            *first_member = first;
            return set_pins(F_RDLCK, first, weft_node.size) ? WEFT_SUCCESS : lock_failure();
        }
        if (!is_held_by_another())
            return lock_failure();
    }
    return weft_decline("the node has over %d spawned processes", WEFT_SPAWNED_MEMBERS);
}

int weft_family_pin_job(void)
{
    return set_pins(F_RDLCK, weft_member_index(0), weft_node.size) ? WEFT_SUCCESS : lock_failure();
}

static bool is_entry_of(const weft_node_member *member, weft_proc_id id)
{
    return atomic_load(&member->joined) && member->job == id.job && member->rank == id.rank;
}

int weft_family_meet(weft_proc_id id, int *local_rank)
{
    const weft_node_header *header = weft_node.family.header;
    int index = 0, end = weft_node.members ? atomic_load(&header->member_end) : 0;
    while (index < end && !is_entry_of(&header->members[index], id))
        index++;
    if (index == end)
        return WEFT_DECLINED;
    if (!set_pins(F_RDLCK, index, 1))
        return is_held_by_another() ? WEFT_DECLINED : lock_failure();
    *local_rank = index - weft_member_index(0);
    /* Its process may have ended, and another may have taken the entry before we pinned it. */
    if (!is_entry_of(&header->members[index], id)) {
        weft_family_release(*local_rank);
        return WEFT_DECLINED;
    }
    weft_member_show_life();
    weft_single_copy_admit_others();
    return WEFT_SUCCESS;
}

void weft_family_release(int local_rank)
{
    weft_single_copy_forget(local_rank);
    set_pins(F_UNLCK, weft_member_index(local_rank), 1);
}

weft_local_ranks weft_family_ranks(void)
{
    const weft_node_header *header = weft_node.family.header;
    int first = -weft_member_index(0);
    return (weft_local_ranks){.first = first,
                              .end = first + atomic_load(&header->member_end),
                              .nobody = first + weft_member_count(header) - 1};
}
