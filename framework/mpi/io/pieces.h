/* The pieces that a rank has in one window of a file, in a form that is short to send. */
#ifndef WEFT_MPI_IO_PIECES_H
#define WEFT_MPI_IO_PIECES_H

#include "mpi/io/room.h"
#include "mpi/io/view.h"

/* `count` pieces of one length, evenly spaced. Offsets count from the start of the window. */
typedef struct weft_comb {
    int32_t offset, length, stride, count;
} weft_comb;

/* What one rank has in one window. */
typedef struct weft_share {
    int32_t combs, bytes;
    int32_t first, end; /* of all its pieces */
} weft_share;

/* Lists what an ascending place has from `start` to before `end`, and moves past it. The combs go
   into `list`, after the `listed` that are there. */
int weft_pieces_list(weft_cursor *place, int64_t start, int64_t end, weft_room *list,
                     int64_t listed, weft_share *share);

void weft_pieces_gather(const weft_comb *combs, int count, const char *window, char *packed);

/* Also sets, in `covered`, the bit of each byte that it fills. */
void weft_pieces_scatter(const weft_comb *combs, int count, const char *packed, char *window,
                         uint64_t *covered);

/* The first byte from `from` whose bit is `wanted`, or `end`. */
int64_t weft_covered_find(const uint64_t *covered, int64_t from, int64_t end, bool wanted);

#endif
