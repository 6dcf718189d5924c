/* The direct line to our own mpiexec, for what no other launcher offers. */
#include "base/text.h"
#include "runtime/private.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* WEFT_MPIEXEC_SOCKET is DESCRIPTOR:INODE. A rank's children inherit the variable, and the inode
   tells whether they also inherited the socket. */
static int find_socket(void)
{
    const char *setting = getenv("WEFT_MPIEXEC_SOCKET");
    if (!setting)
        return -1;
    char *rest;
    struct stat file;
    int descriptor = (int)strtol(setting, &rest, 10);
    if (*rest != ':' || fstat(descriptor, &file) != 0 || !S_ISSOCK(file.st_mode))
        return -1;
    return file.st_ino == strtoull(rest + 1, NULL, 10) ? descriptor : -1;
}

bool weft_mpiexec_is_ours(void)
{
    return find_socket() >= 0;
}

static bool send_all(int socket, const char *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t sent = send(socket, bytes + done, count - done, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        done += sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

bool weft_mpiexec_abort(int status, const char *message)
{
    int descriptor = find_socket();
    if (descriptor < 0)
        return false;
    char line[4 * WEFT_MESSAGE_BYTES];
    size_t length = (size_t)sprintf(line, "cmd=abort exitcode=%d weft_message=", status);
    for (const char *letter = message; letter && *letter && length + 3 < sizeof line; letter++)
        length += (size_t)sprintf(line + length, "%02x", (unsigned char)*letter);
    line[length++] = '\n';
    return send_all(descriptor, line, length);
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
    return send_all(socket, header, strlen(header)) &&
           send_all(socket, record->bytes, record->count);
}

void weft_mpiexec_tell(weft_record *record)
{
    struct pollfd line = {.fd = find_socket(), .events = POLLOUT};
    if (finish_record(record) && poll(&line, 1, 0) == 1 && weft_launcher_try_turn()) {
        send_record(line.fd, record);
        weft_launcher_end_turn();
    }
    free(record->bytes);
}

/* The answer is + and a result, or - and a complaint, and ends in a zero. */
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
    enum { MOST_BYTES = 4 << 20 };
    if (whole->count > MOST_BYTES)
        return weft_error(error_class, "the commands and arguments take %zu bytes, of at most %d",
                          whole->count, MOST_BYTES);
    *socket = find_socket();
    if (*socket < 0 && weft_stand_in_connect(socket) != WEFT_SUCCESS)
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
