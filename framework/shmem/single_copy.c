/* Single copy between the private memories of two processes, with cross-memory attach. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "mca/param.h"
#include "shmem/node_file.h"
#include "util/valgrind.h"

enum { UNTRIED, ALLOWED, REFUSED };

static bool enabled;
static uint64_t our_probe_word;
static uint8_t *permissions; /* by index in the family's table */

WEFT_CORE_PARAMS({"single_copy", WEFT_PARAM_BOOL, "true", &enabled,
                  .help = "Copy straight between the ranks of a node, where the kernel allows it"})

static uint64_t probe_value(int local_rank)
{
    return weft_node.family.header->token + (uint64_t)weft_member_index(local_rank);
}

/* Valgrind would report what another process writes into this one as uninitialised. */
void weft_single_copy_describe(weft_node_member *self)
{
    if (!enabled || weft_is_under_valgrind())
        return;
    our_probe_word = probe_value(weft_node.rank);
    self->pid = getpid();
    self->probe_word = &our_probe_word;
}

/* Under Yama, this admits the launcher's descendants. Without Yama it fails, harmlessly. */
void weft_single_copy_admit_others(void)
{
    if (our_probe_word)
        prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
}

/* Reading the right value also proves that the pid names the same process in our pid namespace. */
static bool can_read_probe_word(int local_rank)
{
    const weft_node_member *peer = &weft_node.members[local_rank];
    uint64_t found = 0;
    struct iovec local = {&found, sizeof found}, remote = {(void *)peer->probe_word, sizeof found};
    return peer->probe_word &&
           process_vm_readv(peer->pid, &local, 1, &remote, 1, 0) == sizeof found &&
           found == probe_value(local_rank);
}

bool weft_node_can_copy(int local_rank)
{
    if (!enabled || !weft_node.members || !atomic_load(&weft_node.members[local_rank].joined))
        return false;
    if (!permissions)
        permissions = calloc((size_t)weft_member_count(weft_node.family.header), 1);
    uint8_t *known = permissions ? &permissions[weft_member_index(local_rank)] : NULL;
    if (known && *known == UNTRIED)
        *known = can_read_probe_word(local_rank) ? ALLOWED : REFUSED;
    return known && *known == ALLOWED;
}

void weft_single_copy_forget(int local_rank)
{
    if (permissions)
        permissions[weft_member_index(local_rank)] = UNTRIED;
}

/* What is left of a list. A call that stops inside a piece leaves the rest of it in `partial`. */
typedef struct pieces {
    const struct iovec *next;
    size_t count;
    struct iovec partial;
} pieces;

static void skip(pieces *list, size_t bytes)
{
    while (bytes > list->partial.iov_len ||
           (bytes == list->partial.iov_len && list->count && list->next->iov_len == 0)) {
        bytes -= list->partial.iov_len;
        list->partial = *list->next++;
        list->count--;
    }
    list->partial.iov_base = (char *)list->partial.iov_base + bytes;
    list->partial.iov_len -= bytes;
}

static const struct iovec *next_batch(const pieces *list, size_t *count)
{
    *count = list->partial.iov_len ? 1 : list->count < IOV_MAX ? list->count : IOV_MAX;
    return list->partial.iov_len ? &list->partial : list->next;
}

static int copy(bool write, int local_rank, pieces local, pieces remote)
{
    pid_t pid = weft_node.members[local_rank].pid;
    for (ssize_t copied = 0;;) {
        size_t local_count, remote_count;
        skip(&local, (size_t)copied);
        skip(&remote, (size_t)copied);
        const struct iovec *here = next_batch(&local, &local_count);
        const struct iovec *there = next_batch(&remote, &remote_count);
        if (remote_count == 0)
            return WEFT_SUCCESS;
        copied = (write ? process_vm_writev : process_vm_readv)(pid, here, local_count, there,
                                                                remote_count, 0);
        if (copied <= 0)
            return weft_error(WEFT_ERR_OTHER, "cannot %s the memory of process %d at %p: %m%s",
                              write ? "write to" : "read from", (int)pid, there->iov_base,
                              errno == EPERM ? "; set single_copy to false" : "");
    }
}

int weft_node_read(int local_rank, const struct iovec *local, size_t local_count,
                   const struct iovec *remote, size_t remote_count)
{
    return copy(false, local_rank, (pieces){.next = local, .count = local_count},
                (pieces){.next = remote, .count = remote_count});
}

int weft_node_write(int local_rank, const struct iovec *local, size_t local_count,
                    const struct iovec *remote, size_t remote_count)
{
    return copy(true, local_rank, (pieces){.next = local, .count = local_count},
                (pieces){.next = remote, .count = remote_count});
}
