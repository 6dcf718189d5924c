/* Attributes and names of communicators, datatypes and windows. */
#ifndef WEFT_MPI_COMM_ATTRIBUTE_H
#define WEFT_MPI_COMM_ATTRIBUTE_H

#include "object/arguments.h"

/* The language in which a value is set or read. A Fortran integer is stored in a void *.
   C reads an integer that Fortran has set through a pointer to it. */
typedef enum weft_attribute_form {
    WEFT_ATTRIBUTE_POINTER, /* C */
    WEFT_ATTRIBUTE_ADDRESS, /* INTEGER(KIND=MPI_ADDRESS_KIND) */
    WEFT_ATTRIBUTE_INT,     /* the INTEGER of MPI_ATTR_PUT */
} weft_attribute_form;

/* `form` is that of the callbacks. A closure with no `call` stands for the null callback. */
int weft_keyval_new(weft_kind kind, weft_attribute_form form, weft_copy_closure copy,
                    weft_delete_closure erase, void *state, int *keyval);
int weft_keyval_release(weft_kind kind, int *keyval);

int weft_attribute_store(weft_object *object, int keyval, void *value, weft_attribute_form form);
int weft_attribute_load(weft_object *object, int keyval, void **value, bool *flag,
                        weft_attribute_form form);

/* Gives a new window a predefined attribute: WEFT_WIN_BASE as a pointer, WEFT_WIN_SIZE as an
   address, the others as ints. */
int weft_attribute_preset(weft_object *object, int keyval, intptr_t value,
                          weft_attribute_form form);

/* For a dup: runs the copy callbacks, the oldest first. After an error `to` has no attributes. */
int weft_attributes_copy(weft_object *from, weft_object *to);

/* For a dup that fails later: deletes the copies. Keeps this thread's message. */
void weft_attributes_undo_copy(weft_object *to);

/* For a free, while the handle is still valid: runs the delete callbacks, the newest first. After
   an error the remaining attributes stay, and the object must not be freed. */
int weft_attributes_clear(weft_object *object);

/* Frees the list of an object that is destroyed, with no callbacks. */
struct weft_attribute_list;
void weft_attributes_drop(struct weft_attribute_list *list);

/* In these four, `object` is a communicator, a datatype or a window. */
int weft_object_set_name(void *object, const char *name);
int weft_object_set_attr(void *object, int keyval, void *value);
int weft_object_get_attr(void *object, int keyval, void **value, bool *flag);
int weft_object_delete_attr(void *object, int keyval);

/* NULL stands for the null handle of `kind`. */
int weft_object_get_name(const weft_object *object, weft_kind kind, weft_text name, int *length);

struct weft_comm;
struct weft_datatype;
struct weft_win;

static inline int weft_comm_create_keyval(weft_copy_closure copy, weft_delete_closure erase,
                                          int *keyval, void *state)
{
    return weft_keyval_new(WEFT_KIND_COMM, WEFT_ATTRIBUTE_POINTER, copy, erase, state, keyval);
}

static inline int weft_comm_free_keyval(int *keyval)
{
    return weft_keyval_release(WEFT_KIND_COMM, keyval);
}

static inline int weft_comm_get_name(struct weft_comm *comm, weft_text name, int *length)
{
    return weft_object_get_name((weft_object *)comm, WEFT_KIND_COMM, name, length);
}

static inline int weft_type_create_keyval(weft_copy_closure copy, weft_delete_closure erase,
                                          int *keyval, void *state)
{
    return weft_keyval_new(WEFT_KIND_DATATYPE, WEFT_ATTRIBUTE_POINTER, copy, erase, state, keyval);
}

static inline int weft_type_free_keyval(int *keyval)
{
    return weft_keyval_release(WEFT_KIND_DATATYPE, keyval);
}

static inline int weft_win_create_keyval(weft_copy_closure copy, weft_delete_closure erase,
                                         int *keyval, void *state)
{
    return weft_keyval_new(WEFT_KIND_WIN, WEFT_ATTRIBUTE_POINTER, copy, erase, state, keyval);
}

static inline int weft_win_free_keyval(int *keyval)
{
    return weft_keyval_release(WEFT_KIND_WIN, keyval);
}

static inline int weft_win_get_name(struct weft_win *win, weft_text name, int *length)
{
    return weft_object_get_name((weft_object *)win, WEFT_KIND_WIN, name, length);
}

#endif
