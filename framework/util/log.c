/* Lines on standard error. */
#include "util/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { LINE_BYTES = 4096 }; /* the most that a pipe writes atomically */

static int our_rank = -1;
static char prefix[300];
static char buffered[4 * LINE_BYTES];
static size_t buffered_bytes;

static void write_all(const char *text, size_t bytes)
{
    int cause = errno;
    while (bytes > 0) {
        ssize_t written = write(STDERR_FILENO, text, bytes);
        if (written < 0 && errno != EINTR)
            break;
        if (written > 0) {
            text += written;
            bytes -= (size_t)written;
        }
    }
    errno = cause;
}

WEFT_PRINTF(3, 0)
static size_t compose(char *line, const char *origin, const char *format, va_list arguments)
{
    int head = snprintf(line, LINE_BYTES, "weft: %s", origin);
    vsnprintf(line + head, (size_t)(LINE_BYTES - head), format, arguments);
    size_t bytes = strlen(line);
    line[bytes] = '\n';
    return bytes + 1;
}

/* A process that exits before it knows its rank prints its buffered lines itself. */
__attribute__((destructor)) static void flush_buffered(void)
{
    if (our_rank <= 0)
        write_all(buffered, buffered_bytes);
    buffered_bytes = 0;
}

void weft_log_identify(int rank, const char *host)
{
    our_rank = rank;
    snprintf(prefix, sizeof prefix, "rank %d on %.255s: ", rank, host);
    flush_buffered();
}

bool weft_log_speaks_for_job(void)
{
    return our_rank <= 0;
}

void weft_say(const char *format, ...)
{
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = compose(line, prefix, format, arguments);
    va_end(arguments);
    write_all(line, bytes);
}

void weft_say_once(const char *format, ...)
{
    if (our_rank > 0)
        return;
    char line[LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = compose(line, "", format, arguments);
    va_end(arguments);
    if (our_rank < 0 && bytes <= sizeof buffered - buffered_bytes) {
        memcpy(buffered + buffered_bytes, line, bytes);
        buffered_bytes += bytes;
    } else {
        write_all(line, bytes);
    }
}
