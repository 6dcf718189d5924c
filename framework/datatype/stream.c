/* Stores data that would only push everything else out of the cache. */
#include <unistd.h>
#include <weft/datatype.h>

#ifdef __x86_64__
#include <immintrin.h>

enum { LINE = 64 };

static int64_t least_streamed(void)
{
    static int64_t bytes;
    if (!bytes) {
        long cache = sysconf(_SC_LEVEL3_CACHE_SIZE), most = 16 << 20;
        bytes = cache > 0 && cache / 2 < most ? cache / 2 : most;
    }
    return bytes;
}

__attribute__((target("avx"))) static void stream(char *to, const char *from, int64_t bytes)
{
    int64_t done = (int64_t)(-(uintptr_t)to % LINE);
    memcpy(to, from, (size_t)done);
    for (; done + LINE <= bytes; done += LINE)
        for (int half = 0; half < LINE; half += LINE / 2)
            _mm256_stream_si256((void *)(to + done + half),
                                _mm256_loadu_si256((const void *)(from + done + half)));
    _mm_sfence();
    memcpy(to + done, from + done, (size_t)(bytes - done));
}
#endif

void weft_cursor_unpack_piece(weft_cursor *cursor, const void *packed, int64_t bytes)
{
#ifdef __x86_64__
    if (!cursor->type && bytes >= LINE && cursor->end >= least_streamed() &&
        __builtin_cpu_supports("avx")) {
        stream(weft_cursor_address(cursor), packed, bytes);
        cursor->position += bytes;
        return;
    }
#endif
    weft_cursor_unpack(cursor, packed, bytes);
}
