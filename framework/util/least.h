/* The smaller of two counts. */
#ifndef WEFT_UTIL_LEAST_H
#define WEFT_UTIL_LEAST_H

#include <stdint.h>

static inline int64_t weft_least(int64_t one, int64_t other)
{
    return one < other ? one : other;
}

#endif
