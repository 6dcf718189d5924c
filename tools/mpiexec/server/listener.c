/* An abstract socket for ranks that have lost their inherited one. A client binds a name that ends
   in the inode of the lost socket, so we know its rank without waiting for a message. */
#include "listener.h"

#include "../job/ending.h"
#include "pmi.h"
#include "util/abstract.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static watch listener;
static uint64_t key;

static rank *rank_named_by(const weft_abstract_address *peer_name)
{
    const char *dash = strrchr(peer_name->local.sun_path + 1, '-');
    uint64_t inode = dash ? strtoull(dash + 1, NULL, 10) : 0;
    FOR_EACH_RANK (each)
        if (inode && each->socket_inode == inode)
            return each;
    return NULL;
}

static bool is_our_user(int connection)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
           peer.uid == geteuid();
}

static void accept_rank(void *unused, short found)
{
    (void)unused, (void)found;
    weft_abstract_address peer_name = {.length =
                                           sizeof peer_name.local - 1}; /* keeps a final zero */
    int connection =
        accept4(listener.descriptor, &peer_name.generic, &peer_name.length, SOCK_CLOEXEC);
    if (connection >= 0) {
        rank *client = is_our_user(connection) ? rank_named_by(&peer_name) : NULL;
        if (!client || !pmi_reopen(client, connection))
            close(connection);
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
        if (end_job(STATUS_FAILED))
            say("mpiexec: cannot accept a connection from a rank: %s", strerror(errno));
        watch_close(&listener);
    }
}

void listener_start(void)
{
    if (getrandom(&key, sizeof key, 0) != sizeof key)
        die(STATUS_FAILED, "cannot generate a name for the ranks' socket: %m");
    weft_abstract_address address = weft_abstract_address_of("mpiexec", key, 0);
    int endpoint = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (endpoint < 0 || bind(endpoint, &address.generic, address.length) != 0 ||
        listen(endpoint, SOMAXCONN) != 0)
        die(STATUS_FAILED, "cannot listen for the ranks: %m");
    listener = (watch){.descriptor = endpoint, .events = POLLIN, .ready = accept_rank};
    loop_add(&listener);
}

uint64_t listener_key(void)
{
    return key;
}
