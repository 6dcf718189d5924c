/* Array sections that are not contiguous, as choice buffers of mpi_f08. MPI treats one as if its
   elements lay side by side. */
#ifndef WEFT_FORTRAN_SECTIONS_H
#define WEFT_FORTRAN_SECTIONS_H

/* This is gfortran's. In flang's, only the fields `attribute` and `type` differ. */
#include <ISO_Fortran_binding.h>

#include "wrapper.h"

/* A section as runs of bytes, repeated in each of some dimensions. With none it is contiguous. */
typedef struct section {
    char *base;
    int64_t run, bytes; /* of one run, and of all */
    int dimensions;
    int64_t extents[CFI_MAX_RANK], strides[CFI_MAX_RANK];
} section;

/* What was made for the sections of one call. After an error the functions below do nothing. */
typedef struct section_list {
    int error;
    int type_count;
    weft_datatype *types[2];
    struct staging *staged;
} section_list;

/* The descriptor that gfortran gives to a procedure that is not BIND(C). */
typedef struct gfortran_array {
    void *base;
    ptrdiff_t offset;
    size_t element_bytes;
    int version;
    signed char rank, type;
    short attribute;
    ptrdiff_t span;
    struct {
        ptrdiff_t stride, lower, upper;
    } dimensions[CFI_MAX_RANK];
} gfortran_array;

/* May return false for a contiguous array; section_of gives the exact answer. */
static inline bool is_contiguous(const CFI_cdesc_t *array)
{
    CFI_index_t bytes = (CFI_index_t)array->elem_len;
    for (int index = 0; index < array->rank; bytes *= array->dim[index++].extent)
        if (array->dim[index].sm != bytes)
            return false;
    return true;
}

#pragma GCC visibility push(hidden)

section section_of(const CFI_cdesc_t *array);

/* Where the byte lies that would be at `position` if the section were contiguous, from its base. */
int64_t section_offset(const section *shape, int64_t position);

/* Replaces `datatype` by one that stands for `count` items of it within the section, and repeats
   for each partition. Says whether it did. */
bool describe_section(section_list *list, const char *name, const CFI_cdesc_t *array,
                      int partitions, int64_t count, int *datatype);

/* The same for a collective's blocks, or the units of their places, of `count` items each. It
   declines unless these are whole steps of the last dimension, so that one type fits all. */
bool describe_blocks(section_list *list, const char *name, const CFI_cdesc_t *array, int64_t count,
                     int *datatype);

/* For a call that has no count, and for memory that MPI keeps. */
void check_single_item(section_list *list, const char *name, const CFI_cdesc_t *array,
                       int datatype);
void refuse_section(section_list *list, const char *name, const CFI_cdesc_t *array);

/* Gives a contiguous copy, where no datatype can do: an operator needs the program's own. */
void *stage_section(section_list *list, const CFI_cdesc_t *array, bool is_written);
void end_staging(struct staging *staged, weft_request *request);

/* After the call. What its request still needs lasts as long as that; it may be NULL. */
void end_sections(section_list *list, const int *request);

/* For a profiler's own MPI_Send_f08ts, say, which the standard has without BIND(C). */
void *native_descriptor(CFI_cdesc_t *array, gfortran_array *native);

/* The reverse, for programs that were compiled with MPICH's mpi_f08. */
typedef CFI_CDESC_T(CFI_MAX_RANK) descriptor_space;
CFI_cdesc_t *standard_descriptor(const gfortran_array *native, descriptor_space *space);

#pragma GCC visibility pop

#endif
