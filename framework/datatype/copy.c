/* The innermost loops of packing: many runs of one size. */
#include "datatype/layout.h"

#define SPECIALISED static inline __attribute__((always_inline))

/* Runs in the user's memory, either strided or listed. */
typedef struct runs {
    uintptr_t base;
    uint64_t stride;
    const weft_step *steps;
    int64_t bytes, count;
    int64_t pitch; /* between runs in the packed form */
    bool listed, gather;
} runs;

/* Copies each run in moves of a constant `width`: one if it is `exact`, else two that overlap. */
SPECIALISED void copy_in_moves(char *packed, runs runs, size_t width, bool exact)
{
    size_t bytes = exact ? width : (size_t)runs.bytes;
#pragma GCC unroll 4
    for (int64_t place = 0; place < runs.count; place++, packed += runs.pitch) {
        uint64_t offset = runs.listed ? runs.steps[place].offset : (uint64_t)place * runs.stride;
        char *spread = (char *)(runs.base + offset);
        char *to = runs.gather ? packed : spread, *from = runs.gather ? spread : packed;
        memcpy(to, from, width);
        if (!exact)
            memcpy(to + bytes - width, from + bytes - width, width);
    }
}

SPECIALISED void copy_runs(char *packed, runs runs)
{
    if (runs.bytes == 8)
        copy_in_moves(packed, runs, 8, true);
    else if (runs.bytes == 4)
        copy_in_moves(packed, runs, 4, true);
    else if (runs.bytes == 16)
        copy_in_moves(packed, runs, 16, true);
    else if (runs.bytes > 64)
        copy_in_moves(packed, runs, (size_t)runs.bytes, true);
    else if (runs.bytes > 32)
        copy_in_moves(packed, runs, 32, false);
    else if (runs.bytes > 16)
        copy_in_moves(packed, runs, 16, false);
    else if (runs.bytes > 8)
        copy_in_moves(packed, runs, 8, false);
    else if (runs.bytes > 4)
        copy_in_moves(packed, runs, 4, false);
    else if (runs.bytes > 1)
        copy_in_moves(packed, runs, 2, false);
    else
        copy_in_moves(packed, runs, 1, true);
}

void weft_gather_strided(char *packed, int64_t pitch, uintptr_t base, uint64_t stride,
                         int64_t bytes, int64_t count)
{
    copy_runs(packed, (runs){base, stride, NULL, bytes, count, pitch, false, true});
}

void weft_scatter_strided(const char *packed, int64_t pitch, uintptr_t base, uint64_t stride,
                          int64_t bytes, int64_t count)
{
    copy_runs((char *)packed, (runs){base, stride, NULL, bytes, count, pitch, false, false});
}

void weft_gather_listed(char *packed, uintptr_t base, const weft_step *steps, int64_t bytes,
                        int64_t count)
{
    copy_runs(packed, (runs){base, 0, steps, bytes, count, bytes, true, true});
}

void weft_scatter_listed(const char *packed, uintptr_t base, const weft_step *steps, int64_t bytes,
                         int64_t count)
{
    copy_runs((char *)packed, (runs){base, 0, steps, bytes, count, bytes, true, false});
}
