/* All that the wrappers know of MPICH's ABI. A handle is 32 bits: the top two tell whether it is
   predefined, the next four its kind, and the others an index. */
#ifndef WEFT_BINDINGS_ABI_H
#define WEFT_BINDINGS_ABI_H

#include "foreign.h"

typedef unsigned abi_stored_handle;

enum { INDEX_MASK = (1 << 26) - 1, PLACES = 256 };

/* It is unique among the predefined handles of a kind. Only some pair types have the top bit. */
#define PLACE_OF(handle) (((handle)&0x7f) | ((handle) >> 24 & 0x80))

extern const short ids_by_place[][PLACES] __attribute__((visibility("hidden")));
extern const unsigned handles_by_id[] __attribute__((visibility("hidden")));

/* What is above the index of an object that is not predefined. The null message is the null
   request, so the other messages have a further bit. */
static inline abi_handle mark_of(weft_kind kind)
{
    return abi_null(kind) | (kind == WEFT_KIND_MESSAGE ? 0xc0000000 : 0x80000000);
}

static inline weft_object *abi_slot(weft_kind kind, abi_handle handle)
{
    if (has_predefined(kind)) {
        int id = ids_by_place[kind][PLACE_OF(handle)];
        if (WEFT_LIKELY(handles_by_id[id] == handle))
            return weft_predefined[id];
    }
    abi_handle index = handle ^ mark_of(kind);
    return WEFT_LIKELY(index <= INDEX_MASK) ? weft_pooled_object_at(kind, (int)index) : NULL;
}

static inline abi_handle abi_handle_of(weft_kind kind, const void *any)
{
    const weft_object *object = any;
    if (!object)
        return abi_null(kind);
    return has_predefined(kind) && weft_object_is_predefined(object)
               ? handles_by_id[object->index]
               : mark_of(kind) | (abi_handle)object->index;
}

#define abi_to_int(kind, handle) ((int)(handle))
#define abi_from_int(kind, index) ((abi_handle)(unsigned)(index))

static inline weft_status abi_load_status(const MPI_Status *from)
{
    uint64_t high = from->high_bytes_and_cancelled >> 1;
    return (weft_status){.source = rank_to_core(from->MPI_SOURCE),
                         .tag = tag_to_core(from->MPI_TAG),
                         .cancelled = from->high_bytes_and_cancelled & 1,
                         .bytes = (int64_t)(high << 32 | from->low_bytes)};
}

static inline void abi_store_status(MPI_Status *to, const weft_status *status)
{
    to->MPI_SOURCE = rank_from_core(status->source);
    to->MPI_TAG = tag_from_core(status->tag);
    to->low_bytes = (uint32_t)status->bytes;
    to->high_bytes_and_cancelled = (uint32_t)(status->bytes >> 32) << 1 | status->cancelled;
}

#endif
