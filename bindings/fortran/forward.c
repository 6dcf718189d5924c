/* libweft_sentinels: resolves the name of each common block to the copy that libweft_fortran uses.
   It exports nothing of MPI's, so it can join the global scope without harm. See sentinels.c. */
#include "sentinels.h"

common_blocks weft_common_blocks;

/* The dynamic linker takes the result of an indirect function's resolver as the symbol's address.
 */
typedef void address(void);
#define FORWARD(block)                                                                             \
    __attribute__((used)) static address *resolve_##block(void)                                    \
    {                                                                                              \
        return (address *)weft_common_blocks.block;                                                \
    }                                                                                              \
    address block __attribute__((ifunc("resolve_" #block)));

FOR_EACH_COMMON_BLOCK(FORWARD)
