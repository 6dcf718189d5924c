/* A view: which bytes of a file a rank sees. A "place" is a cursor over them, whose addresses are
   offsets in the file. */
#ifndef WEFT_MPI_IO_VIEW_H
#define WEFT_MPI_IO_VIEW_H

#include "mpi/io/representation.h"
#include <weft/util.h>

typedef struct weft_view {
    int64_t displacement;
    weft_datatype *etype, *filetype; /* the program's */
    const weft_representation *representation;
    weft_datatype *tile; /* the filetype as it lies in the file */
    int64_t etype_bytes; /* in the file */
    bool tile_ascends;   /* no two runs of one tile overlap */
} weft_view;

/* After an error the view holds nothing. */
int weft_view_make(weft_view *view, int64_t displacement, weft_datatype *etype,
                   weft_datatype *filetype, const weft_representation *representation,
                   bool writable);
void weft_view_clear(weft_view *view);

/* The place of `bytes` from the etype at `offset`. It is empty if the view is. */
int weft_view_locate(const weft_view *view, int64_t offset, int64_t bytes, weft_cursor *place);

/* Whether each byte of the place lies further on in the file than the one before. */
bool weft_view_ascends(const weft_view *view, const weft_cursor *place);

/* An error if a write to the place would touch a byte twice. */
int weft_view_check_write(const weft_view *view, const weft_cursor *place);

/* The offset in the file of the etype at `offset`. */
int weft_view_byte_offset(const weft_view *view, int64_t offset, int64_t *byte);

/* The offset of the first etype that starts at or past the end of a file of that size. */
int weft_view_end(const weft_view *view, int64_t file_bytes, int64_t *offset);

int64_t weft_place_offset(const weft_cursor *place, int64_t position);

/* Cuts off the bytes of an ascending place that lie at or past `offset`. */
void weft_place_clip(weft_cursor *place, int64_t offset);

static inline int64_t weft_most(int64_t one, int64_t other)
{
    return one > other ? one : other;
}

static inline int64_t weft_segment_offset(const struct iovec *segment)
{
    return (int64_t)(uintptr_t)segment->iov_base;
}

#endif
