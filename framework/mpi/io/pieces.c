/* Lists, copies and keeps track of the small pieces that collective I/O brings together. */
#include "mpi/io/pieces.h"

enum { BATCH = 256 };

static bool extend(weft_comb *comb, int32_t offset, int32_t length)
{
    if (comb->length != length)
        return false;
    if (comb->count == 1)
        comb->stride = offset - comb->offset;
    else if (offset - comb->offset != (int64_t)comb->stride * comb->count)
        return false;
    comb->count++;
    return true;
}

/* Adds the runs that start before `end`, and tells whether there may be more. */
static bool add_runs(const struct iovec *runs, size_t count, int64_t start, int64_t end,
                     weft_comb *combs, weft_share *share)
{
    for (const struct iovec *run = runs; run < runs + count; run++) {
        int64_t from = weft_segment_offset(run);
        if (from >= end)
            return false;
        int32_t offset = (int32_t)(from - start);
        int32_t length = (int32_t)weft_min((int64_t)run->iov_len, end - from);
        if (share->combs == 0 || !extend(&combs[share->combs - 1], offset, length))
            combs[share->combs++] = (weft_comb){.offset = offset, .length = length, .count = 1};
        share->bytes += length;
        share->end = offset + length;
    }
    return count == BATCH && start + share->end < end;
}

int weft_pieces_list(weft_cursor *place, int64_t start, int64_t end, weft_room *list,
                     int64_t listed, weft_share *share)
{
    *share = (weft_share){0};
    if (weft_cursor_left(place) == 0 || weft_place_offset(place, place->position) >= end)
        return WEFT_SUCCESS;
    weft_cursor ahead = *place;
    struct iovec runs[BATCH];
    for (bool more = true; more;) {
        int64_t needed = (listed + share->combs + BATCH) * (int64_t)sizeof(weft_comb);
        if (needed > list->bytes)
            WEFT_TRY(weft_room_reserve(list, 2 * needed));
        size_t count = weft_cursor_segments(&ahead, runs, BATCH, end - start);
        more = add_runs(runs, count, start, end, (weft_comb *)list->memory + listed, share);
    }
    share->first = ((weft_comb *)list->memory)[listed].offset;
    place->position += share->bytes;
    return WEFT_SUCCESS;
}

void weft_pieces_gather(const weft_comb *combs, int count, const char *window, char *packed)
{
    for (int place = 0; place < count; place++) {
        const weft_comb comb = combs[place];
        for (int64_t piece = 0; piece < comb.count; piece++, packed += comb.length)
            weft_copy(packed, window + comb.offset + piece * comb.stride, comb.length);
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

void weft_pieces_scatter(const weft_comb *combs, int count, const char *packed, char *window,
                         uint64_t *covered)
{
    for (int place = 0; place < count; place++) {
        const weft_comb comb = combs[place];
        for (int64_t piece = 0; piece < comb.count; piece++, packed += comb.length) {
            int64_t offset = comb.offset + piece * comb.stride;
            weft_copy(window + offset, packed, comb.length);
            cover(covered, (uint64_t)offset, (uint64_t)comb.length);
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
