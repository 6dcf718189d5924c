/* Non-temporal stores. They serve data that would only evict everything else from the cache, and
   readers whose core shares no cache with ours and so reads DRAM faster than our cache. */
#include <unistd.h>
#include <weft/datatype.h>

#include "mca/param.h"

enum { MEASURED, ALWAYS, NEVER };

static int policy;

WEFT_CORE_PARAMS({"streaming_stores", WEFT_PARAM_CHOICE, "auto", &policy,
                  .help = "Send long data past the cache; auto: on AMD, where timed as faster",
                  .choices = "auto,always,never"})

#ifdef __x86_64__
#include <weft/util.h>
#include <x86intrin.h>

enum {
    LINE = 64,
    PAGE = 4096,
    SHORT_GAP = 16 << 10, /* bytes between samples, until the votes agree */
    LONG_GAP = 512 << 10,
    MAX_SCORE = 2, /* so one disturbed sample does not change a settled choice */
};

static int64_t min_streamed(void)
{
    static int64_t bytes;
    if (!bytes) {
        long cache = sysconf(_SC_LEVEL3_CACHE_SIZE), max = 16 << 20;
        bytes = cache > 0 && cache / 2 < max ? cache / 2 : max;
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

static void store(weft_cursor *cursor, char *shared, int64_t bytes, bool streamed)
{
    if (streamed && bytes >= LINE)
        stream(shared, weft_cursor_address(cursor), bytes);
    else
        memcpy(shared, weft_cursor_address(cursor), (size_t)bytes);
    cursor->position += bytes;
}

static uint64_t ticks_after_stores(void)
{
    _mm_mfence();
    _mm_lfence();
    return __rdtsc();
}

static void count_vote(weft_store_trials *trials, int vote)
{
    if (trials->score == vote * MAX_SCORE)
        trials->bytes_until_next = LONG_GAP;
    else
        trials->score += vote;
}

/* In ticks a byte, without the cost of loading the source or of page faults. */
static float time_store(weft_cursor *cursor, char *shared, bool streamed)
{
    const int64_t bytes = WEFT_MIN_STREAMED;
    const volatile char *source = weft_cursor_address(cursor);
    for (int64_t offset = 0; offset < bytes; offset += LINE)
        (void)source[offset];
    for (int64_t offset = 0; offset < bytes + PAGE; offset += PAGE)
        ((volatile char *)shared)[weft_min(offset, bytes - 1)] = 0;
    uint64_t start = ticks_after_stores();
    store(cursor, shared, bytes, streamed);
    return (float)(ticks_after_stores() - start) / (float)bytes;
}

/* A cached store must first take the line back from its last reader, so its time shows how far away
   that reader is. A cached sample is compared with the streamed one that follows it, and the faster
   gets a vote. Streaming delays a near reader, so that sample is skipped while cached stores beat
   the last one. Its cost is lowered each time, so that it is measured again in the end. */
static void take_sample(weft_cursor *cursor, char *shared, weft_store_trials *trials)
{
    bool streamed = trials->cached_cost > 0;
    float cost = time_store(cursor, shared, streamed);
    trials->bytes_until_next = SHORT_GAP;
    if (streamed) {
        count_vote(trials, cost < trials->cached_cost ? 1 : -1);
        trials->streamed_cost = cost;
        trials->cached_cost = 0;
    } else if (cost < trials->streamed_cost) {
        count_vote(trials, -1);
        trials->streamed_cost *= 0.99F;
    } else {
        trials->cached_cost = cost;
    }
}

static void store_by_policy(weft_cursor *cursor, char *shared, int64_t bytes,
                            weft_store_trials *trials)
{
    int64_t sampled = 0;
    /* Only on AMD processors is the writer's time known to predict the whole transfer's. */
    if (policy == MEASURED && (trials->bytes_until_next -= bytes) < 0 && __builtin_cpu_is("amd")) {
        sampled = WEFT_MIN_STREAMED;
        take_sample(cursor, shared, trials);
    }
    store(cursor, shared + sampled, bytes - sampled, policy == ALWAYS || trials->score > 0);
}
#endif

void weft_cursor_pack_long(weft_cursor *cursor, void *shared, int64_t bytes,
                           weft_store_trials *trials)
{
#ifdef __x86_64__
    if (!cursor->type && __builtin_cpu_supports("avx")) {
        store_by_policy(cursor, shared, bytes, trials);
        return;
    }
#endif
    (void)trials;
    weft_cursor_pack(cursor, shared, bytes);
}

void weft_cursor_unpack_piece(weft_cursor *cursor, const void *packed, int64_t bytes)
{
#ifdef __x86_64__
    if (!cursor->type && bytes >= LINE && cursor->end >= min_streamed() &&
        __builtin_cpu_supports("avx")) {
        stream(weft_cursor_address(cursor), packed, bytes);
        cursor->position += bytes;
        return;
    }
#endif
    weft_cursor_unpack(cursor, packed, bytes);
}
