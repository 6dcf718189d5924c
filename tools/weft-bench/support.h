/* Memory, text and errors for the other files. It comes first in each, for the sake of POSIX. */
#ifndef WEFT_BENCH_SUPPORT_H
#define WEFT_BENCH_SUPPORT_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <stdbool.h>
#include <stddef.h>

enum { KIB = 1 << 10, MIB = 1 << 20, GIB = 1 << 30 };

#define PRINTF_LIKE(place) __attribute__((format(printf, place, place + 1)))

PRINTF_LIKE(1) void complain(const char *format, ...);

/* These end the job where memory runs out. */
void *resize(void *memory, size_t bytes);
PRINTF_LIKE(2) void extend_text(char **text, const char *format, ...); /* which may be NULL */

/* Unlike MPI_Wtime, this surely makes no progress. */
double monotonic_seconds(void);

/* Sorts the values. */
double median(double *values, int count);

/* As 512, 4k or 64m. */
typedef struct size_text {
    char text[16];
} size_text;
size_text name_size(int bytes);

#endif
