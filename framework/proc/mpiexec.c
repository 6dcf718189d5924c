/* The client of mpiexec's own services, which go beyond PMI-1. */
#include "proc/private.h"
#include "util/abstract.h"
#include "util/text.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <weft/descriptor.h>
#include <weft/util.h>

/* WEFT_MPIEXEC_SOCKET is DESCRIPTOR:INODE:KEY. A rank's children inherit the variable, and the
   inode tells whether they also inherited the socket. The key names mpiexec's listening socket. */
typedef struct socket_setting {
    int descriptor;
    uint64_t inode, key;
} socket_setting;

static int reconnected = -1;

static bool read_setting(socket_setting *setting)
{
    char *rest = getenv("WEFT_MPIEXEC_SOCKET");
    if (!rest)
        return false;
    setting->descriptor = (int)strtol(rest, &rest, 10);
    if (*rest != ':')
        return false;
    setting->inode = strtoull(rest + 1, &rest, 10);
    if (*rest != ':')
        return false;
    setting->key = strtoull(rest + 1, NULL, 16);
    return true;
}

static int find_socket(void)
{
    socket_setting setting;
    struct stat file;
    if (reconnected >= 0)
        return reconnected;
    if (!read_setting(&setting) || fstat(setting.descriptor, &file) != 0)
        return -1;
    return S_ISSOCK(file.st_mode) && file.st_ino == setting.inode ? setting.descriptor : -1;
}

bool weft_mpiexec_is_ours(void)
{
    return find_socket() >= 0;
}

/* A rank may run another launcher, whose ranks inherit our variable. That launcher's PMI_FD can
   have the same number as ours had, but is then a local socket that has come through an exec. */
static bool has_inner_launcher(const socket_setting *setting)
{
    const char *number = getenv("PMI_FD");
    if (getenv("PMIX_NAMESPACE") || !number || strtol(number, NULL, 10) != setting->descriptor)
        return true;
    int domain;
    socklen_t length = sizeof domain;
    return getsockopt(setting->descriptor, SOL_SOCKET, SO_DOMAIN, &domain, &length) == 0 &&
           domain == AF_UNIX && fcntl(setting->descriptor, F_GETFD) == 0;
}

/* The name that we bind tells mpiexec which rank we are: see tools/mpiexec/server/listener.c. */
static int reconnect(int endpoint, const socket_setting *setting)
{
    weft_abstract_address ours =
        weft_abstract_address_of("rank", setting->key, (int64_t)setting->inode);
    weft_abstract_address theirs = weft_abstract_address_of("mpiexec", setting->key, 0);
    bool is_bound = bind(endpoint, &ours.generic, ours.length) == 0;
    if (is_bound ? TEMP_FAILURE_RETRY(connect(endpoint, &theirs.generic, theirs.length)) != 0
                 : errno != EADDRINUSE)
        return weft_error(WEFT_ERR_OTHER, "a wrapper has closed PMI_FD, and mpiexec cannot be "
                                          "reached without it: %m");
    char welcome;
    if (!is_bound || TEMP_FAILURE_RETRY(recv(endpoint, &welcome, 1, 0)) != 1)
        return weft_error(WEFT_ERR_OTHER,
                          "this process has not inherited PMI_FD, and its rank already runs an MPI "
                          "program, has ended or is another user's. A program that a rank starts "
                          "needs WEFT_MCA_boot=singleton");
    return WEFT_SUCCESS;
}

int weft_mpiexec_connect(int *found)
{
    socket_setting setting;
    if ((*found = find_socket()) >= 0)
        return WEFT_SUCCESS;
    if (!read_setting(&setting) || has_inner_launcher(&setting))
        return WEFT_DECLINED;
    int endpoint = weft_descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    if (endpoint < 0)
        return weft_error(WEFT_ERR_OTHER, "cannot make a socket to reach mpiexec: %m");
    int result = reconnect(endpoint, &setting);
    if (result == WEFT_SUCCESS)
        *found = reconnected = endpoint;
    else
        close(endpoint);
    return result;
}

/* In one call where they fit, so that an abort from elsewhere does not come between the two. */
static bool send_both(int socket, struct iovec first, struct iovec second)
{
    struct iovec parts[] = {first, second};
    while (parts[0].iov_len + parts[1].iov_len > 0) {
        ssize_t sent =
            sendmsg(socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        for (struct iovec *part = parts; sent > 0; part++) {
            size_t done = weft_min((size_t)sent, part->iov_len);
            *part = (struct iovec){(char *)part->iov_base + done, part->iov_len - done};
            sent -= (ssize_t)done;
        }
    }
    return true;
}

bool weft_mpiexec_abort(int status, const char *message)
{
    static char line[2 * WEFT_MESSAGE_BYTES + 1024]; /* a signal handler's stack may be small */
    int descriptor = find_socket();
    if (descriptor < 0)
        return false;
    size_t length = (size_t)sprintf(line, "cmd=abort exitcode=%d weft_message=", status);
    for (const char *letter = message; letter && *letter && length + 3 < sizeof line; letter++)
        length += (size_t)sprintf(line + length, "%02x", (unsigned char)*letter);
    if (!send_both(descriptor, (struct iovec){line, length}, (struct iovec){"\n", 1}))
        return false;
    /* mpiexec hangs up once it has taken our status. Until then no peer must see us leave. */
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = descriptor, .events = POLLRDHUP}, 1, -1));
    return true;
}

void weft_record_add(weft_record *record, const char *format, ...)
{
    if (!record->words)
        return;
    va_list arguments;
    va_start(arguments, format);
    bool added = vfprintf(record->words, format, arguments) >= 0;
    va_end(arguments);
    if (!added || fputc('\0', record->words) == EOF) {
        fclose(record->words);
        record->words = NULL;
    }
}

static void add_word(weft_record *record, const char *word)
{
    weft_record_add(record, "%s", word ? word : "");
}

void weft_record_start(weft_record *record, const char *verb)
{
    *record = (weft_record){0};
    record->words = open_memstream(&record->bytes, &record->count);
    add_word(record, verb);
}

/* Returns whether memory sufficed. The caller frees the bytes either way. */
static bool finish_record(weft_record *record)
{
    /* Where its last reallocation fails, fclose leaves no bytes and still succeeds. */
    return record->words && fclose(record->words) == 0 && record->bytes;
}

static bool send_record(int socket, const weft_record *record)
{
    const char *header = weft_label("cmd=weft_service bytes=%zu\n", record->count);
    return send_both(socket, (struct iovec){(char *)header, strlen(header)},
                     (struct iovec){record->bytes, record->count});
}

void weft_mpiexec_tell(weft_record *record)
{
    struct pollfd line = {.fd = find_socket(), .events = POLLOUT};
    if (finish_record(record) && poll(&line, 1, 0) == 1 && weft_launcher_trylock()) {
        send_record(line.fd, record);
        weft_launcher_unlock();
    }
    free(record->bytes);
}

bool weft_record_write(weft_record *record, int file)
{
    bool is_written = finish_record(record) &&
                      pwrite(file, record->bytes, record->count, 0) == (ssize_t)record->count &&
                      ftruncate(file, (off_t)record->count) == 0;
    free(record->bytes);
    return is_written;
}

/* The answer is + and a result, or - and an error message, and ends in a zero. */
static int receive_answer(int socket, int error_class, char result[WEFT_BOOT_NAME_BYTES])
{
    char text[1 + WEFT_BOOT_NAME_BYTES];
    size_t length = 0;
    while (length == 0 || text[length - 1] != '\0') {
        ssize_t got = recv(socket, text + length, sizeof text - length, 0);
        if (got == 0 || (got < 0 && errno != EINTR))
            return weft_error(error_class, "mpiexec has gone without an answer");
        length += got > 0 ? (size_t)got : 0;
    }
    if (*text != '+')
        return weft_error(error_class, "%s", text + (length > 1));
    if (result)
        memcpy(result, text + 1, length - 1);
    return WEFT_SUCCESS;
}

static int send_request(const weft_record *whole, int error_class, int *socket)
{
    enum { MAX_BYTES = 4 << 20 };
    if (whole->count > MAX_BYTES)
        return weft_error(error_class, "the commands and arguments take %zu bytes, of at most %d",
                          whole->count, MAX_BYTES);
    *socket = find_socket();
    if (*socket < 0 && weft_singleton_daemon_connect(socket) != WEFT_SUCCESS)
        return error_class;
    if (!send_record(*socket, whole))
        return weft_error(error_class, "cannot write to mpiexec: %m");
    return WEFT_SUCCESS;
}

static int ask(weft_record *asked, int error_class, char result[WEFT_BOOT_NAME_BYTES])
{
    bool is_whole = finish_record(asked);
    int socket, sent = is_whole ? send_request(asked, error_class, &socket) : weft_out_of_memory();
    free(asked->bytes);
    return sent == WEFT_SUCCESS ? receive_answer(socket, error_class, result) : sent;
}

static int spawn(const weft_boot_program *programs, int count, const char *parent)
{
    weft_record asked;
    weft_record_start(&asked, "spawn");
    add_word(&asked, parent);
    for (const weft_boot_program *each = programs; each < programs + count; each++) {
        int arguments = 0;
        while (each->arguments[arguments])
            arguments++;
        add_word(&asked, weft_label("%d", each->ranks));
        add_word(&asked, each->folder);
        add_word(&asked, each->search);
        add_word(&asked, each->host);
        add_word(&asked, weft_label("%d", 1 + arguments));
        add_word(&asked, each->command);
        for (int i = 0; i < arguments; i++)
            add_word(&asked, each->arguments[i]);
    }
    return ask(&asked, WEFT_ERR_SPAWN, NULL);
}

/* Without these notices a failure only ends more jobs than it has to, so an error is dropped. */
static void notify(const char *verb, uint64_t number)
{
    weft_launcher_lock();
    if (weft_mpiexec_is_ours() || weft_singleton_daemon_is_running()) {
        weft_record asked;
        weft_record_start(&asked, verb);
        weft_record_add(&asked, "%" PRIx64, number);
        (void)ask(&asked, WEFT_ERR_OTHER, NULL);
    }
    weft_launcher_unlock();
}

void weft_mpiexec_set_connected(bool is_connected)
{
    notify("connected", is_connected);
}

void weft_mpiexec_release(uint64_t invitation)
{
    notify("release", invitation);
}

static int publish(const char *service, const char *port)
{
    weft_record asked;
    weft_record_start(&asked, "publish");
    add_word(&asked, service);
    add_word(&asked, port);
    return ask(&asked, WEFT_ERR_SERVICE, NULL);
}

static int unpublish(const char *service)
{
    weft_record asked;
    weft_record_start(&asked, "unpublish");
    add_word(&asked, service);
    return ask(&asked, WEFT_ERR_SERVICE, NULL);
}

static int look_up(const char *service, char port[WEFT_BOOT_NAME_BYTES])
{
    weft_record asked;
    weft_record_start(&asked, "look_up");
    add_word(&asked, service);
    return ask(&asked, WEFT_ERR_NAME, port);
}

const weft_boot_ops weft_mpiexec_ops = {
    .spawn = spawn, .publish = publish, .unpublish = unpublish, .look_up = look_up};
