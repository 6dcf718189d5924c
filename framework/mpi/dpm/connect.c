/* Ports and their names, and connecting to and disconnecting from other jobs. */
#include "mca/param.h"
#include "mpi/comm/construct.h"
#include "mpi/comm/intercomm.h"
#include "mpi/dpm/port.h"
#include "mpi/dpm/processes.h"
#include "mpi/errors/errhandler.h"
#include "mpi/init/session.h"
#include "pml/transfer.h"
#include "proc/comm.h"
#include "proc/runtime.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <weft/collectives.h>

static int64_t connect_timeout;

WEFT_CORE_PARAMS({"port_timeout", WEFT_PARAM_INT, "120", &connect_timeout,
                  .help = "Seconds for which MPI_Comm_connect waits to be accepted"})

typedef struct socket_link {
    weft_leader_link link;
    int socket;
} socket_link;

static int sendrecv(weft_leader_link *link, const void *ours, size_t our_bytes, void *theirs,
                    size_t their_bytes)
{
    return weft_socket_swap(((socket_link *)link)->socket, ours, our_bytes, theirs, their_bytes);
}

int weft_intercomm_over_socket(weft_comm *local, int leader, int result, int socket,
                               weft_comm **made)
{
    bool has_socket = local->rank == leader && result == WEFT_SUCCESS;
    socket_link link = {{sendrecv}, socket};
    /* A process that is never idle must also give up what it shares with jobs that have ended. */
    weft_peers_look_for_dead();
    weft_mpiexec_set_connected(true);
    result = weft_intercomm_connect(local, leader, result, &link.link, NULL, made);
    if (has_socket)
        close(socket);
    return result;
}

int weft_open_port(const weft_info *info, weft_text port)
{
    (void)info;
    char name[WEFT_PORT_NAME_BYTES];
    WEFT_TRY(weft_port_open(name));
    weft_text_fill(port, name);
    return WEFT_SUCCESS;
}

int weft_close_port(const char *port)
{
    return weft_port_close(port);
}

static int connect_at(const char *port,
                      int (*reach)(const char *name, int64_t seconds, int *socket), int64_t seconds,
                      const weft_info *info, int root, weft_comm *comm, weft_comm **made)
{
    WEFT_TRY(weft_require_intra(comm));
    int socket = -1, result = WEFT_SUCCESS;
    if (comm->rank == root) {
        weft_info_number(info, "timeout", &seconds);
        result = reach(port, seconds, &socket);
    }
    return weft_intercomm_over_socket(comm, root, result, socket, made);
}

int weft_comm_accept(const char *port, const weft_info *info, int root, weft_comm *comm,
                     weft_comm **made)
{
    return connect_at(port, weft_port_accept, -1, info, root, comm, made);
}

int weft_comm_connect(const char *port, const weft_info *info, int root, weft_comm *comm,
                      weft_comm **made)
{
    return connect_at(port, weft_port_connect, connect_timeout, info, root, comm, made);
}

static int exchange_magic(int socket)
{
    static const char magic[] = "weft joins 1";
    char answer[sizeof magic];
    WEFT_TRY(weft_socket_swap(socket, magic, sizeof magic, answer, sizeof answer));
    if (memcmp(magic, answer, sizeof answer) != 0)
        return weft_error(WEFT_ERR_OTHER, "the other end of the socket is not in MPI_Comm_join");
    return WEFT_SUCCESS;
}

/* MPI_COMM_SELF would not do: it may not exist, and other threads may be using it. */
static int comm_of_self(weft_comm **alone)
{
    const weft_object *self = weft_predefined[WEFT_ID_COMM_SELF];
    weft_errhandler *errhandler = self ? weft_errhandler_of(self) : weft_initial_errhandler();
    weft_group *group;
    WEFT_TRY(weft_group_of_pset("mpi://SELF", &group));
    int result = weft_comm_create_from_group(group, "", NULL, errhandler, alone);
    weft_release(&group->object);
    return result;
}

int weft_comm_join(int socket, weft_comm **made)
{
    if (fcntl(socket, F_GETFD) < 0)
        return weft_error(WEFT_ERR_ARG, "fd is %d, which is not open", socket);
    WEFT_TRY(exchange_magic(socket));
    weft_comm *alone;
    socket_link link = {{sendrecv}, socket};
    int result = comm_of_self(&alone);
    if (result != WEFT_SUCCESS)
        return weft_intercomm_refuse(&link.link, result);
    weft_mpiexec_set_connected(true);
    result = weft_intercomm_connect(alone, 0, WEFT_SUCCESS, &link.link, NULL, made);
    weft_release(&alone->object);
    return result;
}

/* Requests that the program still holds are in no list, so this searches the pool. MPI demands that
   they are completed or freed first, and then nothing refers to the communicator but its handle. */
static void await_held_requests(const weft_comm *comm)
{
    int own = comm->object.handles + weft_comm_is_parent(comm);
    weft_object *each;
    for (int index = WEFT_FIRST_INDEX;
         comm->object.references > own && (each = weft_object_at(WEFT_KIND_REQUEST, index));
         index++) {
        weft_request *request = (weft_request *)each;
        if (each->references == 0 || request->owner != &comm->object || !request->active)
            continue;
        weft_retain(each);
        weft_request_await(request);
        weft_release(each);
    }
}

static bool is_last_connection(const weft_comm *comm)
{
    if (!weft_comm_has_other_jobs(comm))
        return false;
    for (const weft_comm *each = weft_comm_after(NULL); each; each = weft_comm_after(each))
        if (each != comm && weft_comm_connects(each) && weft_comm_has_other_jobs(each))
            return false;
    return true;
}

int weft_comm_disconnect(weft_comm **comm)
{
    WEFT_TRY(weft_comm_retire(*comm));
    weft_await_abandoned(*comm);
    await_held_requests(*comm);
    if (is_last_connection(*comm))
        weft_mpiexec_set_connected(false);
    weft_release_children(*comm);
    WEFT_TRY(weft_barrier(*comm, NULL));
    return weft_comm_free(comm);
}

int weft_publish_name(const char *service, const weft_info *info, const char *port)
{
    (void)info;
    return weft_runtime_publish(service, port);
}

int weft_unpublish_name(const char *service, const weft_info *info, const char *port)
{
    (void)info, (void)port;
    return weft_runtime_unpublish(service);
}

int weft_lookup_name(const char *service, const weft_info *info, weft_text port)
{
    (void)info;
    char found[WEFT_BOOT_NAME_BYTES];
    WEFT_TRY(weft_runtime_look_up(service, found));
    weft_text_fill(port, found);
    return WEFT_SUCCESS;
}
