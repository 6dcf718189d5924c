/* Waking another process of the node. */
#include "shmem/doorbell.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>
#include <weft/descriptor.h>
#include <weft/wait.h>

#include "util/abstract.h"

weft_doorbell *weft_doorbells;

static int own_socket = -1;
static weft_doorbell *own_word;

/* The job is part of the name, since an earlier holder of the entry may have left its socket to a
   forked child. */
static weft_abstract_address address_of(int local_rank)
{
    const weft_node_header *family = weft_node.family.header;
    int index = weft_member_index(local_rank);
    return weft_abstract_address_of("doorbell", family->token ^ family->members[index].job, index);
}

static int new_socket(void)
{
    return weft_descriptor(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

int weft_doorbell_open(weft_node_member *members)
{
    _Static_assert(sizeof *members == sizeof *weft_doorbells, "the members are the doorbells");
    weft_abstract_address address = address_of(weft_node.rank);
    int descriptor = new_socket();
    if (descriptor < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot make the doorbell's socket: %m");
    if (bind(descriptor, &address.generic, address.length) != 0) {
        weft_set_message("cannot bind the doorbell's socket: %m");
        close(descriptor);
        return WEFT_ERR_OTHER;
    }
    own_socket = descriptor;
    weft_doorbells = &members->doorbell;
    own_word = &members[weft_node.rank].doorbell;
    return WEFT_SUCCESS;
}

static bool ring(int through, int local_rank)
{
    weft_abstract_address address = address_of(local_rank);
    return sendto(through, "", 1, MSG_NOSIGNAL, &address.generic, address.length) == 1;
}

void weft_doorbell_wake(int local_rank)
{
    if (!atomic_exchange(&weft_doorbells[local_rank].asleep, 0))
        return;
    if (ring(own_socket, local_rank) || errno != EAGAIN)
        return;
    /* If the receiver's queue is full, it will wake anyway. But unread datagrams also count against
       the sender's buffer, so after waking hundreds of ranks our own socket may be the full one. */
    int fresh = new_socket();
    if (fresh >= 0) {
        ring(fresh, local_rank);
        close(fresh);
    }
}

int weft_doorbell_arm(void)
{
    if (!own_word)
        return WEFT_ARM_DOORBELL;
    atomic_exchange(&own_word->asleep, 1);
    return own_socket;
}

/* A datagram that arrives after this only causes one spurious wake-up. */
void weft_doorbell_disarm(void)
{
    if (!own_word)
        return;
    atomic_exchange(&own_word->asleep, 0);
    recv(own_socket, &(char){0}, 1, 0);
}
