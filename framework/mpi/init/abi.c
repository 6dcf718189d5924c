/* What MPI tells a program of the ABI's types, and of Fortran's. */
#include "mpi/init/abi.h"

#include <string.h>

#include "util/text.h"

static const char *const c_facts[] = {
    "mpi_aint_size", "8", "mpi_count_size", "8", "mpi_offset_size", "8", NULL,
};
_Static_assert(sizeof(intptr_t) == 8, "mpi_aint_size");

static const char *const fortran_facts[] = {
    "mpi_logical_size",
    "4",
    "mpi_integer_size",
    "4",
    "mpi_real_size",
    "4",
    "mpi_double_precision_size",
    "8",
    NULL,
};

static const char *const optional_fortran_types[] = {
    "logical1", "logical2", "logical4",  "logical8",  "logical16",      "integer1", "integer2",
    "integer4", "integer8", "integer16", "real2",     "real4",          "real8",    "real16",
    "complex4", "complex8", "complex16", "complex32", "double_complex", NULL,
};

static int fill(weft_info *info, const char *const *facts, const char *const *supported)
{
    for (; *facts; facts += 2)
        WEFT_TRY(weft_info_set(info, facts[0], facts[1]));
    for (; supported && *supported; supported++)
        WEFT_TRY(weft_info_set(info, weft_label("mpi_%s_supported", *supported), "true"));
    return WEFT_SUCCESS;
}

static int describe(const char *const *facts, const char *const *supported, weft_info **info)
{
    WEFT_TRY(weft_info_create(info));
    int error = fill(*info, facts, supported);
    if (error)
        weft_release(&(*info)->object);
    return error;
}

int weft_abi_get_info(weft_info **info)
{
    return describe(c_facts, NULL, info);
}

int weft_abi_get_fortran_info(weft_info **info)
{
    return describe(fortran_facts, optional_fortran_types, info);
}

int weft_abi_get_fortran_booleans(int size, void *true_value, void *false_value, bool *is_set)
{
    if (size < 1 || size > 16 || (size & (size - 1)))
        return weft_error(WEFT_ERR_ARG, "logical_size is %d, but must be 1, 2, 4, 8 or 16", size);
    memset(false_value, 0, (size_t)size);
    memset(true_value, 0, (size_t)size);
    ((char *)true_value)[__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? size - 1 : 0] = 1;
    *is_set = true;
    return WEFT_SUCCESS;
}

int weft_abi_set_fortran_info(weft_info *info)
{
    (void)info;
    return weft_error(WEFT_ERR_ABI,
                      "Fortran's types are set already; see MPI_Abi_get_fortran_info");
}

int weft_abi_set_fortran_booleans(int size, void *true_value, void *false_value)
{
    (void)size, (void)true_value, (void)false_value;
    return weft_error(WEFT_ERR_ABI,
                      "Fortran's booleans are set already: true is 1, and false is 0");
}
