/* Plumbing for a program that has nothing to do without memory: every allocation succeeds. */
#ifndef WEFT_MPIEXEC_SUPPORT_H
#define WEFT_MPIEXEC_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <weft/error.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* The exit statuses that are mpiexec's own, as the shell and timeout(1) use them. */
enum {
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_TIMEOUT = 124,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL = 128, /* plus its number */
};

/* Prints "mpiexec: TEXT" and exits. While ranks run, use end_job. */
_Noreturn void die(int status, const char *format, ...) WEFT_PRINTF(2, 3);

void *allocate(size_t count, size_t size); /* zeroed */
void *resize(void *memory, size_t count, size_t size);
char *formatted(const char *format, ...) WEFT_PRINTF(1, 2) __attribute__((returns_nonnull));

/* Reads a whole number from 1 to MAX_RANKS. `what` names it in the error. */
enum { MAX_RANKS = 1 << 24 };
int parse_count(const char *text, const char *what);
int count_within_limit(long ranks);

/* A list of borrowed strings that ends in NULL, once it has any. */
typedef struct strings {
    char **items;
    size_t count;
} strings;

void strings_add(strings *list, const char *text);

/* Bytes that are added at the back and taken from the front. */
typedef struct buffer {
    char *memory;
    size_t start, count, capacity;
} buffer;

void buffer_add(buffer *bytes, const void *more, size_t count);
void buffer_drop(buffer *bytes, size_t count);
void buffer_free(buffer *bytes);

static inline char *buffer_front(const buffer *bytes)
{
    return bytes->memory ? bytes->memory + bytes->start : NULL;
}

/* In memory from malloc. A relative path starts from our working folder. */
char *absolute_path(const char *path);

/* Removes the environment variables whose names start so. */
void unset_variables(const char *prefix);

/* The file of this mpiexec. */
const char *our_program(void);

const char *our_host(void);

#endif
