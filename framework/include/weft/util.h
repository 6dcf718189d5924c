/* Small things that the core and the components all need. */
#ifndef WEFT_UTIL_H
#define WEFT_UTIL_H

#include <stdint.h>

#define WEFT_MICROSECOND INT64_C(1000)
#define WEFT_MILLISECOND INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)

/* The monotonic clock, in nanoseconds. */
int64_t weft_now(void);

static inline int64_t weft_min(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

static inline int64_t weft_max(int64_t one, int64_t other)
{
    return one > other ? one : other;
}

#endif
