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

static bool enabled;

WEFT_CORE_PARAMS({"single_copy", WEFT_PARAM_BOOL, "true", &enabled,
                  .help = "Copy straight between the ranks of a node, where the kernel allows it"})

/* Valgrind would report what another process writes into this one as uninitialised. */
void weft_single_copy_allow(weft_node_member *self, uint64_t probe_word)
{
    static uint64_t kept;
    if (!enabled || weft_is_under_valgrind())
        return;
    kept = probe_word;
    self->pid = getpid();
    self->probe_word = &kept;
    /* Under Yama, this admits the launcher's descendants. Without Yama it fails, harmlessly. */
    if (weft_node.size > 1)
        prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
}

/* The word holds the node's token plus the local rank. Reading that value also proves that the pid
   names the same process in our pid namespace. */
static bool can_read_probe_word(int local_rank)
{
    const weft_node_member *peer = &weft_node.header->members[local_rank];
    uint64_t found = 0;
    struct iovec local = {&found, sizeof found}, remote = {(void *)peer->probe_word, sizeof found};
    return peer->probe_word &&
           process_vm_readv(peer->pid, &local, 1, &remote, 1, 0) == sizeof found &&
           found == weft_node.header->token + (uint64_t)local_rank;
}

bool weft_node_can_copy(int local_rank)
{
    enum { UNTRIED, ALLOWED, REFUSED };
    static uint8_t *permissions;
    if (!enabled || !weft_node_has_joined(local_rank))
        return false;
    if (!permissions)
        permissions = calloc((size_t)weft_node.size, 1);
    if (permissions && permissions[local_rank] == UNTRIED)
        permissions[local_rank] = can_read_probe_word(local_rank) ? ALLOWED : REFUSED;
    return permissions && permissions[local_rank] == ALLOWED;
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
    pid_t pid = weft_node.header->members[local_rank].pid;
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
