/* All that the Fortran thunks know of MPICH's ABI. */
#ifndef WEFT_BINDINGS_FORTRAN_H
#define WEFT_BINDINGS_FORTRAN_H

#include "foreign_fortran.h"

/* A handle is the same integer in C. */
#define is_pooled(index) false

/* Each predefined keyval is an odd number in C, and the next even one in Fortran. */
static inline int keyval_of(int keyval)
{
    return (unsigned)keyval >> 30 == 1 && keyval % 2 == 0 ? keyval - 1 : keyval;
}

/* mpif.h and the module mpi have their sentinels in common blocks, and mpi_f08 in variables. */
struct mpipriv1 {
    int bottom, in_place;
    MPI_Status status_ignore;
};
struct mpipriv2 {
    MPI_Status statuses_ignore;
    int errcodes_ignore;
};
struct mpiprivc {
    char argvs_null, argv_null;
};

#define F08(name) __mpi_f08_link_constants_MOD_mpi_##name
#define F_UNWEIGHTED mpifcmb5_
#define F_WEIGHTS_EMPTY mpifcmb9_
#define F_BUFFER_AUTOMATIC mpifcmba_
#define F_STATUS_IGNORE mpipriv1_.status_ignore
#define F_STATUSES_IGNORE mpipriv2_.statuses_ignore
#define F08_STATUS_IGNORE MPIR_F08_MPI_STATUS_IGNORE_OBJ
#define F08_STATUSES_IGNORE MPIR_F08_MPI_STATUSES_IGNORE_OBJ

#define FOR_EACH_SENTINEL(DO)                                                                      \
    DO(struct mpipriv1, mpipriv1_)                                                                 \
    DO(struct mpipriv2, mpipriv2_)                                                                 \
    DO(struct mpiprivc, mpiprivc_)                                                                 \
    DO(int, F_UNWEIGHTED)                                                                          \
    DO(int, F_WEIGHTS_EMPTY)                                                                       \
    DO(int, F_BUFFER_AUTOMATIC)                                                                    \
    DO(int, MPIR_F08_MPI_BOTTOM)                                                                   \
    DO(int, MPIR_F08_MPI_IN_PLACE)                                                                 \
    DO(MPI_Status, F08_STATUS_IGNORE)                                                              \
    DO(MPI_Status, F08_STATUSES_IGNORE)                                                            \
    DO(int, F08(buffer_automatic))                                                                 \
    DO(int, F08(unweighted))                                                                       \
    DO(int, F08(weights_empty))                                                                    \
    DO(int, F08(errcodes_ignore))                                                                  \
    DO(char, F08(argv_null))                                                                       \
    DO(char, F08(argvs_null))
FOR_EACH_SENTINEL(DECLARE_SENTINEL)

static inline void *buffer_of(void *buffer)
{
    if (buffer == &mpipriv1_.in_place || buffer == &MPIR_F08_MPI_IN_PLACE)
        return MPI_IN_PLACE;
    if (buffer == &F_BUFFER_AUTOMATIC || buffer == &F08(buffer_automatic))
        return MPI_BUFFER_AUTOMATIC;
    return buffer == &mpipriv1_.bottom || buffer == &MPIR_F08_MPI_BOTTOM ? MPI_BOTTOM : buffer;
}

static inline int *weights_of(int *weights)
{
    if (weights == &F_UNWEIGHTED || weights == &F08(unweighted))
        return MPI_UNWEIGHTED;
    return weights == &F_WEIGHTS_EMPTY || weights == &F08(weights_empty) ? MPI_WEIGHTS_EMPTY
                                                                         : weights;
}

static inline int *codes_of(int *codes)
{
    bool is_ignored = codes == &mpipriv2_.errcodes_ignore || codes == &F08(errcodes_ignore);
    return is_ignored ? MPI_ERRCODES_IGNORE : codes;
}

static inline MPI_Status *status_of(MPI_Status *status)
{
    bool is_ignored = status == &F_STATUS_IGNORE || status == &F_STATUSES_IGNORE ||
                      status == &F08_STATUS_IGNORE || status == &F08_STATUSES_IGNORE;
    return is_ignored ? MPI_STATUS_IGNORE : status;
}

static inline bool is_no_arguments(const char *texts)
{
    return texts == &mpiprivc_.argv_null || texts == &mpiprivc_.argvs_null ||
           texts == &F08(argv_null) || texts == &F08(argvs_null);
}

static inline void give_buffer(void **to, void *buffer)
{
    *to = buffer == MPI_BUFFER_AUTOMATIC ? &F08(buffer_automatic) : buffer;
}

#endif
