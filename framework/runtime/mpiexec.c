/* The direct line to our own mpiexec, for what no other launcher offers. */
#include "base/text.h"
#include "runtime/private.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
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

    ssize_t sent;
    do
        sent = send(descriptor, line, length, MSG_NOSIGNAL);
    while (sent < 0 && errno == EINTR);
    return sent == (ssize_t)length;
}
