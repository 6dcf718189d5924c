/* The program's data as the stream of bytes that the file holds: packed, and converted. These
   functions are called without the library's lock. */
#ifndef WEFT_MPI_IO_PAYLOAD_H
#define WEFT_MPI_IO_PAYLOAD_H

#include "mpi/io/representation.h"
#include "mpi/io/room.h"

typedef struct weft_payload {
    weft_cursor memory; /* its position counts the bytes that are done, as a status does */
    void *buffer;
    weft_datatype *type;
    const weft_representation *representation;
    int64_t elements; /* that have been converted */
    weft_room stage;
    /* Bytes of an element that a step has cut in two wait in the stage for the next step. */
    int64_t kept_from, kept;
} weft_payload;

/* Whether the stream is the program's own buffer, so that a step of any size costs no memory. */
static inline bool weft_payload_is_direct(const weft_payload *payload)
{
    return !payload->memory.type && payload->representation->encoding == WEFT_ENCODING_NATIVE;
}

/* For a write: gives the next `bytes`, which last until the next call. */
int weft_payload_take(weft_payload *payload, int64_t bytes, char **data);

/* For a read: gives room for the next `bytes`; then delivers as many of them as there were. */
int weft_payload_offer(weft_payload *payload, int64_t bytes, char **room);
int weft_payload_deliver(weft_payload *payload, int64_t bytes);

#endif
