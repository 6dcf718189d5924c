/* The code and data that gfortran makes of another MPI's modules. The generated modules.c gives
   them that MPI's names. */
#ifndef WEFT_COMPAT_MODULES_H
#define WEFT_COMPAT_MODULES_H

#include "thunk.h"

/* The operators on handles. A handle's type has one integer, so they serve plain integers too. */
static int equal(const int *one, const int *other)
{
    return *one == *other;
}

static int unequal(const int *one, const int *other)
{
    return *one != *other;
}

/* MPI_Sizeof has a procedure for each type and rank. */
#define SIZEOF(bytes)                                                                              \
    static void sizeof_##bytes(const void *variable, int *size, int *ierror)                       \
    {                                                                                              \
        (void)variable;                                                                            \
        *size = bytes;                                                                             \
        end_thunk(ierror, MPI_SUCCESS);                                                            \
    }

/* What a program needs of a derived type to hold it in a CLASS(*) variable. */
typedef struct gfortran_vtab {
    int hash;
    size_t size;
    const struct gfortran_vtab *extends;
    const void *initial;
    void (*copy)(const void *from, void *to);
    void *finalize, *deallocate;
} gfortran_vtab;

#define DERIVED_TYPE(module, name, type, hash)                                                     \
    const type __##module##_MOD___def_init_##module##_##name = {0};                                \
    void __##module##_MOD___copy_##module##_##name(const void *from, void *to)                     \
    {                                                                                              \
        memcpy(to, from, sizeof(type));                                                            \
    }                                                                                              \
    const gfortran_vtab __##module##_MOD___vtab_##module##_##name = {                              \
        hash, sizeof(type), .initial = &__##module##_MOD___def_init_##module##_##name,             \
        .copy = __##module##_MOD___copy_##module##_##name};

#endif
