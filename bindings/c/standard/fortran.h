/* All that the Fortran thunks know of the standard ABI. Another ABI has its own fortran.h. */
#ifndef WEFT_BINDINGS_FORTRAN_H
#define WEFT_BINDINGS_FORTRAN_H

#include "abi.h"

/* Whether the integer stands for a C handle that must be looked up with the lock held. */
#define is_pooled(index) ((unsigned)(index) >= WEFT_FIRST_INDEX)

/* The C handle of any other integer. */
#define direct_handle(kind, index) ((abi_handle)(index))

/* C's number for a keyval of Fortran's. */
#define keyval_of(keyval) (keyval)

/* The hidden argument that goes with a string. */
typedef size_t text_length;

/* Applies a macro to each symbol under which a program finds a predefined callback. */
#define FOR_EACH_NAME(DO, name, target) DO(name##_, target)

/* The common blocks of the sentinels. */
extern struct fortran_sentinels {
    int bottom, in_place, buffer_automatic, unweighted, weights_empty, errcodes_ignore;
} weft_sentinels_;
extern MPI_Status weft_no_status_[2], weft_no_f08_status_[2];
extern char weft_no_arguments_[2];

#define IS_WITHIN(pointer, object) ((uintptr_t)(pointer) - (uintptr_t) & (object) < sizeof(object))

/* These give C's sentinels for Fortran's. */
static inline void *buffer_of(void *buffer)
{
    if (WEFT_LIKELY(!IS_WITHIN(buffer, weft_sentinels_)))
        return buffer;
    if (buffer == &weft_sentinels_.buffer_automatic)
        return MPI_BUFFER_AUTOMATIC;
    return buffer == &weft_sentinels_.in_place ? MPI_IN_PLACE : MPI_BOTTOM;
}

static inline int *weights_of(int *weights)
{
    if (weights == &weft_sentinels_.unweighted)
        return MPI_UNWEIGHTED;
    return weights == &weft_sentinels_.weights_empty ? MPI_WEIGHTS_EMPTY : weights;
}

static inline int *codes_of(int *codes)
{
    return codes == &weft_sentinels_.errcodes_ignore ? MPI_ERRCODES_IGNORE : codes;
}

static inline MPI_Status *status_of(MPI_Status *status)
{
    bool is_ignored = IS_WITHIN(status, weft_no_status_) || IS_WITHIN(status, weft_no_f08_status_);
    return is_ignored ? MPI_STATUS_IGNORE : status;
}

/* Whether it is MPI_ARGV_NULL or MPI_ARGVS_NULL. */
static inline bool is_no_arguments(const char *texts)
{
    return IS_WITHIN(texts, weft_no_arguments_);
}

/* Stores the address of a detached buffer, for mpi_f08. */
static inline void give_buffer(void **to, void *buffer)
{
    *to = buffer == MPI_BUFFER_AUTOMATIC ? &weft_sentinels_.buffer_automatic : buffer;
}

#endif
