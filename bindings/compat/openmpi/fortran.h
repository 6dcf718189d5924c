/* All that the Fortran thunks know of Open MPI's ABI. */
#ifndef WEFT_BINDINGS_FORTRAN_H
#define WEFT_BINDINGS_FORTRAN_H

#include "foreign_fortran.h"

#define is_pooled(index) ((unsigned)(index) >= WEFT_FIRST_INDEX)
#define keyval_of(keyval) (keyval)

/* Each sentinel is a common block, which all three interfaces share. */
#define FOR_EACH_SENTINEL(DO)                                                                      \
    DO(int, mpi_fortran_bottom_)                                                                   \
    DO(int, mpi_fortran_in_place_)                                                                 \
    DO(int, mpi_fortran_unweighted_)                                                               \
    DO(int, mpi_fortran_weights_empty_)                                                            \
    DO(int, mpi_fortran_errcodes_ignore_)                                                          \
    DO(MPI_Status, mpi_fortran_status_ignore_)                                                     \
    DO(MPI_Status, mpi_fortran_statuses_ignore_)                                                   \
    DO(char, mpi_fortran_argv_null_)                                                               \
    DO(char, mpi_fortran_argvs_null_)
FOR_EACH_SENTINEL(DECLARE_SENTINEL)

#define F_STATUS_IGNORE mpi_fortran_status_ignore_
#define F_STATUSES_IGNORE mpi_fortran_statuses_ignore_
#define F08_STATUS_IGNORE F_STATUS_IGNORE
#define F08_STATUSES_IGNORE F_STATUSES_IGNORE

static inline void *buffer_of(void *buffer)
{
    if (buffer == &mpi_fortran_in_place_)
        return MPI_IN_PLACE;
    return buffer == &mpi_fortran_bottom_ ? MPI_BOTTOM : buffer;
}

static inline int *weights_of(int *weights)
{
    if (weights == &mpi_fortran_unweighted_)
        return MPI_UNWEIGHTED;
    return weights == &mpi_fortran_weights_empty_ ? MPI_WEIGHTS_EMPTY : weights;
}

static inline int *codes_of(int *codes)
{
    return codes == &mpi_fortran_errcodes_ignore_ ? MPI_ERRCODES_IGNORE : codes;
}

static inline MPI_Status *status_of(MPI_Status *status)
{
    return status == &F_STATUS_IGNORE || status == &F_STATUSES_IGNORE ? MPI_STATUS_IGNORE : status;
}

static inline bool is_no_arguments(const char *texts)
{
    return texts == &mpi_fortran_argv_null_ || texts == &mpi_fortran_argvs_null_;
}

/* Open MPI's Fortran has no MPI_BUFFER_AUTOMATIC. */
static inline void give_buffer(void **to, void *buffer)
{
    *to = buffer;
}

#endif
