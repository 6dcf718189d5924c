/* The node's file, passed with SCM_RIGHTS over an abstract socket. */
#include "base/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>
#include <weft/error.h>

#include "base/abstract.h"
#include "base/clock.h"

static const int64_t RETRY_NS = 50 * WEFT_MICROSECOND, GIVE_UP_NS = 30 * WEFT_SECOND;

static struct {
    pthread_t thread;
    bool started;
    int listener, file, unserved;
    int spare; /* a descriptor to accept with, should the program use up the others */
} server = {.spare = -1};

/* One byte of data, with room for one descriptor. */
typedef struct parcel {
    struct msghdr message;
    struct iovec data;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
} parcel;

static void parcel_init(parcel *self)
{
    *self = (parcel){.message = {.msg_iov = &self->data,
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

static bool send_file(int connection)
{
    parcel out;
    parcel_init(&out);
    struct cmsghdr *rights = CMSG_FIRSTHDR(&out.message);
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), &server.file, sizeof(int));
    while (sendmsg(connection, &out.message, MSG_NOSIGNAL) != 1) {
        if (errno != EAGAIN && errno != ETOOMANYREFS)
            return false;
        weft_nap(RETRY_NS);
    }
    return true;
}

static void drop_spare(void)
{
    if (server.spare >= 0)
        close(server.spare);
    server.spare = -1;
}

static int accept_caller(void)
{
    int connection = accept4(server.listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection >= 0 || errno != EMFILE)
        return connection;
    drop_spare();
    return accept4(server.listener, NULL, NULL, SOCK_CLOEXEC);
}

static void *serve(void *unused)
{
    for (int connection; server.unserved > 0 && (connection = accept_caller()) >= 0;) {
        server.unserved -= is_our_user(connection) && send_file(connection);
        if (server.spare < 0)
            server.spare = dup3(server.listener, connection, O_CLOEXEC);
        else
            close(connection);
    }
    drop_spare();
    shutdown(server.listener, SHUT_RDWR);
    return unused;
}

static int start_server(int listener, int processes, int (*make)(int *file), int *file)
{
    if (listen(listener, processes) != 0 ||
        (server.spare = fcntl(listener, F_DUPFD_CLOEXEC, 0)) < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot listen for the node's other ranks: %m");
    WEFT_TRY(make(file));
    server.listener = listener;
    server.file = *file;
    server.unserved = processes - 1;

    sigset_t all, before; /* the program's signals are not for our thread */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    errno = pthread_create(&server.thread, NULL, serve, NULL);
    server.started = errno == 0;
    if (!server.started) {
        weft_set_message("cannot start a thread to hand over shared memory: %m");
        close(*file);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return server.started ? WEFT_SUCCESS : WEFT_ERR_OTHER;
}

/* WEFT_AGAIN where the server is not listening yet, or has just gone. */
static int receive_file(int connection, const weft_abstract_address *address, int *file)
{
    if (connect(connection, &address->generic, address->length) != 0)
        return weft_error(WEFT_AGAIN, "cannot reach the rank that holds shared memory: %m");
    if (!is_our_user(connection))
        return weft_error(WEFT_ERR_OTHER, "another user holds this job's socket, @%s",
                          address->local.sun_path + 1);
    parcel in;
    parcel_init(&in);
    if (TEMP_FAILURE_RETRY(recvmsg(connection, &in.message, MSG_CMSG_CLOEXEC)) != 1)
        return weft_error(WEFT_AGAIN, "the rank that holds shared memory did not hand it over");
    const struct cmsghdr *rights = CMSG_FIRSTHDR(&in.message);
    if (!rights || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != CMSG_LEN(sizeof(int)))
        return weft_error(WEFT_ERR_OTHER, "cannot take shared memory: too many open files");
    memcpy(file, CMSG_DATA(rights), sizeof(int));
    return WEFT_SUCCESS;
}

static int serve_or_receive(uint64_t job, int processes, int (*make)(int *file), int *file)
{
    weft_abstract_address address = weft_abstract_address_of("node", job, geteuid());
    int endpoint = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (endpoint < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot make a socket to find shared memory: %m");
    int result = bind(endpoint, &address.generic, address.length) == 0
                     ? start_server(endpoint, processes, make, file)
                     : receive_file(endpoint, &address, file);
    if (!server.started) {
        close(endpoint);
        drop_spare();
    }
    return result;
}

int weft_handover_obtain(uint64_t job, int processes, int (*make)(int *file), int *file)
{
    if (processes == 1)
        return make(file);
    for (int64_t end = weft_now() + GIVE_UP_NS; weft_now() < end; weft_nap(RETRY_NS)) {
        int result = serve_or_receive(job, processes, make, file);
        if (result != WEFT_AGAIN)
            return result;
    }
    return WEFT_ERR_OTHER;
}

bool weft_handover_is_ours(void)
{
    return server.started;
}

void weft_handover_stop(void)
{
    if (!server.started)
        return;
    shutdown(server.listener, SHUT_RDWR); /* makes accept fail */
    pthread_join(server.thread, NULL);
    close(server.listener);
    server.started = false;
}
