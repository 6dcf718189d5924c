/* The predefined handles of Open MPI's ABI. The C and the Fortran library each have a copy. */
#include "abi.h"

enum { FORTRAN_VALUES = 96 };

#define BY_ID(kind, id, symbol, fortran) [id] = &(symbol),
#define BY_FORTRAN_VALUE(kind, id, symbol, fortran) [WEFT_KIND_##kind][fortran] = (id),

struct predefined_object *const symbols_by_id[WEFT_PREDEFINED_COUNT] = {PREDEFINED(BY_ID)};
static const short ids[WEFT_KIND_WIN + 1][FORTRAN_VALUES] = {PREDEFINED(BY_FORTRAN_VALUE)};

int abi_to_int(weft_kind kind, abi_handle handle)
{
    (void)kind;
    if (handle < WEFT_FIRST_INDEX)
        return -1;
    const weft_object *object = (weft_object *)handle;
    return object->kind ? object->index : ((struct predefined_object *)handle)->in_fortran;
}

abi_handle abi_from_int(weft_kind kind, int index)
{
    if ((unsigned)index < WEFT_FIRST_INDEX)
        return index < FORTRAN_VALUES ? (abi_handle)symbols_by_id[ids[kind][index]] : 0;
    weft_enter();
    weft_object *object = weft_pooled_object_at(kind, index);
    weft_leave();
    return (abi_handle)object;
}
