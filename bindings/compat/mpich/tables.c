/* The predefined handles of MPICH's ABI. The C and the Fortran library each have a copy. */
#include "abi.h"

/* The null handles have no object, and would share places with those that do. */
#define ID_BY_PLACE(kind, id, handle)                                                              \
    [(handle) >> 30 ? WEFT_KIND_##kind                                                             \
                    : WEFT_KIND_NONE][(handle) >> 30 ? PLACE_OF(handle) : WEFT_KIND_##kind] =      \
        (id),
#define HANDLE_BY_ID(kind, id, handle) [id] = (handle),

const short ids_by_place[WEFT_KIND_WIN + 1][PLACES] = {PREDEFINED(ID_BY_PLACE)};
const unsigned handles_by_id[WEFT_PREDEFINED_COUNT] = {PREDEFINED(HANDLE_BY_ID)};
