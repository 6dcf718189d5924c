/* Arrays as arguments: their checks, and the core's copies of handles and statuses. */
#include <stdlib.h>

#include "util/text.h"
#include "wrapper.h"

typedef struct scratch_block {
    struct scratch_block *next;
    char bytes[];
} scratch_block;

void *scratch_allocate(scratch_space *scratch, size_t count, size_t item_bytes)
{
    bool possible = count < (PTRDIFF_MAX - sizeof(scratch_block)) / item_bytes;
    scratch_block *block = possible ? malloc(sizeof *block + count * item_bytes) : NULL;
    if (!block) {
        weft_set_message("out of memory for an array of %zu elements", count);
        return NULL;
    }
    block->next = scratch->blocks;
    scratch->blocks = block;
    return block->bytes;
}

void scratch_free_blocks(scratch_space *scratch)
{
    while (scratch->blocks) {
        scratch_block *block = scratch->blocks;
        scratch->blocks = block->next;
        free(block);
    }
}

const char *element_name(const char *array, int64_t place)
{
    return weft_label("%s[%" PRId64 "]", array, place);
}

void clear_objects(void *objects, int64_t length)
{
    memset(objects, 0, (size_t)length * sizeof(any_object));
}

void hand_out_all(weft_kind kind, void *handles, const void *objects, int64_t length)
{
    const any_object *each = objects;
    for (int64_t place = 0; handles && place < length && each[place]; place++)
        ((abi_stored_handle *)handles)[place] = (abi_stored_handle)hand_out(kind, each[place]);
}

int decode_block_types(const char *name, const MPI_Datatype *handles, weft_datatype **types,
                       int length, weft_integers counts)
{
    for (int place = 0; place < length; place++) {
        abi_handle handle = (abi_handle)handles[place];
        weft_datatype *type = abi_object(WEFT_KIND_DATATYPE, handle);
        if (handles[place] == MPI_DATATYPE_NULL && weft_integer_at(counts, place) == 0)
            type = WEFT_TYPE(BYTE);
        if (!type)
            return check_handle(element_name(name, place), WEFT_KIND_DATATYPE, NULL, handle);
        if (!type->committed)
            return check_committed(element_name(name, place), type);
        types[place] = type;
    }
    return WEFT_SUCCESS;
}

int check_signs(const char *name, weft_integers values, int64_t length, int class)
{
    for (int64_t place = 0; place < length; place++)
        if (weft_integer_at(values, place) < 0)
            return check_sign(element_name(name, place), weft_integer_at(values, place), class);
    return WEFT_SUCCESS;
}

int check_blocks(const char *name, const void *buffer, weft_integers counts, int length,
                 weft_datatype *const *types, bool for_each)
{
    /* With a type for each block, displacements are bytes and may be addresses. */
    bool needs_base = buffer || !for_each;
    for (int place = 0; place < length; place++)
        WEFT_TRY(check_data(name, buffer, weft_integer_at(counts, place),
                            types[for_each ? place : 0], needs_base));
    return WEFT_SUCCESS;
}

void prepare_statuses(MPI_Status *theirs, weft_status *ours, int count,
                      weft_request *const *requests)
{
    for (int place = 0; place < count; place++) {
        ours[place] = (weft_status)EMPTY_STATUS;
        if (requests)
            clear_error_if_idle(&theirs[place], &requests[place], 1);
    }
}

void store_statuses(MPI_Status *theirs, const weft_status *ours, int count, int error)
{
    for (int place = 0; place < count; place++) {
        abi_store_status(&theirs[place], &ours[place]);
        if (error == WEFT_ERR_IN_STATUS)
            theirs[place].MPI_ERROR = FROM_CORE(error, ours[place].error);
    }
}
