/* Time, in nanoseconds. */
#ifndef WEFT_BASE_CLOCK_H
#define WEFT_BASE_CLOCK_H

#include <errno.h>
#include <stdint.h>
#include <time.h>

#define WEFT_MICROSECOND INT64_C(1000)
#define WEFT_MILLISECOND INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)

/* After this long, a store that another processor has made without a fence is surely visible. */
#define WEFT_STORES_LAND_NS WEFT_MILLISECOND

static inline int64_t weft_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * WEFT_SECOND + now.tv_nsec;
}

static inline void weft_nap(int64_t nanoseconds)
{
    struct timespec left = {nanoseconds / WEFT_SECOND, nanoseconds % WEFT_SECOND};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) {
    }
}

/* In a spin: leaves the core to its other hardware thread for a moment. */
static inline void weft_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
