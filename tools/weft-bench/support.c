/* Memory, text and errors. */
#include "support.h"

#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("weft-bench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
}

static void *need(void *memory)
{
    if (!memory) {
        complain("out of memory; try smaller --sizes");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    return memory;
}

void *resize(void *memory, size_t bytes)
{
    return need(realloc(memory, bytes));
}

void extend_text(char **text, const char *format, ...)
{
    char *more;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&more, format, arguments);
    va_end(arguments);
    need(length < 0 ? NULL : more);
    size_t kept = *text ? strlen(*text) : 0;
    *text = resize(*text, kept + (size_t)length + 1);
    strcpy(*text + kept, more);
    free(more);
}

size_text name_size(int bytes)
{
    static const char *const suffixes[] = {"", "k", "m", "g"};
    int power = 0;
    for (; bytes && bytes % KIB == 0; bytes /= KIB)
        power++;
    size_text name;
    snprintf(name.text, sizeof name.text, "%d%s", bytes, suffixes[power]);
    return name;
}

double monotonic_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static int by_value(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) -
           (*(const double *)one < *(const double *)other);
}

double median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, by_value);
    return values[count / 2];
}
