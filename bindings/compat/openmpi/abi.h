/* All that the wrappers know of Open MPI's ABI. A handle is a pointer: to the object, or for a
   predefined one to a symbol of the library. A program may hold its own copy of that symbol, so it
   is only a constant that names the object. */
#ifndef WEFT_BINDINGS_ABI_H
#define WEFT_BINDINGS_ABI_H

#include "foreign.h"

typedef uintptr_t abi_stored_handle __attribute__((may_alias));

/* Its `kind` is WEFT_KIND_NONE, and its `index` the WEFT_ID_ value. */
struct predefined_object {
    weft_object name;
    int in_fortran;
};

extern struct predefined_object *const symbols_by_id[] __attribute__((visibility("hidden")));

static inline weft_object *abi_slot(weft_kind kind, abi_handle handle)
{
    if (WEFT_UNLIKELY(handle < WEFT_FIRST_INDEX))
        return NULL;
    weft_object *object = (weft_object *)handle;
    if (has_predefined(kind) && WEFT_LIKELY(object->kind == WEFT_KIND_NONE))
        return weft_predefined[(unsigned)object->index % WEFT_PREDEFINED_COUNT];
    return object;
}

static inline abi_handle abi_handle_of(weft_kind kind, const void *any)
{
    const weft_object *object = any;
    if (!object)
        return abi_null(kind);
    return has_predefined(kind) && weft_object_is_predefined(object)
               ? (abi_handle)symbols_by_id[object->index]
               : (abi_handle)object;
}

int abi_to_int(weft_kind kind, abi_handle handle) __attribute__((visibility("hidden")));
abi_handle abi_from_int(weft_kind kind, int index) __attribute__((visibility("hidden")));

static inline weft_status abi_load_status(const MPI_Status *from)
{
    return (weft_status){.source = rank_to_core(from->MPI_SOURCE),
                         .tag = tag_to_core(from->MPI_TAG),
                         .cancelled = from->cancelled != 0,
                         .bytes = from->bytes};
}

static inline void abi_store_status(MPI_Status *to, const weft_status *status)
{
    to->MPI_SOURCE = rank_from_core(status->source);
    to->MPI_TAG = tag_from_core(status->tag);
    to->cancelled = status->cancelled;
    to->bytes = status->bytes;
}

#endif
