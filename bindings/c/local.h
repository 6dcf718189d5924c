/* The functions that need nothing of the core, in the form of core functions. */
#ifndef WEFT_BINDINGS_LOCAL_H
#define WEFT_BINDINGS_LOCAL_H

#include "checks.h"

/* A library with another ABI answers -1. By this, mpi4py's wheels choose their extension module. */
static inline int weft_abi_get_version(int *major, int *minor)
{
#ifdef MPI_H_ABI
    *major = WEFT_ABI_VERSION;
    *minor = WEFT_ABI_SUBVERSION;
#else
    *major = *minor = -1;
#endif
    return WEFT_SUCCESS;
}

/* Addresses are unsigned, and may wrap. */
static inline MPI_Aint weft_aint_add(MPI_Aint base, MPI_Aint displacement)
{
    return (MPI_Aint)((uintptr_t)base + (uintptr_t)displacement);
}

static inline MPI_Aint weft_aint_diff(MPI_Aint one, MPI_Aint other)
{
    return (MPI_Aint)((uintptr_t)one - (uintptr_t)other);
}

static inline int weft_get_address(const void *location, int64_t *address)
{
    *address = (intptr_t)location;
    return WEFT_SUCCESS;
}

/* By the standard, only a profiling library acts on it. */
static inline int weft_pcontrol(int level)
{
    (void)level;
    return MPI_SUCCESS;
}

static inline int weft_status_get_source(const weft_status *status, int *source)
{
    *source = status->source;
    return WEFT_SUCCESS;
}

static inline int weft_status_set_source(weft_status *status, int source)
{
    status->source = source;
    return WEFT_SUCCESS;
}

static inline int weft_status_get_tag(const weft_status *status, int *tag)
{
    *tag = status->tag;
    return WEFT_SUCCESS;
}

static inline int weft_status_set_tag(weft_status *status, int tag)
{
    status->tag = tag;
    return WEFT_SUCCESS;
}

static inline int weft_status_get_error(const weft_status *status, int *error)
{
    *error = status->error;
    return WEFT_SUCCESS;
}

static inline int weft_status_set_error(weft_status *status, int error)
{
    status->error = error;
    return WEFT_SUCCESS;
}

#endif
