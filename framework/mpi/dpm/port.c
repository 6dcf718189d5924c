/* A port is named "weft://HOST:NUMBER/SECRET". A client sends the secret and waits for the server's
   reply. It echoes the reply, so that the server knows that it has not timed out meanwhile. */
#include "mpi/dpm/port.h"

#include "mca/param.h"
#include "proc/runtime.h"
#include "progress/report.h"
#include "util/clock.h"
#include "util/text.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/random.h>
#include <unistd.h>
#include <weft/descriptor.h>
#include <weft/process.h>
#include <weft/wait.h>

enum { SECRET_BYTES = 32, MAX_INCOMING = 64, HOST_BYTES = 200 };

static const char REPLY[8] = "weft 1\r\n";
static const char LOOPBACK[] = "127.0.0.1";
static const char *our_address;

WEFT_CORE_PARAMS({"port_address", WEFT_PARAM_STRING, "", &our_address,
                  .help = "Where MPI_Open_port and MPI_Comm_spawn listen; if empty, on loopback in "
                          "a job on one node, and else on all addresses"})

typedef struct incoming_connection {
    int socket;
    size_t received;
    char secret[SECRET_BYTES];
} incoming_connection;

typedef struct port {
    LIST_ENTRY(port) link;
    char name[WEFT_PORT_NAME_BYTES];
    int listener;
    int incoming_count; /* unauthenticated connections, the oldest first */
    incoming_connection incoming[MAX_INCOMING];
} port;

static LIST_HEAD(, port) ports;

/* An operation that is retried until it gives anything but WEFT_AGAIN. */
typedef struct attempt {
    int (*step)(struct attempt *attempt);
    const char *awaited;
    int64_t deadline;
    int result, error_number;
    int socket;
    const char *name;
    const char *ours;
    char *theirs;
    size_t our_bytes, their_bytes;
} attempt;

static bool is_over(void *subject)
{
    attempt *trying = subject;
    trying->result = trying->step(trying);
    trying->error_number = errno;
    if (trying->result != WEFT_AGAIN || weft_now() < trying->deadline)
        return trying->result != WEFT_AGAIN;
    trying->result = WEFT_ERR_PORT;
    trying->error_number = ETIMEDOUT;
    return true;
}

static void describe(void *subject, weft_report *report)
{
    weft_report_add(report, WEFT_OUTSIDER, "%s", ((const attempt *)subject)->awaited);
}

static bool has_no_work(void)
{
    return false;
}

static int wake_soon(void)
{
    return WEFT_ARM_POLL_ME;
}

/* A step may run in another thread, so it leaves its reason in errno and not in a message. */
static int wait_for_attempt(attempt *trying)
{
    weft_source clock = {.poll = has_no_work, .arm = wake_soon};
    weft_source_add(&clock);
    weft_wait(&(const weft_condition){is_over, describe}, trying);
    weft_source_remove(&clock);
    errno = trying->error_number;
    return trying->result;
}

static int64_t deadline_in(int64_t seconds)
{
    return seconds < 0 || seconds > INT32_MAX ? INT64_MAX : weft_now() + seconds * WEFT_SECOND;
}

/* The bytes that a send or recv has transferred, or -1 if the connection is closed. */
static ssize_t moved(ssize_t result)
{
    if (result == 0)
        errno = ECONNRESET;
    return result > 0 ? result : errno == EAGAIN || errno == EINTR ? 0 : -1;
}

static int swap_some(attempt *swap)
{
    ssize_t sent = 0, got = 0;
    if (swap->our_bytes > 0)
        sent = moved(send(swap->socket, swap->ours, swap->our_bytes, MSG_DONTWAIT | MSG_NOSIGNAL));
    if (sent >= 0 && swap->their_bytes > 0)
        got = moved(recv(swap->socket, swap->theirs, swap->their_bytes, MSG_DONTWAIT));
    if (sent < 0 || got < 0)
        return WEFT_ERR_PORT;
    if (sent > 0)
        swap->ours += sent;
    if (got > 0)
        swap->theirs += got;
    swap->our_bytes -= (size_t)sent;
    swap->their_bytes -= (size_t)got;
    return swap->our_bytes > 0 || swap->their_bytes > 0 ? WEFT_AGAIN : WEFT_SUCCESS;
}

static int swap_until(int64_t deadline, int socket, const void *ours, size_t our_bytes,
                      void *theirs, size_t their_bytes)
{
    return wait_for_attempt(&(attempt){swap_some, "the answer of another job", deadline,
                                       .socket = socket, .ours = ours, .theirs = theirs,
                                       .our_bytes = our_bytes, .their_bytes = their_bytes});
}

int weft_socket_swap(int socket, const void *ours, size_t our_bytes, void *theirs,
                     size_t their_bytes)
{
    if (swap_until(INT64_MAX, socket, ours, our_bytes, theirs, their_bytes) == WEFT_SUCCESS)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_OTHER, "the connection to the other job failed: %m");
}

static int resolve(const char *host, const char *number, int flags, struct addrinfo **found)
{
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM, .ai_flags = flags | AI_NUMERICSERV};
    weft_unlock();
    int failure = getaddrinfo(host, number, &wanted, found);
    weft_lock();
    if (failure)
        return weft_error(WEFT_ERR_PORT, "cannot find the host \"%s\": %s", host ? host : "",
                          gai_strerror(failure));
    return WEFT_SUCCESS;
}

/* Accepted sockets inherit the option. */
static int new_socket(const struct addrinfo *address)
{
    int made =
        weft_descriptor(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (made >= 0)
        setsockopt(made, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return made;
}

static int listen_on(const struct addrinfo *address, port *opened, char host[HOST_BYTES],
                     char number[NI_MAXSERV])
{
    struct sockaddr_storage bound;
    socklen_t length = sizeof bound;
    opened->listener = new_socket(address);
    if (opened->listener < 0 ||
        bind(opened->listener, address->ai_addr, address->ai_addrlen) != 0 ||
        listen(opened->listener, SOMAXCONN) != 0 ||
        getsockname(opened->listener, (struct sockaddr *)&bound, &length) != 0 ||
        getnameinfo((struct sockaddr *)&bound, length, host, HOST_BYTES, number, NI_MAXSERV,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return weft_error(WEFT_ERR_PORT, "cannot listen for other jobs (see port_address): %m");
    return WEFT_SUCCESS;
}

static int set_up(port *opened)
{
    unsigned long long secret[2];
    if (getrandom(secret, sizeof secret, 0) != sizeof secret)
        return weft_error(WEFT_ERR_OTHER, "cannot generate a secret for the port: %m");
    struct addrinfo *address;
    char host[HOST_BYTES], number[NI_MAXSERV];
    const char *usual = weft_runtime_spans_hosts() ? NULL : LOOPBACK;
    WEFT_TRY(resolve(*our_address ? our_address : usual, "0", AI_PASSIVE, &address));
    int result = listen_on(address, opened, host, number);
    freeaddrinfo(address);
    WEFT_TRY(result);
    snprintf(opened->name, sizeof opened->name, "weft://%.199s:%.5s/%016llx%016llx",
             *our_address ? host : weft_our_job->host, number, secret[0], secret[1]);
    return WEFT_SUCCESS;
}

static void destroy(port *closed)
{
    if (closed->listener >= 0)
        close(closed->listener);
    while (closed->incoming_count > 0)
        close(closed->incoming[--closed->incoming_count].socket);
    free(closed);
}

int weft_port_open(char name[WEFT_PORT_NAME_BYTES])
{
    port *opened = calloc(1, sizeof *opened);
    if (!opened)
        return weft_out_of_memory();
    opened->listener = -1;
    int result = set_up(opened);
    if (result != WEFT_SUCCESS) {
        destroy(opened);
        return result;
    }
    LIST_INSERT_HEAD(&ports, opened, link);
    memcpy(name, opened->name, sizeof opened->name);
    return WEFT_SUCCESS;
}

static port *find_port(const char *name)
{
    port *each;
    LIST_FOREACH (each, &ports, link)
        if (strcmp(each->name, name) == 0)
            break;
    return each;
}

/* The name without its secret, which does not belong in a log. */
static const char *public_part(const char *name)
{
    const char *slash = strrchr(name, '/');
    int length = slash && strncmp(name, "weft://", 7) == 0 ? (int)(slash - name) : 100;
    return weft_label("\"%.*s\"", length, name);
}

static int not_open(const char *name)
{
    return weft_error(WEFT_ERR_PORT, "this process has no open port %s", public_part(name));
}

int weft_port_close(const char *name)
{
    port *closed = find_port(name);
    if (!closed)
        return not_open(name);
    LIST_REMOVE(closed, link);
    destroy(closed);
    return WEFT_SUCCESS;
}

static int take_incoming(port *at, int place)
{
    int socket = at->incoming[place].socket;
    memmove(at->incoming + place, at->incoming + place + 1,
            (size_t)(--at->incoming_count - place) * sizeof(incoming_connection));
    return socket;
}

/* Takes the same time wherever the difference is. */
static bool knows_secret(const incoming_connection *asking, const port *at)
{
    const char *secret = strrchr(at->name, '/') + 1;
    int differences = 0;
    for (int place = 0; place < SECRET_BYTES; place++)
        differences |= asking->secret[place] ^ secret[place];
    return differences == 0;
}

/* A silent connection blocks no other. The oldest is closed when the table is full. */
static int poll_incoming(attempt *accepting)
{
    port *at = find_port(accepting->name);
    if (!at)
        return WEFT_ERR_PORT;
    for (int place = 0; place < at->incoming_count; place++) {
        incoming_connection *each = &at->incoming[place];
        ssize_t got = moved(
            recv(each->socket, each->secret + each->received, SECRET_BYTES - each->received, 0));
        if (got >= 0 && (each->received += (size_t)got) < SECRET_BYTES)
            continue;
        if (got >= 0 && knows_secret(each, at)) {
            accepting->socket = take_incoming(at, place);
            return WEFT_SUCCESS;
        }
        close(take_incoming(at, place--));
    }
    int socket = weft_descriptor(accept4(at->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (socket < 0)
        return errno == EMFILE || errno == ENFILE ? WEFT_ERR_PORT : WEFT_AGAIN;
    if (at->incoming_count == MAX_INCOMING)
        close(take_incoming(at, 0));
    at->incoming[at->incoming_count++] = (incoming_connection){.socket = socket};
    return WEFT_AGAIN;
}

int weft_port_accept(const char *name, int64_t seconds, int *socket)
{
    attempt accepting = {poll_incoming, "another job to connect to its port", deadline_in(seconds),
                         .name = name};
    while (wait_for_attempt(&accepting) == WEFT_SUCCESS) {
        char echo[sizeof REPLY];
        *socket = accepting.socket;
        if (weft_socket_swap(*socket, REPLY, sizeof REPLY, echo, sizeof echo) == WEFT_SUCCESS &&
            memcmp(echo, REPLY, sizeof echo) == 0)
            return WEFT_SUCCESS;
        close(*socket);
    }
    if (!find_port(name))
        return not_open(name);
    return weft_error(WEFT_ERR_PORT, "no job has connected to %s: %s", public_part(name),
                      strerror(accepting.error_number));
}

/* A send waits for the connection to be made, and reports its failure. Leaves errno set. */
static int try_address(const struct addrinfo *address, const char *secret, int64_t deadline)
{
    char reply[sizeof REPLY];
    int socket = new_socket(address);
    if (socket < 0)
        return -1;
    if ((connect(socket, address->ai_addr, address->ai_addrlen) == 0 || errno == EINPROGRESS) &&
        swap_until(deadline, socket, secret, SECRET_BYTES, reply, sizeof reply) == 0) {
        errno = EPROTO;
        if (memcmp(reply, REPLY, sizeof reply) == 0 &&
            swap_until(INT64_MAX, socket, REPLY, sizeof REPLY, NULL, 0) == WEFT_SUCCESS)
            return socket;
    }
    int reason = errno;
    close(socket);
    errno = reason;
    return -1;
}

/* The resolver would take a larger number modulo 65536. */
static bool is_port_number(const char *text)
{
    long number = strtol(text, NULL, 10);
    return !text[strspn(text, "0123456789")] && number > 0 && number <= UINT16_MAX;
}

int weft_port_connect(const char *name, int64_t seconds, int *socket)
{
    char host[HOST_BYTES + NI_MAXSERV], secret[SECRET_BYTES + 1], *colon = NULL;
    if (sscanf(name, " weft://%210[^/]/%32[0-9a-f]", host, secret) != 2 ||
        strlen(secret) != SECRET_BYTES || !(colon = strrchr(host, ':')) || colon == host ||
        !is_port_number(colon + 1))
        return weft_error(WEFT_ERR_PORT, "%s is no name from MPI_Open_port", public_part(name));
    *colon = '\0';
    struct addrinfo *addresses;
    WEFT_TRY(
        resolve(strcmp(host, weft_our_job->host) == 0 ? LOOPBACK : host, colon + 1, 0, &addresses));
    int64_t deadline = deadline_in(seconds);
    *socket = -1;
    for (const struct addrinfo *each = addresses; each && *socket < 0; each = each->ai_next)
        *socket = try_address(each, secret, deadline);
    int reason = errno;
    freeaddrinfo(addresses);
    if (*socket >= 0)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_PORT, "cannot connect to the port %s: %s", public_part(name),
                      reason == ECONNRESET ? "it has been closed, or has another secret"
                                           : strerror(reason));
}
