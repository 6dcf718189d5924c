/* The node's file, passed with SCM_RIGHTS over an abstract socket. The listening socket
   travels with it, so that any process that has the file can serve those that come later. */
#include "shmem/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <weft/descriptor.h>
#include <weft/wait.h>

#include "util/clock.h"
#include "util/start_thread.h"

static const int64_t RETRY_NS = 50 * WEFT_MICROSECOND, GIVE_UP_NS = 30 * WEFT_SECOND;

enum { FILE_SLOT, LISTENER_SLOT, FAMILY_SLOT };

static struct {
    bool should_serve;
    weft_node_descriptors files;
    atomic_int listener;
    atomic_int spare; /* a descriptor to accept with, should the program use up the others */
} server = {.listener = -1, .spare = -1};

/* One byte of data, with a control buffer for the descriptors. */
typedef struct descriptor_message {
    struct msghdr message;
    struct iovec data;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(WEFT_MAX_DESCRIPTORS * sizeof(int))];
} descriptor_message;

static void message_init(descriptor_message *self)
{
    *self = (descriptor_message){.message = {.msg_iov = &self->data,
                                             .msg_iovlen = 1,
                                             .msg_control = self->control,
                                             .msg_controllen = sizeof self->control},
                                 .data = {&self->byte, 1}};
}

static bool is_our_user(int connection)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
           peer.uid == geteuid();
}

bool weft_descriptors_send(int connection, const int *descriptors, int count)
{
    if (!is_our_user(connection))
        return false;
    size_t bytes = (size_t)count * sizeof *descriptors;
    descriptor_message out;
    message_init(&out);
    out.message.msg_controllen = CMSG_SPACE(bytes);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&out.message);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(bytes), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), descriptors, bytes);
    while (sendmsg(connection, &out.message, MSG_NOSIGNAL) != 1 &&
           (errno == EAGAIN || errno == ETOOMANYREFS))
        weft_nap(RETRY_NS);
    return true;
}

static void send_files(int connection)
{
    int sent[] = {[FILE_SLOT] = server.files.own,
                  [LISTENER_SLOT] = server.listener,
                  [FAMILY_SLOT] = server.files.family};
    weft_descriptors_send(connection, sent, FAMILY_SLOT + (server.files.family >= 0));
}

static void drop(atomic_int *descriptor)
{
    int held = atomic_exchange(descriptor, -1);
    if (held >= 0)
        close(held);
}

/* Whoever holds the listener must serve it, or a late process would wait there for ever. */
static void drop_listener(void)
{
    drop(&server.spare);
    drop(&server.listener);
}

static int accept_connection(void)
{
    int connection = weft_descriptor(accept4(server.listener, NULL, NULL, SOCK_CLOEXEC));
    if (connection >= 0 || errno != EMFILE)
        return connection;
    drop(&server.spare);
    return weft_descriptor(accept4(server.listener, NULL, NULL, SOCK_CLOEXEC));
}

/* It sleeps in poll, since a sleeping accept would reserve the lowest free descriptor. */
static void *serve(void *unused)
{
    prctl(PR_SET_NAME, WEFT_THREAD_NAME);
    struct pollfd listening = {.fd = server.listener, .events = POLLIN};
    while (TEMP_FAILURE_RETRY(poll(&listening, 1, -1)) == 1 && listening.revents == POLLIN) {
        int connection = accept_connection();
        if (connection < 0 && errno == EAGAIN) /* another process has accepted it */
            continue;
        if (connection < 0)
            break;
        send_files(connection);
        if (server.spare < 0)
            server.spare = dup3(server.listener, connection, O_CLOEXEC);
        else
            close(connection);
    }
    drop_listener();
    return unused;
}

static bool start_server(void)
{
    server.spare = fcntl(server.listener, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (pthread_atfork(NULL, NULL, drop_listener) != 0)
        return false;
    pthread_t thread;
    bool started = weft_start_thread(&thread, serve, NULL);
    if (started)
        pthread_detach(thread);
    return started;
}

static int make_and_listen(int listener, int processes, int (*make)(weft_node_descriptors *files))
{
    if (fcntl(listener, F_SETFL, O_NONBLOCK) != 0 || listen(listener, processes) != 0)
        return weft_error(WEFT_ERR_OTHER, "cannot listen for the node's other ranks: %m");
    WEFT_TRY(make(&server.files));
    server.listener = listener;
    server.should_serve = true;
    return WEFT_SUCCESS;
}

int weft_descriptors_receive(int connection, const weft_abstract_address *address,
                             int descriptors[WEFT_MAX_DESCRIPTORS])
{
    if (connect(connection, &address->generic, address->length) != 0)
        return weft_error(WEFT_AGAIN, "cannot reach the rank that holds shared memory: %m");
    if (!is_our_user(connection))
        return weft_error(WEFT_ERR_OTHER, "another user holds this job's socket, @%s",
                          address->local.sun_path + 1);
    descriptor_message in;
    message_init(&in);
    /* If the server's program has closed its stdout, the accepted socket is descriptor 1 for a
       moment, and we may receive that program's output instead. Then we try again. */
    if (TEMP_FAILURE_RETRY(recvmsg(connection, &in.message, MSG_CMSG_CLOEXEC)) != 1 ||
        (in.message.msg_controllen == 0 && !(in.message.msg_flags & MSG_CTRUNC)))
        return weft_error(WEFT_AGAIN, "the rank that holds shared memory did not hand it over");
    /* The kernel passes only as many as we may open. */
    int received[WEFT_MAX_DESCRIPTORS] = {-1, -1, -1};
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&in.message);
    if (rights && rights->cmsg_type == SCM_RIGHTS)
        memcpy(received, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    for (int slot = 0; slot < WEFT_MAX_DESCRIPTORS; slot++)
        descriptors[slot] = weft_descriptor(received[slot]);
    if (descriptors[0] < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot allocate shared memory: too many open files");
    return WEFT_SUCCESS;
}

/* We can do without the listener. */
static int receive_files(int connection, const weft_abstract_address *address)
{
    int received[WEFT_MAX_DESCRIPTORS] = {-1, -1, -1};
    int result = weft_descriptors_receive(connection, address, received);
    server.files = (weft_node_descriptors){received[FILE_SLOT], received[FAMILY_SLOT]};
    server.listener = received[LISTENER_SLOT];
    return result;
}

static int make_or_receive(uint64_t node, int processes, int (*make)(weft_node_descriptors *files))
{
    weft_abstract_address address = weft_abstract_address_of("node", node, geteuid());
    int endpoint = weft_descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (endpoint < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot make a socket to find shared memory: %m");
    int result = bind(endpoint, &address.generic, address.length) == 0
                     ? make_and_listen(endpoint, processes, make)
                     : receive_files(endpoint, &address);
    if (endpoint != server.listener)
        close(endpoint);
    return result;
}

int weft_handover_obtain(uint64_t node, int processes, int (*make)(weft_node_descriptors *files),
                         weft_node_descriptors *files)
{
    if (processes == 1)
        return make(files);
    for (int64_t end = weft_now() + GIVE_UP_NS; weft_now() < end; weft_nap(RETRY_NS)) {
        int result = make_or_receive(node, processes, make);
        *files = server.files;
        if (result != WEFT_AGAIN)
            return result;
    }
    return WEFT_ERR_OTHER;
}

void weft_handover_volunteer(void)
{
    server.should_serve = true;
}

void weft_handover_serve(bool all_have_joined)
{
    if (server.listener < 0)
        return;
    if (all_have_joined)
        shutdown(server.listener, SHUT_RDWR); /* ends the threads of all processes */
    if (all_have_joined || !server.should_serve || !start_server())
        drop_listener();
}
