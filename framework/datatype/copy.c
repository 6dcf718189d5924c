/* The innermost loops of packing: many runs of one size. */
#include "datatype/layout.h"
#include <weft/util.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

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
WEFT_ALWAYS_INLINE void copy_in_moves(char *packed, runs runs, size_t width, bool exact)
{
    size_t bytes = exact ? width : (size_t)runs.bytes;
#pragma GCC unroll 4
    for (int64_t index = 0; index < runs.count; index++, packed += runs.pitch) {
        uint64_t offset = runs.listed ? runs.steps[index].offset : (uint64_t)index * runs.stride;
        char *spread = (char *)(runs.base + offset);
        char *to = runs.gather ? packed : spread, *from = runs.gather ? spread : packed;
        memcpy(to, from, width);
        if (!exact)
            memcpy(to + bytes - width, from + bytes - width, width);
    }
}

#ifdef __x86_64__
/* Every second word of 4 or 8 bytes, as in the real parts of complex numbers or one colour of a
   grid, 32 packed bytes at a time. The masks keep it off the words in between, which may be another
   thread's. Returns the packed bytes that it has done. */
__attribute__((target("avx512f,avx512vl"))) static int64_t
copy_alternate(char *packed, char *spread, int64_t word, int64_t bytes, bool gather)
{
    __mmask8 mask = word == 8 ? 0x33 : 0x55;
    __m256i lanes = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), half = _mm256_set1_epi32(4);
    __m256i low_places = _mm256_maskz_expand_epi32(mask, lanes);
    __m256i high_places = _mm256_add_epi32(low_places, half);
    __m256i sources =
        word == 8 ? _mm256_setr_epi32(0, 1, 4, 5, 8, 9, 12, 13) : _mm256_add_epi32(lanes, lanes);
    int64_t done = 0;
    for (; gather && done + 32 <= bytes; done += 32, spread += 64) {
        __m256i low = _mm256_maskz_loadu_epi32(mask, spread);
        __m256i high = _mm256_maskz_loadu_epi32(mask, spread + 32);
        _mm256_storeu_si256((void *)(packed + done), _mm256_permutex2var_epi32(low, sources, high));
    }
    for (; done + 32 <= bytes; done += 32, spread += 64) {
        __m256i words = _mm256_loadu_si256((void *)(packed + done));
        _mm256_mask_storeu_epi32(spread, mask, _mm256_permutexvar_epi32(low_places, words));
        _mm256_mask_storeu_epi32(spread + 32, mask, _mm256_permutexvar_epi32(high_places, words));
    }
    return done;
}
#endif

WEFT_ALWAYS_INLINE void copy_runs(char *packed, runs runs)
{
#ifdef __x86_64__
    if (!runs.listed && runs.stride == 2 * (uint64_t)runs.bytes && runs.pitch == runs.bytes &&
        (runs.bytes == 8 || runs.bytes == 4) && __builtin_cpu_supports("avx512vl")) {
        int64_t done = copy_alternate(packed, (char *)runs.base, runs.bytes,
                                      runs.count * runs.bytes, runs.gather);
        packed += done;
        runs.base += 2 * (uint64_t)done;
        runs.count -= runs.bytes == 8 ? done / 8 : done / 4;
    }
#endif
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
