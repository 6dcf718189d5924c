/* Streams cut the ranks' output into lines, and sinks queue those for our own descriptors. */
#include "output.h"

#include "../command/options.h"
#include "ending.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    READ_BYTES = 64 << 10,
    MAX_QUEUED_BYTES = 1 << 20, /* past this the ranks wait, as they would for the reader itself */
    MAX_LINE_BYTES = 16 << 20,
};

static const double SILENCE_SECONDS = 1, PROGRESS_SECONDS = 0.1, UNREAD_SECONDS = 0.5;

typedef struct sink {
    watch file;
    int descriptor;
    buffer queue;
    const stream *mid_line; /* whose line the last byte left open */
    bool has_reader;        /* a pipe, socket or terminal, where a write can block */
    bool is_full, is_broken;
} sink;

static sink sinks[2];
static sink *error_sink = &sinks[1];
static int open_streams;

static void break_sink(sink *broken, int cause)
{
    broken->is_broken = true;
    buffer_free(&broken->queue);
    if (cause == EPIPE)
        end_job(STATUS_SIGNAL + SIGPIPE);
    else if (end_job(STATUS_FAILED) && broken != error_sink)
        dprintf(STDERR_FILENO, "mpiexec: cannot write to %s: %s\n",
                broken == sinks ? "standard output" : "a rank's output file", strerror(cause));
}

/* The descriptor is shared with our parent, so it cannot be made non-blocking. But once poll has
   found space in a pipe, PIPE_BUF bytes fit. */
static size_t bytes_that_fit(const sink *to)
{
    struct pollfd writable = {.fd = to->descriptor, .events = POLLOUT};
    if (!to->has_reader)
        return to->queue.count;
    if (poll(&writable, 1, 0) != 1)
        return 0;
    if (to->queue.count <= PIPE_BUF)
        return to->queue.count;
    const char *front = buffer_front(&to->queue), *newline = memrchr(front, '\n', PIPE_BUF);
    return newline ? (size_t)(newline + 1 - front) : PIPE_BUF;
}

static void flush(sink *to)
{
    for (size_t count; to->queue.count > 0 && (count = bytes_that_fit(to)) > 0;) {
        ssize_t written = write(to->descriptor, buffer_front(&to->queue), count);
        if (written >= 0)
            buffer_drop(&to->queue, (size_t)written);
        else if (errno == EAGAIN)
            break;
        else if (errno != EINTR)
            break_sink(to, errno);
    }
    to->is_full = to->queue.count > MAX_QUEUED_BYTES;
    to->file.events = to->queue.count > 0 ? POLLOUT : 0;
    to->file.descriptor = to->is_broken ? -1 : to->descriptor;
}

static void sink_ready(void *owner, short found)
{
    sink *to = owner;
    if (to->queue.count > 0) {
        flush(to);
        return;
    }
    /* The reader has left with all that there was. A job that is about to finish may do so. */
    to->file.descriptor = -1;
    if (to == &sinks[0] && (found & POLLERR))
        watch_set_timer(&to->file, UNREAD_SECONDS);
}

static void sink_unread(void *owner)
{
    break_sink(owner, EPIPE);
}

static void open_sink(sink *opened, int descriptor, struct stat *file)
{
    opened->descriptor = descriptor;
    opened->has_reader = fstat(descriptor, file) != 0 || !S_ISREG(file->st_mode);
    opened->file = (watch){opened, descriptor, .ready = sink_ready, .expired = sink_unread};
    loop_add(&opened->file);
}

void output_start(void)
{
    struct stat out = {0}, error = {0};
    open_sink(&sinks[0], STDOUT_FILENO, &out);
    open_sink(&sinks[1], STDERR_FILENO, &error);
    /* Lines that meet in one file need one queue. */
    if (out.st_dev == error.st_dev && out.st_ino == error.st_ino)
        error_sink = &sinks[0];
}

/* Ends the line that another writer has left open. */
static void end_open_line(sink *to, const stream *writer)
{
    if (to->mid_line && to->mid_line != writer) {
        buffer_add(&to->queue, "\n", 1);
        to->mid_line = NULL;
    }
}

static void add_timestamp(sink *to)
{
    char text[64];
    time_t now = time(NULL);
    struct tm local;
    buffer_add(&to->queue, text, strftime(text, sizeof text, "[%F %T]", localtime_r(&now, &local)));
}

static void enqueue_at(sink *to, const stream *from, const char *text, size_t count)
{
    bool has_prefix = from->tag || options.timestamp_output;
    while (count > 0 && !to->is_broken) {
        const char *newline = has_prefix ? memchr(text, '\n', count) : NULL;
        size_t piece = newline ? (size_t)(newline + 1 - text) : count;
        end_open_line(to, from);
        if (options.timestamp_output && !to->mid_line)
            add_timestamp(to);
        if (from->tag && !to->mid_line)
            buffer_add(&to->queue, from->tag, strlen(from->tag));
        buffer_add(&to->queue, text, piece);
        to->mid_line = text[piece - 1] == '\n' ? NULL : from;
        text += piece;
        count -= piece;
    }
}

static void enqueue(const stream *from, const char *text, size_t count)
{
    enqueue_at(from->sink, from, text, count);
    if (from->copy && count > 0) {
        enqueue_at(from->copy, from, text, count);
        flush(from->copy);
    }
}

static void enqueue_partial(stream *from)
{
    enqueue(from, buffer_front(&from->partial), from->partial.count);
    buffer_free(&from->partial);
    from->pipe.deadline = 0;
    from->is_progress = false;
}

static void forward_partial(void *owner)
{
    stream *from = owner;
    if (from->partial.count > 0) {
        enqueue_partial(from);
        flush(from->sink);
    }
}

static void forward(stream *from, const char *text, size_t count)
{
    const char *newline = memrchr(text, '\n', count);
    size_t whole = newline ? (size_t)(newline + 1 - text) : 0;
    if (whole > 0) {
        enqueue_partial(from);
        enqueue(from, text, whole);
    }
    buffer_add(&from->partial, text + whole, count - whole);
    /* A line that is already showing, such as a row of dots, goes on without delay. */
    if (from->partial.count > MAX_LINE_BYTES || from->sink->mid_line == from)
        enqueue_partial(from);
    /* A progress line is never silent for long. Its short delay lets the LF of a CRLF arrive. */
    if (from->partial.count > 0 && !from->is_progress) {
        from->is_progress = memchr(text + whole, '\r', count - whole) != NULL;
        watch_set_timer(&from->pipe, from->is_progress ? PROGRESS_SECONDS : SILENCE_SECONDS);
    }
    flush(from->sink);
}

/* Returns the number of bytes read. */
static int read_pipe(stream *from)
{
    static char text[READ_BYTES];
    ssize_t got = read(from->pipe.descriptor, text, sizeof text);
    if (got > 0) {
        forward(from, text, (size_t)got);
        return (int)got;
    }
    if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        forward_partial(from);
        watch_close(&from->pipe);
        open_streams--;
    }
    return 0;
}

static void stream_ready(void *owner, short found)
{
    (void)found;
    read_pipe(owner);
}

void stream_drain(stream *drained)
{
    /* A child of the rank may write on for ever. One read past the count finds the pipe's end. */
    int left = 0;
    if (drained->pipe.descriptor < 0 || ioctl(drained->pipe.descriptor, FIONREAD, &left) != 0)
        return;
    for (int got = 1; left >= 0 && got > 0; left -= got)
        got = read_pipe(drained);
    forward_partial(drained);
}

void stream_open(stream *opened, int pipe, int descriptor, const output_owner *owner)
{
    bool is_error = descriptor == STDERR_FILENO && !options.merge_output;
    const char *pattern = is_error ? options.error_pattern : options.out_pattern;
    fcntl(pipe, F_SETFL, O_NONBLOCK);
    opened->sink = is_error ? error_sink : &sinks[0];
    if (pattern) {
        opened->copy = options.copy_output ? opened->sink : NULL;
        opened->sink = allocate(1, sizeof *opened->sink);
        open_sink(opened->sink, output_file_open(pattern, owner, 0), &(struct stat){0});
    }
    if (options.tag_output)
        opened->tag =
            formatted("[%d,%d]<%s>:", owner->job, owner->rank, is_error ? "stderr" : "stdout");
    opened->pipe = (watch){.owner = opened,
                           .descriptor = pipe,
                           .events = POLLIN,
                           .paused = &(opened->copy ? opened->copy : opened->sink)->is_full,
                           .ready = stream_ready,
                           .expired = forward_partial};
    loop_add(&opened->pipe);
    open_streams++;
}

void say(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = error_sink->is_broken ? -1 : vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;
    text[length] = '\n';
    end_open_line(error_sink, NULL);
    buffer_add(&error_sink->queue, text, (size_t)length + 1);
    free(text);
    flush(error_sink);
}

bool output_is_open(void)
{
    return open_streams > 0;
}

bool output_is_queued(void)
{
    return sinks[0].queue.count > 0 || sinks[1].queue.count > 0;
}
