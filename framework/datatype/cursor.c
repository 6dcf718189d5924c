/* Walks a type's loops from any position, to pack, to unpack or to list the runs. */
#include "datatype/layout.h"
#include <weft/util.h>

typedef enum action { GATHER, SCATTER, LIST } action;

typedef struct walker {
    action action;
    int64_t left; /* bytes to go; the walk ends at 0 */
    char *packed;
    struct iovec *segments; /* this and the rest are for LIST */
    size_t used, capacity;
    int64_t listed;
} walker;

/* Spares the division where the answer is 0, as it is for most iterations of a walk. */
static int64_t quotient(int64_t bytes, int64_t unit)
{
    return bytes < unit ? 0 : bytes / unit;
}

static void list_run(walker *walker, uintptr_t address, int64_t bytes)
{
    struct iovec *next = walker->segments + walker->used;
    if (walker->used > 0 && (uintptr_t)next[-1].iov_base + next[-1].iov_len == address) {
        next[-1].iov_len += (size_t)bytes;
    } else if (walker->used < walker->capacity) {
        *next = (struct iovec){.iov_base = (void *)address, .iov_len = (size_t)bytes};
        walker->used++;
    } else {
        walker->left = 0;
        return;
    }
    walker->listed += bytes;
    walker->left -= bytes;
}

static inline void visit_run(walker *walker, uintptr_t address, int64_t bytes)
{
    bytes = weft_min(bytes, walker->left);
    if (walker->action == LIST) {
        list_run(walker, address, bytes);
        return;
    }
    char *packed = walker->packed;
    walker->packed += bytes;
    walker->left -= bytes;
    if (walker->action == GATHER)
        weft_copy(packed, (char *)address, bytes);
    else
        weft_copy((char *)address, packed, bytes);
}

/* How many of `count` whole runs of `bytes` are to be copied at once. */
static int64_t batch_of(const walker *walker, int64_t count, int64_t bytes)
{
    if (walker->action == LIST || bytes == 0)
        return 0;
    return count * bytes <= walker->left ? count : quotient(walker->left, bytes);
}

/* Copies the same run of `iterations` iterations, which starts at `start` in the packed form of
 * each. */
static void copy_column(const walker *walker, const weft_loop *loop, uintptr_t address,
                        int64_t start, int64_t bytes, int64_t iterations)
{
    char *packed = walker->packed + start;
    if (walker->action == GATHER)
        weft_gather_strided(packed, loop->bytes, address, loop->stride, bytes, iterations);
    else
        weft_scatter_strided(packed, loop->bytes, address, loop->stride, bytes, iterations);
}

/* An array of structs goes field by field, so that each copy has one size, and a tile at a time,
   so that the later fields find it in the cache. */
enum { MAX_COLUMNS = 32, TILE_BYTES = 8192, MIN_TILE_ITERATIONS = 8 };

/* How many whole iterations to copy by columns at once; 0 where that does not pay. */
static int64_t tile_of(const weft_loop *loop, int64_t iterations)
{
    if (loop->length == 0)
        return iterations;
    if (loop->inner || loop->length > MAX_COLUMNS || iterations < MIN_TILE_ITERATIONS)
        return 0;
    uint64_t spacing = (int64_t)loop->stride < 0 ? -loop->stride : loop->stride;
    uint64_t tile = TILE_BYTES / (spacing + 1);
    return tile < MIN_TILE_ITERATIONS ? 0 : (int64_t)tile;
}

static void copy_tile(walker *walker, const weft_loop *loop, uintptr_t base, int64_t iterations)
{
    if (loop->length == 0)
        copy_column(walker, loop, base, 0, loop->bytes, iterations);
    for (int64_t index = 0; index < loop->length; index++) {
        const weft_step *step = &loop->steps[index];
        copy_column(walker, loop, base + step->offset, step->start, step[1].start - step->start,
                    iterations);
    }
    walker->packed += iterations * loop->bytes;
    walker->left -= iterations * loop->bytes;
}

static void copy_listed(walker *walker, uintptr_t base, const weft_step *steps, int64_t bytes,
                        int64_t count)
{
    if (walker->action == GATHER)
        weft_gather_listed(walker->packed, base, steps, bytes, count);
    else
        weft_scatter_listed(walker->packed, base, steps, bytes, count);
    walker->packed += count * bytes;
    walker->left -= count * bytes;
}

/* The last step that starts at or before `position`. */
static const weft_step *find_step(const weft_loop *loop, int64_t position)
{
    const weft_step *step = loop->steps;
    for (int64_t length = loop->length; length > 1; length -= length / 2)
        if (step[length / 2].start <= position)
            step += length / 2;
    return step;
}

static void walk_runs(walker *walker, const weft_loop *loop, uintptr_t base, int64_t skip)
{
    const weft_step *step = loop->steps, *end = step + loop->length;
    if (skip > 0) {
        step = find_step(loop, skip);
        visit_run(walker, base + step->offset + (uint64_t)(skip - step->start),
                  step[1].start - skip);
        step++;
    }
    int64_t batch = batch_of(walker, end - step, loop->step_bytes);
    if (batch > 0)
        copy_listed(walker, base, step, loop->step_bytes, batch);
    for (step += batch; step < end && walker->left > 0; step++)
        visit_run(walker, base + step->offset, step[1].start - step->start);
}

static void walk(walker *walker, const weft_loop *loop, uintptr_t base, int64_t skip);

static void walk_iteration(walker *walker, const weft_loop *loop, uintptr_t base, int64_t skip)
{
    if (loop->length == 0) {
        visit_run(walker, base + (uint64_t)skip, loop->bytes - skip);
    } else if (!loop->inner) {
        walk_runs(walker, loop, base, skip);
    } else if (!loop->steps) {
        walk(walker, loop->inner, base, skip);
    } else {
        int64_t index = skip > 0 ? find_step(loop, skip) - loop->steps : 0;
        skip -= loop->steps[index].start;
        for (; index < loop->length && walker->left > 0; index++, skip = 0)
            walk(walker, &loop->inner[index], base, skip);
    }
}

/* Starts `skip` bytes into the loop's packed form. */
static void walk(walker *walker, const weft_loop *loop, uintptr_t base, int64_t skip)
{
    int64_t iteration = quotient(skip, loop->bytes);
    skip -= iteration * loop->bytes;
    base += loop->offset;
    if (skip > 0)
        walk_iteration(walker, loop, base + (uint64_t)iteration++ * loop->stride, skip);
    int64_t whole = batch_of(walker, loop->count - iteration, loop->bytes);
    for (int64_t tile = tile_of(loop, whole); tile > 0 && whole > 0;) {
        tile = weft_min(tile, whole);
        copy_tile(walker, loop, base + (uint64_t)iteration * loop->stride, tile);
        iteration += tile;
        whole -= tile;
    }
    for (; iteration < loop->count && walker->left > 0; iteration++)
        walk_iteration(walker, loop, base + (uint64_t)iteration * loop->stride, 0);
}

enum { TALLEST_WALK = 16 }; /* `walk` takes two stack frames for each level */

/* Seeks anew from the top to each inner loop that is low enough for `walk`. */
__attribute__((noinline)) static void walk_tall(walker *walker, const weft_loop *top,
                                                uintptr_t top_base, int64_t position)
{
    for (int64_t end = position + walker->left; walker->left > 0; position = end - walker->left) {
        const weft_loop *loop = top;
        uintptr_t base = top_base;
        int64_t skip = position;
        while (loop->height > TALLEST_WALK) {
            int64_t iteration = quotient(skip, loop->bytes);
            skip -= iteration * loop->bytes;
            base += loop->offset + (uint64_t)iteration * loop->stride;
            int64_t index = loop->steps ? find_step(loop, skip) - loop->steps : 0;
            skip -= loop->steps ? loop->steps[index].start : 0;
            loop = &loop->inner[index];
        }
        walk(walker, loop, base, skip);
    }
}

static void walk_cursor(walker *walker, const weft_cursor *cursor)
{
    const weft_datatype *type = cursor->type;
    if (walker->left <= 0)
        return;
    if (!type) {
        visit_run(walker, (uintptr_t)weft_cursor_address(cursor), walker->left);
        return;
    }
    int64_t first = quotient(cursor->position, type->size);
    int64_t skip = cursor->position - first * type->size;
    weft_loop loop = weft_loop_of_items(type, quotient(skip + walker->left - 1, type->size) + 1);
    uintptr_t base = (uintptr_t)cursor->base + (uint64_t)first * (uint64_t)type->extent;
    if (WEFT_LIKELY(loop.height <= TALLEST_WALK))
        walk(walker, &loop, base, skip);
    else
        walk_tall(walker, &loop, base, skip);
}

weft_cursor weft_cursor_of_scattered(const void *buffer, int64_t count, const weft_datatype *type)
{
    const weft_loop *loop = &type->layout->loop;
    int64_t bytes = count * type->size;
    if (bytes == 0 || (count == 1 && loop->count == 1 && loop->length == 0))
        return weft_cursor_of_bytes((void *)((uintptr_t)buffer + loop->offset), bytes);
    return (weft_cursor){.base = (char *)buffer, .type = type, .end = bytes};
}

void weft_cursor_gather(const weft_cursor *cursor, void *packed, int64_t bytes)
{
    walk_cursor(&(walker){.action = GATHER, .left = bytes, .packed = packed}, cursor);
}

void weft_cursor_scatter(const weft_cursor *cursor, const void *packed, int64_t bytes)
{
    walk_cursor(&(walker){.action = SCATTER, .left = bytes, .packed = (char *)packed}, cursor);
}

size_t weft_cursor_segments(weft_cursor *cursor, struct iovec *segments, size_t capacity,
                            int64_t bytes)
{
    walker walker = {.action = LIST,
                     .left = weft_min(bytes, weft_cursor_left(cursor)),
                     .segments = segments,
                     .capacity = capacity};
    walk_cursor(&walker, cursor);
    cursor->position += walker.listed;
    return walker.used;
}

/* Not inlined, so that the other copies need no such stack frame. */
__attribute__((noinline)) static void copy_staged(weft_cursor *to, weft_cursor *from, int64_t bytes)
{
    _Alignas(64) char staging[4096];
    for (int64_t piece; bytes > 0; bytes -= piece) {
        piece = weft_min(bytes, sizeof staging);
        weft_cursor_pack(from, staging, piece);
        weft_cursor_unpack(to, staging, piece);
    }
}

void weft_cursor_copy(weft_cursor *to, weft_cursor *from, int64_t bytes)
{
    if (!from->type) {
        weft_cursor_unpack(to, weft_cursor_address(from), bytes);
        from->position += bytes;
    } else if (!to->type) {
        weft_cursor_pack(from, weft_cursor_address(to), bytes);
        to->position += bytes;
    } else {
        copy_staged(to, from, bytes);
    }
}
