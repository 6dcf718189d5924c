/* Small things that the core and the components all need. */
#ifndef WEFT_UTIL_H
#define WEFT_UTIL_H

#include <stdint.h>

#define WEFT_MICROSECOND INT64_C(1000)
#define WEFT_MILLISECOND INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)

/* For short paths, and for functions whose arguments are mostly constants that decide branches. */
#define WEFT_ALWAYS_INLINE static inline __attribute__((always_inline))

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

/* Starts to take a cache line from its last readers, so that a later store need not wait for it. */
static inline void weft_prefetch_for_store(const void *address)
{
#ifdef __x86_64__
    __asm__("prefetchw %0" : : "m"(*(const char *)address)); /* the builtin needs -mprfchw */
#else
    __builtin_prefetch(address, 1);
#endif
}

#endif
