/* An invitation is an abstract socket, from which one process can receive the family's file. That
   process passes it on to the other local ranks of its job. */
#include "shmem/invitation.h"

#include <weft/descriptor.h>

#include "shmem/handover.h"
#include "shmem/node_file.h"

static weft_abstract_address address_of(uint64_t key)
{
    return weft_abstract_address_of("family", key, geteuid());
}

int weft_invitation_open(uint64_t key)
{
    if (!weft_node.members)
        return -1;
    weft_abstract_address address = address_of(key);
    int listener = weft_descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (listener < 0 ||
        (bind(listener, &address.generic, address.length) == 0 && listen(listener, 1) == 0))
        return listener;
    close(listener);
    return -1;
}

/* After a failure too the listener must be closed, or the child would wait for ever. */
bool weft_invitation_serve(int listener)
{
    int connection = weft_descriptor(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
    if (connection < 0)
        return errno != EAGAIN;
    bool is_sent = weft_descriptors_send(connection, &weft_node.family.descriptor, 1);
    close(connection);
    return is_sent;
}

int weft_invitation_accept(uint64_t key)
{
    weft_abstract_address address = address_of(key);
    int received[WEFT_MAX_DESCRIPTORS];
    int connection = weft_descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (connection < 0)
        return -1;
    int result = weft_descriptors_receive(connection, &address, received);
    close(connection);
    return result == WEFT_SUCCESS ? received[0] : -1;
}
