/* What Fortran's own wrappers call where the C binding's would not do: trampolines for Fortran's
   callbacks, and core functions that take attributes and extra state as Fortran's integers. */
#ifndef WEFT_FORTRAN_OWN_H
#define WEFT_FORTRAN_OWN_H

#include "datatype/types.h"
#include "mpi/comm/attribute.h"
#include "mpi/errors/errhandler.h"
#include "mpi/io/calls.h"
#include "wrapper.h"

#pragma GCC visibility push(hidden)

__typeof__(call_user_function) fortran_user_function, fortran_user_function_c;
__typeof__(call_datarep_extent_function) fortran_datarep_extent_function;
__typeof__(call_datarep_conversion_function) fortran_datarep_conversion_function,
    fortran_datarep_conversion_function_c;
__typeof__(call_grequest_query_function) fortran_grequest_query_function;
__typeof__(call_grequest_free_function) fortran_grequest_free_function;
__typeof__(call_grequest_cancel_function) fortran_grequest_cancel_function;

__typeof__(call_comm_errhandler_function) fortran_comm_errhandler_function,
    fortran_file_errhandler_function, fortran_session_errhandler_function;
#define fortran_win_errhandler_function fortran_comm_errhandler_function

/* The first of each pair has the default integers of MPI_Keyval_create. */
__typeof__(call_copy_function) fortran_copy_function, fortran_comm_copy_attr_function;
__typeof__(call_delete_function) fortran_delete_function, fortran_comm_delete_attr_function;
#define fortran_type_copy_attr_function fortran_comm_copy_attr_function
#define fortran_win_copy_attr_function fortran_comm_copy_attr_function
#define fortran_type_delete_attr_function fortran_comm_delete_attr_function
#define fortran_win_delete_attr_function fortran_comm_delete_attr_function

int weft_fortran_grequest_start(weft_grequest_query_closure query,
                                weft_grequest_free_closure release,
                                weft_grequest_cancel_closure cancel, MPI_Aint *state,
                                weft_request **request);
int weft_fortran_register_datarep(const char *name, weft_conversion_closure read,
                                  weft_conversion_closure write, weft_extent_closure extent,
                                  MPI_Aint *state);

#pragma GCC visibility pop

#define CREATE_KEYVAL(name, kind, type, form)                                                      \
    static inline int name(weft_copy_closure copy, weft_delete_closure erase, int *keyval,         \
                           const type *state)                                                      \
    {                                                                                              \
        return weft_keyval_new(kind, form, copy, erase, (void *)(intptr_t)*state, keyval);         \
    }

CREATE_KEYVAL(weft_old_fortran_comm_create_keyval, WEFT_KIND_COMM, int, WEFT_ATTRIBUTE_INT)
CREATE_KEYVAL(weft_fortran_comm_create_keyval, WEFT_KIND_COMM, MPI_Aint, WEFT_ATTRIBUTE_ADDRESS)
CREATE_KEYVAL(weft_fortran_type_create_keyval, WEFT_KIND_DATATYPE, MPI_Aint, WEFT_ATTRIBUTE_ADDRESS)
CREATE_KEYVAL(weft_fortran_win_create_keyval, WEFT_KIND_WIN, MPI_Aint, WEFT_ATTRIBUTE_ADDRESS)

/* Fortran gets an attribute's integer, and not a pointer to it as C does. */
static inline intptr_t attribute_from_core(int keyval, intptr_t value)
{
    switch (keyval) {
    case WEFT_HOST:
    case WEFT_IO:
        return FROM_CORE(rank, (int)value);
    case WEFT_LASTUSEDCODE:
        return FROM_CORE(error, (int)value);
    case WEFT_WIN_CREATE_FLAVOR:
        return FROM_CORE(flavor, (int)value);
    case WEFT_WIN_MODEL:
        return FROM_CORE(model, (int)value);
    default:
        return value;
    }
}

#define ACCESS_ATTRIBUTE(prefix, type, form)                                                       \
    static inline int prefix##_set_attr(void *object, int keyval, const type *value)               \
    {                                                                                              \
        return weft_attribute_store(object, keyval, (void *)(intptr_t)*value, form);               \
    }                                                                                              \
    static inline int prefix##_get_attr(void *object, int keyval, void *value, bool *flag)         \
    {                                                                                              \
        void *found;                                                                               \
        WEFT_TRY(weft_attribute_load(object, keyval, &found, flag, form));                         \
        if (*flag)                                                                                 \
            *(type *)value = (type)attribute_from_core(keyval, (intptr_t)found);                   \
        return WEFT_SUCCESS;                                                                       \
    }

ACCESS_ATTRIBUTE(weft_old_fortran_object, int, WEFT_ATTRIBUTE_INT)
ACCESS_ATTRIBUTE(weft_fortran_object, MPI_Aint, WEFT_ATTRIBUTE_ADDRESS)

#endif
