/* Arrays as arguments: their checks, and the core's copies of handles and statuses. */
#ifndef WEFT_BINDINGS_ARRAYS_H
#define WEFT_BINDINGS_ARRAYS_H

#include "checks.h"

/* Memory for the length of one call. Only large arrays need the heap. */
typedef struct scratch_space {
    size_t used;
    struct scratch_block *blocks;
    _Alignas(8) char bytes[3072];
} scratch_space;

#define START_SCRATCH(name)                                                                        \
    scratch_space name;                                                                            \
    (name).used = 0;                                                                               \
    (name).blocks = NULL

void *scratch_allocate(scratch_space *scratch, size_t count, size_t item_bytes) INTERNAL;
void scratch_free_blocks(scratch_space *scratch) INTERNAL;

/* NULL, with the message set, where memory has run out. */
static inline void *scratch_take(scratch_space *scratch, int64_t length, size_t item_bytes)
{
    size_t count = length > 0 ? (size_t)length : 0;
    if (WEFT_UNLIKELY(count > (sizeof scratch->bytes - scratch->used) / item_bytes))
        return scratch_allocate(scratch, count, item_bytes);
    void *memory = scratch->bytes + scratch->used;
    scratch->used += (count * item_bytes + 7) & ~(size_t)7;
    return memory;
}

static inline void scratch_free(scratch_space *scratch)
{
    if (WEFT_UNLIKELY(scratch->blocks))
        scratch_free_blocks(scratch);
}

/* The core's arrays have types such as weft_request **. */
typedef weft_object *any_object __attribute__((may_alias));

const char *element_name(const char *array, int64_t place) INTERNAL COLD;

static inline int decode_handles(const char *name, weft_kind kind, const void *handles,
                                 void *objects, int64_t length, bool may_be_null)
{
    for (int64_t place = 0; place < length; place++) {
        abi_handle handle = ((const abi_stored_handle *)handles)[place];
        weft_object *object = abi_object(kind, handle);
        if (WEFT_UNLIKELY(!object && !(may_be_null && handle == abi_null(kind))))
            return check_handle(element_name(name, place), kind, NULL, handle);
        ((any_object *)objects)[place] = object;
    }
    return WEFT_SUCCESS;
}

static inline void clear_freed_handles(weft_kind kind, void *handles, const void *objects,
                                       int64_t length)
{
    for (int64_t place = 0; place < length; place++)
        if (!((const any_object *)objects)[place])
            ((abi_stored_handle *)handles)[place] = (abi_stored_handle)abi_null(kind);
}

/* For results: the core fills the start of a cleared array. */
void clear_objects(void *objects, int64_t length) INTERNAL;
void hand_out_all(weft_kind kind, void *handles, const void *objects, int64_t length) INTERNAL;

/* The type of an empty block may be MPI_DATATYPE_NULL, and the core sees MPI_BYTE. */
int decode_block_types(const char *name, const MPI_Datatype *handles, weft_datatype **types,
                       int length, weft_integers counts) INTERNAL;

int check_signs(const char *name, weft_integers values, int64_t length, int class) INTERNAL;

/* `types` has one type for each block, or else one for all. */
int check_blocks(const char *name, const void *buffer, weft_integers counts, int length,
                 weft_datatype *const *types, bool for_each) INTERNAL;

/* Only the empty status of a null or inactive request has its MPI_ERROR set by a call that
   succeeds. */
static inline void clear_error_if_idle(MPI_Status *status, weft_request *const *requests, int count)
{
    if (status == MPI_STATUS_IGNORE)
        return;
    for (int place = 0; place < count; place++)
        if (WEFT_LIKELY(requests[place] && requests[place]->active))
            return;
    status->MPI_ERROR = MPI_SUCCESS;
}

/* `requests` is NULL unless there is one status for each. */
void prepare_statuses(MPI_Status *theirs, weft_status *ours, int count,
                      weft_request *const *requests) INTERNAL;
void store_statuses(MPI_Status *theirs, const weft_status *ours, int count, int error) INTERNAL;

#endif
