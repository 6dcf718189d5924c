/* Allocation, lists, buffers and fatal errors. */
#include "support.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

_Noreturn void die(int status, const char *format, ...)
{
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "mpiexec: %s\n", text);
    _exit(status);
}

static void *checked(void *memory)
{
    if (!memory)
        die(STATUS_FAILED, "out of memory");
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *resize(void *memory, size_t count, size_t size)
{
    return checked(reallocarray(memory, count, size));
}

char *formatted(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

int parse_count(const char *text, const char *what)
{
    char *end;
    long long count = strtoll(text, &end, 10);
    if (end == text || end[strspn(end, " \t\r")] || count < 1 || count > MAX_RANKS)
        die(STATUS_USAGE, "%s is \"%.80s\", and must be a whole number from 1 to %d", what, text,
            MAX_RANKS);
    return (int)count;
}

int count_within_limit(long ranks)
{
    if (ranks > MAX_RANKS)
        die(STATUS_USAGE, "a job has at most %d ranks", MAX_RANKS);
    return (int)ranks;
}

void strings_add(strings *list, const char *text)
{
    list->items = resize(list->items, list->count + 2, sizeof *list->items);
    list->items[list->count++] = (char *)text;
    list->items[list->count] = NULL;
}

void buffer_add(buffer *bytes, const void *more, size_t count)
{
    if (count == 0)
        return;
    if (bytes->start + bytes->count + count > bytes->capacity) {
        if (2 * (bytes->count + count) > bytes->capacity) {
            bytes->capacity = 2 * (bytes->count + count);
            bytes->memory = resize(bytes->memory, bytes->capacity, 1);
        }
        memmove(bytes->memory, bytes->memory + bytes->start, bytes->count);
        bytes->start = 0;
    }
    memcpy(bytes->memory + bytes->start + bytes->count, more, count);
    bytes->count += count;
}

void buffer_drop(buffer *bytes, size_t count)
{
    bytes->count -= count;
    bytes->start = bytes->count ? bytes->start + count : 0;
}

void buffer_free(buffer *bytes)
{
    free(bytes->memory);
    *bytes = (buffer){0};
}

char *absolute_path(const char *path)
{
    if (*path == '/')
        return formatted("%s", path);
    char *here = getcwd(NULL, 0);
    if (!here)
        die(STATUS_FAILED, "cannot find the working folder: %m");
    char *whole = formatted("%s%s%s", here, *path ? "/" : "", path);
    free(here);
    return whole;
}

void unset_variables(const char *prefix)
{
    char **kept = environ;
    for (char **each = environ; *each; each++)
        if (strncmp(*each, prefix, strlen(prefix)) != 0)
            *kept++ = *each;
    *kept = NULL;
}

const char *our_program(void)
{
    static char *path;
    if (!path && !(path = realpath("/proc/self/exe", NULL)))
        die(STATUS_FAILED, "cannot find mpiexec's own file: %m");
    return path;
}

const char *our_host(void)
{
    static char name[256];
    if (!*name && gethostname(name, sizeof name - 1) != 0)
        return "localhost";
    return name;
}
