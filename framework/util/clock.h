/* Short pauses. Times are in nanoseconds. */
#ifndef WEFT_UTIL_CLOCK_H
#define WEFT_UTIL_CLOCK_H

#include <errno.h>
#include <time.h>
#include <weft/util.h>

/* After this long, a store that another processor has made without a fence is surely visible. */
#define WEFT_STORES_LAND_NS WEFT_MILLISECOND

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
