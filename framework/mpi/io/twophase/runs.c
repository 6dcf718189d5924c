/* Lists, copies and keeps track of the small pieces that collective I/O brings together. */
#include "mpi/io/twophase/runs.h"

enum { BATCH = 256 };

static bool extend(weft_strided_run *strided, int32_t offset, int32_t length)
{
    if (strided->length != length)
        return false;
    if (strided->count == 1)
        strided->stride = offset - strided->offset;
    else if (offset - strided->offset != (int64_t)strided->stride * strided->count)
        return false;
    strided->count++;
    return true;
}

/* Adds the runs that start before `end`, and tells whether there may be more. */
static bool add_runs(const struct iovec *runs, size_t count, int64_t start, int64_t end,
                     weft_strided_run *strided_runs, weft_domain_summary *summary)
{
    for (const struct iovec *run = runs; run < runs + count; run++) {
        int64_t from = weft_run_offset(run);
        if (from >= end)
            return false;
        int32_t offset = (int32_t)(from - start);
        int32_t length = (int32_t)weft_min((int64_t)run->iov_len, end - from);
        if (summary->runs == 0 || !extend(&strided_runs[summary->runs - 1], offset, length))
            strided_runs[summary->runs++] =
                (weft_strided_run){.offset = offset, .length = length, .count = 1};
        summary->bytes += length;
        summary->end = offset + length;
    }
    return count == BATCH && start + summary->end < end;
}

int weft_runs_list(weft_cursor *region, int64_t start, int64_t end, weft_io_buffer *list,
                   int64_t listed, weft_domain_summary *summary)
{
    *summary = (weft_domain_summary){0};
    weft_cursor ahead = *region;
    struct iovec runs[BATCH];
    for (bool more = true; more;) {
        int64_t needed = (listed + summary->runs + BATCH) * (int64_t)sizeof(weft_strided_run);
        WEFT_TRY(weft_io_buffer_grow(list, needed));
        size_t count = weft_cursor_segments(&ahead, runs, BATCH, end - start);
        more =
            add_runs(runs, count, start, end, (weft_strided_run *)list->memory + listed, summary);
    }
    summary->first = ((weft_strided_run *)list->memory)[listed].offset;
    region->position += summary->bytes;
    return WEFT_SUCCESS;
}

void weft_runs_gather(const weft_strided_run *strided_runs, int count, const char *domain,
                      char *packed)
{
    for (int index = 0; index < count; index++) {
        const weft_strided_run strided = strided_runs[index];
        for (int64_t piece = 0; piece < strided.count; piece++, packed += strided.length)
            weft_copy(packed, domain + strided.offset + piece * strided.stride, strided.length);
    }
}

static inline void cover(uint64_t *covered, uint64_t first, uint64_t bytes)
{
    uint64_t last = first + bytes - 1, word = first / 64;
    uint64_t bits = UINT64_MAX << first % 64;
    for (; word < last / 64; word++, bits = UINT64_MAX)
        covered[word] |= bits;
    covered[word] |= bits & UINT64_MAX >> (63 - last % 64);
}

void weft_runs_scatter(const weft_strided_run *strided_runs, int count, const char *packed,
                       char *domain, uint64_t *covered)
{
    for (int index = 0; index < count; index++) {
        const weft_strided_run strided = strided_runs[index];
        for (int64_t piece = 0; piece < strided.count; piece++, packed += strided.length) {
            int64_t offset = strided.offset + piece * strided.stride;
            weft_copy(domain + offset, packed, strided.length);
            cover(covered, (uint64_t)offset, (uint64_t)strided.length);
        }
    }
}

int64_t weft_covered_find(const uint64_t *covered, int64_t from, int64_t end, bool wanted)
{
    uint64_t flip = wanted ? 0 : UINT64_MAX, bits = UINT64_MAX << from % 64;
    for (int64_t word = from / 64; word * 64 < end; word++, bits = UINT64_MAX) {
        uint64_t found = (covered[word] ^ flip) & bits;
        if (found)
            return weft_min(word * 64 + __builtin_ctzll(found), end);
    }
    return end;
}
