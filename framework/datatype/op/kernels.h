/* The arithmetic of the predefined operators. */
#ifndef WEFT_DATATYPE_OP_KERNELS_H
#define WEFT_DATATYPE_OP_KERNELS_H

#include "datatype/layout.h"

typedef enum weft_operation {
    WEFT_DO_SUM,
    WEFT_DO_PROD,
    WEFT_DO_MIN,
    WEFT_DO_MAX,
    WEFT_DO_BAND,
    WEFT_DO_BOR,
    WEFT_DO_BXOR,
    WEFT_DO_LAND,
    WEFT_DO_LOR,
    WEFT_DO_LXOR,
    WEFT_DO_COMPLEX_PROD,
    WEFT_DO_COUNT
} weft_operation;

/* Combines `bytes` of numbers, at any alignment. `result` may be either operand. */
typedef void weft_kernel(const char *left, const char *right, char *result, int64_t bytes);

typedef weft_kernel *weft_kernel_table[WEFT_NUMBER_COUNT][WEFT_DO_COUNT];

/* Each fills in its part: the numbers that fit vector registers, and the rest. */
void weft_kernels_add_vector(weft_kernel_table table);
void weft_kernels_add_scalar(weft_kernel_table table);

/* MPI_MINLOC or MPI_MAXLOC on pairs that are laid out as their type says, or else packed. */
void weft_locate(bool maximum, const char *left, const char *right, char *result, int64_t count,
                 const weft_datatype *pair, bool packed);

#endif
