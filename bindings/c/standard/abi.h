/* All that the wrappers know of the standard ABI. Another ABI has its own abi.h and mpi.h. */
#ifndef WEFT_BINDINGS_ABI_H
#define WEFT_BINDINGS_ABI_H

#include <mpi.h>
#include <weft/request.h>

#include "object/pool.h"
#include "progress/lock.h"

/* Any handle, and one as it lies in the program's arrays. */
typedef uintptr_t abi_handle;
typedef uintptr_t abi_stored_handle __attribute__((may_alias));

/* The core uses this ABI's numbers. `family` is one of those in generator/kinds.py. Where an
   array has to be translated, the wrapper's `scratch` has room for the copy. */
#define TO_CORE(family, value) (value)
#define FROM_CORE(family, value) (value)
#define ARRAY_TO_CORE(family, address_of_array, length) WEFT_SUCCESS
#define ARRAY_FROM_CORE(family, array, length) ((void)0)

/* These give the core's sentinels for the ABI's. */
#define abi_buffer(buffer) (buffer)
#define abi_memory(memory) (memory)
#define abi_weights(weights) (weights)

/* These translate, in place, results that may hold the core's numbers or sentinels. */
#define abi_give_memory(address_of_memory) ((void)0)
#define abi_give_attribute(keyval, address_of_value) ((void)0)
#define abi_give_contents(type, integers) ((void)0)

static inline abi_handle abi_null(weft_kind kind)
{
    static const short nulls[] = {
        [WEFT_KIND_COMM] = WEFT_ID_COMM_NULL,
        [WEFT_KIND_DATATYPE] = WEFT_ID_DATATYPE_NULL,
        [WEFT_KIND_ERRHANDLER] = WEFT_ID_ERRHANDLER_NULL,
        [WEFT_KIND_FILE] = WEFT_ID_FILE_NULL,
        [WEFT_KIND_GROUP] = WEFT_ID_GROUP_NULL,
        [WEFT_KIND_INFO] = WEFT_ID_INFO_NULL,
        [WEFT_KIND_MESSAGE] = WEFT_ID_MESSAGE_NULL,
        [WEFT_KIND_OP] = WEFT_ID_OP_NULL,
        [WEFT_KIND_REQUEST] = WEFT_ID_REQUEST_NULL,
        [WEFT_KIND_SESSION] = WEFT_ID_SESSION_NULL,
        [WEFT_KIND_WIN] = WEFT_ID_WIN_NULL,
    };
    return (abi_handle)nulls[kind];
}

static inline bool has_predefined(weft_kind kind)
{
    return kind != WEFT_KIND_REQUEST && kind != WEFT_KIND_WIN;
}

/* What a handle points to, whatever its kind and state; NULL if that is nothing. */
static inline weft_object *abi_slot(weft_kind kind, abi_handle handle)
{
    if (has_predefined(kind) && WEFT_LIKELY(handle < WEFT_PREDEFINED_COUNT))
        return weft_predefined[handle];
    return WEFT_LIKELY(handle >= WEFT_FIRST_INDEX) ? (weft_object *)handle : NULL;
}

/* NULL unless the handle is a live one of that kind. */
static inline void *abi_object(weft_kind kind, abi_handle handle)
{
    weft_object *object = abi_slot(kind, handle);
    return WEFT_LIKELY(object && object->live == kind) ? object : NULL;
}

/* The null handle for NULL. */
static inline abi_handle abi_handle_of(weft_kind kind, const void *any)
{
    const weft_object *object = any;
    if (!object)
        return abi_null(kind);
    return has_predefined(kind) && weft_object_is_predefined(object) ? (abi_handle)object->index
                                                                     : (abi_handle)object;
}

/* These two work at any time, and are called without the lock. */
static inline int abi_to_int(weft_kind kind, abi_handle handle)
{
    return handle < WEFT_FIRST_INDEX ? (int)handle : abi_slot(kind, handle)->index;
}

static inline abi_handle abi_from_int(weft_kind kind, int index)
{
    if (index < WEFT_FIRST_INDEX)
        return index < 0 ? 0 : (abi_handle)index;
    weft_enter();
    weft_object *object = weft_object_at(kind, index);
    weft_leave();
    return (abi_handle)object;
}

enum { STATUS_BYTES = 0, STATUS_CANCELLED = 2 }; /* places in MPI_internal */

/* These two leave MPI_ERROR alone, as most calls must. */
static inline weft_status abi_load_status(const MPI_Status *from)
{
    weft_status status = {.source = from->MPI_SOURCE,
                          .tag = from->MPI_TAG,
                          .cancelled = from->MPI_internal[STATUS_CANCELLED] != 0};
    memcpy(&status.bytes, &from->MPI_internal[STATUS_BYTES], sizeof status.bytes);
    return status;
}

static inline void abi_store_status(MPI_Status *to, const weft_status *status)
{
    to->MPI_SOURCE = status->source;
    to->MPI_TAG = status->tag;
    to->MPI_internal[STATUS_CANCELLED] = status->cancelled;
    memcpy(&to->MPI_internal[STATUS_BYTES], &status->bytes, sizeof status->bytes);
}

/* Whether an attribute's callback is one of the predefined ones that keep the value, or do
   nothing. */
#define abi_is_dup_function(function) ((uintptr_t)(function) == 1)
#define abi_is_null_function(function) ((function) == NULL)

#endif
