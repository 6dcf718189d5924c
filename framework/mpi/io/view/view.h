/* A view: which bytes of a file a rank sees. A region is a cursor over some of them, whose
   addresses are offsets in the file. */
#ifndef WEFT_MPI_IO_VIEW_VIEW_H
#define WEFT_MPI_IO_VIEW_VIEW_H

#include <weft/fs.h>
#include <weft/util.h>

#include "mpi/io/view/representation.h"

typedef struct weft_view {
    int64_t displacement;
    weft_datatype *etype, *filetype; /* the program's */
    const weft_representation *representation;
    weft_datatype *tile; /* the filetype, in the file's data representation */
    int64_t etype_bytes; /* in the file */
    int64_t max_bytes;   /* of data that the view can reach */
    bool tile_ascends;   /* no two runs of one tile overlap */
} weft_view;

/* After an error the view holds nothing. */
int weft_view_make(weft_view *view, int64_t displacement, weft_datatype *etype,
                   weft_datatype *filetype, const weft_representation *representation,
                   bool writable);
void weft_view_clear(weft_view *view);

/* Fails if `bytes` from the etype at `offset` would lie outside the largest possible file. */
int weft_view_check_range(const weft_view *view, int64_t offset, int64_t bytes);

/* The region of `bytes` from the etype at `offset`. It is empty if the view is. It is an error if a
 * write would touch a byte twice. */
int weft_view_locate(const weft_view *view, int64_t offset, int64_t bytes, bool writing,
                     weft_cursor *region);

/* Whether a write can touch a byte twice, depending on its offset and length. */
static inline bool weft_view_may_overlap(const weft_view *view)
{
    return !view->tile_ascends || view->tile->extent < view->tile->true_extent;
}

/* Whether each byte of the region lies further on in the file than the one before. */
bool weft_view_ascends(const weft_view *view, const weft_cursor *region);

/* How far an access of `bytes` moves a file pointer. */
static inline int64_t weft_view_etypes_in(const weft_view *view, int64_t bytes)
{
    return bytes && view->tile->size ? bytes / view->etype_bytes : 0;
}

/* The offset in the file of the etype at `offset`. */
int weft_view_byte_offset(const weft_view *view, int64_t offset, int64_t *byte);

/* The offset of the first etype that starts at or past the end of a file of that size. */
int weft_view_end(const weft_view *view, int64_t file_bytes, int64_t *offset);

/* The offset in the file of the byte at `position` in the region. */
int64_t weft_view_offset_at(const weft_cursor *region, int64_t position);

/* Cuts off the bytes of an ascending region that lie at or past `offset`. */
void weft_view_clip(weft_cursor *region, int64_t offset);

#endif
