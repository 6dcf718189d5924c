/* Scratch memory that grows on demand. */
#ifndef WEFT_MPI_IO_VIEW_BUFFER_H
#define WEFT_MPI_IO_VIEW_BUFFER_H

#include <stdint.h>
#include <stdlib.h>
#include <weft/error.h>

/* Start it zeroed, and free `memory` at the end. */
typedef struct weft_io_buffer {
    void *memory;
    int64_t bytes;
} weft_io_buffer;

/* Keeps the contents, which may move. */
static inline int weft_io_buffer_reserve(weft_io_buffer *buffer, int64_t bytes)
{
    if (bytes <= buffer->bytes && buffer->memory)
        return WEFT_SUCCESS;
    void *larger = realloc(buffer->memory, bytes > 0 ? (size_t)bytes : 1);
    if (!larger)
        return weft_error(WEFT_ERR_NO_MEM, "no memory for an I/O buffer of %lld bytes",
                          (long long)bytes);
    *buffer = (weft_io_buffer){larger, bytes};
    return WEFT_SUCCESS;
}

/* The same for a buffer that is filled a little at a time. */
static inline int weft_io_buffer_grow(weft_io_buffer *buffer, int64_t bytes)
{
    return bytes <= buffer->bytes ? WEFT_SUCCESS : weft_io_buffer_reserve(buffer, 2 * bytes);
}

#endif
