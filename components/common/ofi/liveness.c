/* Finds dead peers on providers that run over TCP. A reliable datagram endpoint reports no failure
   of a peer that we only receive from, and refuses a send to a dead peer just as it does to one
   that is outside MPI.

   The address of such an endpoint is a listening socket. So an idle process opens a connection to
   it, and never uses that. The peer's kernel accepts it whatever the peer is doing, closes it when
   the peer dies, and refuses the next one. Only the refusal counts as a death. */
#include "private.h"

#include <errno.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/resource.h>
#include <weft/descriptor.h>

static const int64_t PERIOD_NS = 400 * WEFT_MILLISECOND;

static void close_monitor(ofi_endpoint *peer)
{
    close(peer->monitor);
    peer->monitor = 0;
}

/* Gives the connection's error, if it has one already. */
static int open_monitor(ofi_endpoint *peer)
{
    const struct sockaddr *address = (const void *)card_of(peer)->name;
    socklen_t bytes =
        address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    int made =
        weft_descriptor(socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (made < 0)
        return 0;
    peer->monitor = made;
    /* Half of the descriptors stay for the provider and the program. */
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) != 0 || (rlim_t)made > files.rlim_cur / 2)
        return EMFILE;
    return connect(made, address, bytes) == 0 || errno == EINPROGRESS ? 0 : errno;
}

static int monitor_error(const ofi_endpoint *peer)
{
    int error = 0;
    if (poll(&(struct pollfd){.fd = peer->monitor, .events = POLLRDHUP}, 1, 0) <= 0)
        return 0;
    getsockopt(peer->monitor, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    return error ? error : ECONNRESET;
}

static void check_peer(ofi_endpoint *peer)
{
    int error = peer->monitor ? monitor_error(peer) : 0;
    if (error && error != ECONNREFUSED)
        close_monitor(peer);
    if (!peer->monitor)
        error = open_monitor(peer);
    if (error)
        close_monitor(peer);
    if (error != ECONNREFUSED)
        return;
    weft_set_message("%s", strerror(error));
    (void)weft_ofi_explain(peer, FI_ECONNREFUSED);
    weft_endpoint_fail(&peer->net);
}

void check_liveness(ofi_transport *self)
{
    int64_t now = weft_now();
    self->idle_polls = 0;
    if (now < self->next_liveness_check)
        return;
    bool is_first = !self->next_liveness_check; /* a short job opens no socket */
    self->next_liveness_check = now + PERIOD_NS;
    if (is_first || !ofi_runs_over_tcp(self->info))
        return;
    WEFT_FOR_EACH_PEER (each) {
        ofi_endpoint *peer = (ofi_endpoint *)net_endpoint_of(&self->net, each);
        /* The core watches the processes of this node. */
        if (peer->net.is_connected && each->state == WEFT_PEER_ALIVE &&
            weft_proc_local_rank(each->link.peer) < 0)
            check_peer(peer);
        else if (peer->monitor)
            close_monitor(peer);
    }
}
