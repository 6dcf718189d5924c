/* Scratch memory that grows on demand. */
#ifndef WEFT_MPI_IO_ROOM_H
#define WEFT_MPI_IO_ROOM_H

#include <stdint.h>
#include <stdlib.h>
#include <weft/error.h>

/* Start it zeroed, and free `memory` at the end. */
typedef struct weft_room {
    void *memory;
    int64_t bytes;
} weft_room;

/* Keeps the contents, which may move. */
static inline int weft_room_reserve(weft_room *room, int64_t bytes)
{
    if (bytes <= room->bytes && room->memory)
        return WEFT_SUCCESS;
    void *larger = realloc(room->memory, bytes > 0 ? (size_t)bytes : 1);
    if (!larger)
        return weft_error(WEFT_ERR_NO_MEM, "no memory for an I/O buffer of %lld bytes",
                          (long long)bytes);
    *room = (weft_room){larger, bytes};
    return WEFT_SUCCESS;
}

#endif
