/* FNV-1a, for names. Processes that talk must agree on it. */
#ifndef WEFT_UTIL_HASH_H
#define WEFT_UTIL_HASH_H

#include <stdint.h>

#define WEFT_HASH_SEED UINT64_C(14695981039346656037)

/* The terminating zero counts, so that a hash can go on over a list of names. */
static inline uint64_t weft_hash_text(uint64_t hash, const char *text)
{
    do
        hash = (hash ^ (unsigned char)*text) * 1099511628211U;
    while (*text++);
    return hash;
}

#endif
