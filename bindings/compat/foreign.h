/* What the abi.h of MPICH and of Open MPI share. c/standard/abi.h explains each name. */
#ifndef WEFT_BINDINGS_FOREIGN_H
#define WEFT_BINDINGS_FOREIGN_H

#include <mpi.h>
#include <weft/collectives.h>

#include "datatype/types.h"
#include "numbers.h"
#include "object/pool.h"
#include "progress/lock.h"

typedef uintptr_t abi_handle;

/* Each ABI defines this one. */
static inline weft_object *abi_slot(weft_kind kind, abi_handle handle);

static inline void *abi_object(weft_kind kind, abi_handle handle)
{
    weft_object *object = abi_slot(kind, handle);
    return WEFT_LIKELY(object && object->live == kind) ? object : NULL;
}

#define TO_CORE(family, value) family##_to_core(value)
#define FROM_CORE(family, value) family##_from_core(value)
#define ARRAY_TO_CORE(family, address_of_array, length)                                            \
    translate_copy(&scratch, address_of_array, length, family##_to_core)
#define ARRAY_FROM_CORE(family, array, length) translate_in_place(array, length, family##_from_core)

#pragma GCC visibility push(hidden)

struct scratch_space;
typedef int translation(int value);
int translate_copy(struct scratch_space *scratch, const int **array, int64_t length,
                   translation *translate);
void translate_in_place(int *array, int64_t length, translation *translate);

/* The codes that a program adds come after each side's last one. */
int error_to_core(int code);
int error_from_core(int code);

void abi_give_attribute(int keyval, void **value);
void abi_give_contents(weft_datatype *type, int *integers);

#pragma GCC visibility pop

static inline int darg_to_core(int darg)
{
    return darg == WEFT_DISTRIBUTE_DFLT_DARG ? WEFT_DISPLACED_DARG : named_darg_to_core(darg);
}

static inline int darg_from_core(int darg)
{
    return darg == WEFT_DISPLACED_DARG ? WEFT_DISTRIBUTE_DFLT_DARG : named_darg_from_core(darg);
}

static inline MPI_T_pvar_handle pvar_to_core(MPI_T_pvar_handle handle)
{
    return handle == MPI_T_PVAR_ALL_HANDLES ? (MPI_T_pvar_handle)1 : handle;
}

static inline void *swap_sentinel(const void *pointer, const void *from, const void *to)
{
    return (void *)(WEFT_UNLIKELY(pointer == from) ? to : pointer);
}

#define abi_buffer(buffer) swap_sentinel(buffer, MPI_IN_PLACE, WEFT_IN_PLACE)
#define abi_memory(memory) swap_sentinel(memory, MPI_BUFFER_AUTOMATIC, WEFT_BUFFER_AUTOMATIC)

static inline int *abi_weights(const int *weights)
{
    return weights == MPI_UNWEIGHTED
               ? WEFT_UNWEIGHTED
               : swap_sentinel(weights, MPI_WEIGHTS_EMPTY, WEFT_WEIGHTS_EMPTY);
}

static inline void abi_give_memory(void **memory)
{
    *memory = swap_sentinel(*memory, WEFT_BUFFER_AUTOMATIC, MPI_BUFFER_AUTOMATIC);
}

static inline abi_handle abi_null(weft_kind kind)
{
    static const void *const nulls[] = {
#define NULL_OF(kind) [WEFT_KIND_##kind] = (void *)(abi_handle)MPI_##kind##_NULL
        NULL_OF(COMM),    NULL_OF(DATATYPE), NULL_OF(ERRHANDLER), NULL_OF(FILE),
        NULL_OF(GROUP),   NULL_OF(INFO),     NULL_OF(MESSAGE),    NULL_OF(OP),
        NULL_OF(REQUEST), NULL_OF(SESSION),  NULL_OF(WIN),
#undef NULL_OF
    };
    return (abi_handle)nulls[kind];
}

static inline bool has_predefined(weft_kind kind)
{
    return kind != WEFT_KIND_REQUEST && kind != WEFT_KIND_WIN && kind != WEFT_KIND_FILE;
}

/* The predefined callbacks that do something are real functions. */
#define abi_is_dup_function(function) false
#define abi_is_null_function(function) ((function) == NULL)

#endif
