/* Packs and converts the program's data to and from the byte stream that the file holds. These
   functions are called without the library's lock. */
#ifndef WEFT_MPI_IO_VIEW_PACKER_H
#define WEFT_MPI_IO_VIEW_PACKER_H

#include "mpi/io/view/buffer.h"
#include "mpi/io/view/representation.h"

typedef struct weft_packer {
    weft_cursor memory; /* its position counts the bytes that are done, as a status does */
    void *buffer;
    weft_datatype *type;
    const weft_representation *representation;
    int64_t elements; /* that have been converted */
    weft_io_buffer staging;
    /* Where a step ends inside an element, these bytes of it stay in `staging` for the next step.
     */
    int64_t carry_offset, carry_bytes;
} weft_packer;

/* Whether the stream is the program's own buffer, so that a step of any size costs no memory. */
static inline bool weft_packer_is_direct(const weft_packer *packer)
{
    return !packer->memory.type && packer->representation->encoding == WEFT_ENCODING_NATIVE;
}

/* For a write: gives the next `bytes`, which last until the next call. */
int weft_packer_pack(weft_packer *packer, int64_t bytes, char **data);

/* For a read: gives a buffer for the next `bytes`, and then unpacks as many as were read. */
int weft_packer_reserve(weft_packer *packer, int64_t bytes, char **buffer);
int weft_packer_unpack(weft_packer *packer, int64_t bytes);

#endif
