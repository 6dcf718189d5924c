/* MPI's functions for datatypes and operators, and what the rest of the core needs of them. */
#ifndef WEFT_DATATYPE_TYPES_H
#define WEFT_DATATYPE_TYPES_H

#include <weft/request.h>

#include "object/arguments.h"

enum { WEFT_DEEPEST_TYPE = 512 }; /* levels of nesting */

/* The standard ABI's MPI_DISTRIBUTE_DFLT_DARG is a possible block length. Other ABIs ask for that
   length with this. */
enum { WEFT_DISPLACED_DARG = INT32_MIN };

/* `large` tells that the program called the large-count form, whose envelope is different. */
int weft_type_contiguous(int64_t count, weft_datatype *old, weft_datatype **type, bool large);
int weft_type_vector(int64_t count, int64_t length, int64_t stride, weft_datatype *old,
                     weft_datatype **type, bool large);
int weft_type_create_hvector(int64_t count, int64_t length, int64_t stride, weft_datatype *old,
                             weft_datatype **type, bool large);
int weft_type_indexed(int64_t count, weft_integers lengths, weft_integers displacements,
                      weft_datatype *old, weft_datatype **type, bool large);
int weft_type_create_hindexed(int64_t count, weft_integers lengths, weft_integers displacements,
                              weft_datatype *old, weft_datatype **type, bool large);
int weft_type_create_indexed_block(int64_t count, int64_t length, weft_integers displacements,
                                   weft_datatype *old, weft_datatype **type, bool large);
int weft_type_create_hindexed_block(int64_t count, int64_t length, weft_integers displacements,
                                    weft_datatype *old, weft_datatype **type, bool large);
int weft_type_create_struct(int64_t count, weft_integers lengths, weft_integers displacements,
                            weft_datatype *const *types, weft_datatype **type, bool large);
int weft_type_create_subarray(int ndims, weft_integers sizes, weft_integers subsizes,
                              weft_integers starts, int order, weft_datatype *old,
                              weft_datatype **type, bool large);
int weft_type_create_darray(int size, int rank, int ndims, weft_integers gsizes,
                            const int *distribs, const int *dargs, const int *psizes, int order,
                            weft_datatype *old, weft_datatype **type, bool large);
int weft_type_create_resized(weft_datatype *old, int64_t lb, int64_t extent, weft_datatype **type,
                             bool large);
int weft_type_commit(weft_datatype *type);

/* The halves of MPI_Type_dup and MPI_Type_free that have nothing to do with attributes. */
int weft_datatype_dup(weft_datatype *old, weft_datatype **type);
int weft_datatype_check_freeable(const weft_datatype *type);

/* The standard's name, such as "MPI_INT"; NULL if it has none. */
const char *weft_datatype_name(const weft_datatype *type);

/* For messages, as weft_object_label. */
const char *weft_datatype_label(const weft_datatype *type);
const char *weft_op_label(const weft_op *op);

int weft_type_create_f90_integer(int range, weft_datatype **type);
int weft_type_create_f90_real(int precision, int range, weft_datatype **type);
int weft_type_create_f90_complex(int precision, int range, weft_datatype **type);
int weft_type_match_size(int typeclass, int size, weft_datatype **type);
int weft_type_get_value_index(weft_datatype *value, weft_datatype *index, weft_datatype **pair);

int weft_type_size(weft_datatype *type, int64_t *size);
int weft_type_get_extent(weft_datatype *type, int64_t *lb, int64_t *extent);
int weft_type_get_true_extent(weft_datatype *type, int64_t *lb, int64_t *extent);
int weft_type_get_envelope(weft_datatype *type, int64_t *integers, int64_t *addresses,
                           int64_t *large_counts, int64_t *types, int *combiner, bool large);
int weft_type_get_contents(weft_datatype *type, int64_t max_integers, int64_t max_addresses,
                           int64_t max_large_counts, int64_t max_types, int *integers,
                           int64_t *addresses, int64_t *large_counts, weft_datatype **types,
                           bool large);

int weft_get_count(const weft_status *status, weft_datatype *type, int64_t *count);
int weft_get_elements(const weft_status *status, weft_datatype *type, int64_t *count);
int weft_status_set_elements(weft_status *status, weft_datatype *type, int64_t count);

int weft_pack(const void *data, int64_t count, weft_datatype *type, void *packed, int64_t size,
              int64_t *position, weft_comm *comm);
int weft_unpack(const void *packed, int64_t size, int64_t *position, void *data, int64_t count,
                weft_datatype *type, weft_comm *comm);
int weft_pack_size(int64_t count, weft_datatype *type, weft_comm *comm, int64_t *size);
int weft_pack_external(const char *datarep, const void *data, int64_t count, weft_datatype *type,
                       void *packed, int64_t size, int64_t *position);
int weft_unpack_external(const char *datarep, const void *packed, int64_t size, int64_t *position,
                         void *data, int64_t count, weft_datatype *type);
int weft_pack_external_size(const char *datarep, int64_t count, weft_datatype *type, int64_t *size);

int weft_op_create(weft_op_closure function, bool commutative, weft_op **op);
int weft_op_free(weft_op *op);
int weft_op_commutative(weft_op *op, bool *commutative);
int weft_reduce_local(const void *in, void *inout, int64_t count, weft_datatype *type, weft_op *op);

/* Whole basic elements from the start of a type signature. Equal sequences of basic types have
   equal hashes, whatever the types that hold them. */
typedef struct weft_prefix {
    int64_t bytes, elements;
    uint64_t hash;
    uint64_t weight; /* what a hash is multiplied by when this stretch is joined to it */
} weft_prefix;

/* The longest prefix of any number of items that has at most so many bytes, or elements. The
   latter's size in bytes must not overflow. */
weft_prefix weft_datatype_prefix_of_bytes(const weft_datatype *type, int64_t bytes);
weft_prefix weft_datatype_prefix_of_elements(const weft_datatype *type, int64_t elements);

/* One stretch after another. */
weft_prefix weft_prefix_join(weft_prefix first, weft_prefix second);

/* Finds the basic type of the element that starts at `position` in the packed form of items that
   are not empty. Returns a number of such elements that follow from there: at least 1, and more
   than any message holds if the type has no others. */
int64_t weft_datatype_run_at(const weft_datatype *type, int64_t position, weft_datatype **basic);

/* Of one item. */
int64_t weft_external32_bytes(const weft_datatype *type);

/* Convert as many whole elements as both sides have, and move the cursor, which walks items of
   `type`. `used` counts the bytes in external32. A value that does not fit is an error. */
int weft_external32_pack(weft_cursor *from, const weft_datatype *type, void *to, int64_t capacity,
                         int64_t *used);
int weft_external32_unpack(weft_cursor *to, const weft_datatype *type, const void *from,
                           int64_t available, int64_t *used);

/* The size of a basic type in some data representation. It may release the lock. */
typedef int weft_size_function(weft_datatype *basic, void *context, int64_t *bytes);
weft_size_function weft_external32_size_of;

/* Makes a committed type of MPI_BYTE, laid out as `type` is in a file of that representation:
   displacements in extents scale, those in bytes stay, and nothing is padded. */
int weft_datatype_represent(weft_datatype *type, weft_size_function *size_of, void *context,
                            weft_datatype **layout);

/* As weft_op_check, but it also refuses what is for windows alone: MPI_REPLACE, MPI_NO_OP, and
   arithmetic on MPI_BYTE. */
int weft_op_check_reduction(const weft_op *op, const weft_datatype *type);

/* weft_op_apply, for a predefined operator on elements in their packed form, without holes. */
void weft_op_apply_packed(const weft_op *op, const void *left, const void *right, void *result,
                          int64_t count, const weft_datatype *element);

#endif
