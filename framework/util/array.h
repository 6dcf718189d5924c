/* Arrays that grow by doubling, and so need no field for their capacity. */
#ifndef WEFT_UTIL_ARRAY_H
#define WEFT_UTIL_ARRAY_H

#include <stdlib.h>

/* Makes space for one more element after `count`. Returns the array, which may have moved, or NULL
   where memory has run out, and then the old one stays. */
static inline void *weft_array_grow(void *array, int count, size_t element_bytes)
{
    if (count & (count - 1))
        return array;
    return reallocarray(array, count ? 2 * (size_t)count : 1, element_bytes);
}

#endif
