/* The trampolines of object/arguments.h for C, each named after its callback's type. */
#ifndef WEFT_BINDINGS_CALLBACKS_H
#define WEFT_BINDINGS_CALLBACKS_H

#include "abi.h"
#include "mpi/tool/tool.h"
#include "object/arguments.h"

#pragma GCC visibility push(hidden)

void call_user_function(weft_any_function *function, const void *in, void *inout, int64_t count,
                        weft_object *type);
void call_user_function_c(weft_any_function *function, const void *in, void *inout, int64_t count,
                          weft_object *type);

int call_comm_errhandler_function(weft_any_function *function, weft_object *object, int code);
int call_file_errhandler_function(weft_any_function *function, weft_object *object, int code);
int call_session_errhandler_function(weft_any_function *function, weft_object *object, int code);
int call_win_errhandler_function(weft_any_function *function, weft_object *object, int code);

/* The object's kind tells the callback's type. */
int call_copy_function(weft_any_function *function, weft_object *object, int keyval, void *state,
                       void *value, void **copy, bool *keep);
int call_delete_function(weft_any_function *function, weft_object *object, int keyval, void *value,
                         void *state);
#define call_comm_copy_attr_function call_copy_function
#define call_type_copy_attr_function call_copy_function
#define call_win_copy_attr_function call_copy_function
#define call_comm_delete_attr_function call_delete_function
#define call_type_delete_attr_function call_delete_function
#define call_win_delete_attr_function call_delete_function

int call_grequest_query_function(weft_any_function *function, void *state, weft_status *status);
int call_grequest_free_function(weft_any_function *function, void *state);
int call_grequest_cancel_function(weft_any_function *function, void *state, bool complete);

int call_datarep_conversion_function(weft_any_function *function, void *userbuf, weft_object *type,
                                     int64_t count, void *filebuf, int64_t position, void *state);
int call_datarep_conversion_function_c(weft_any_function *function, void *userbuf,
                                       weft_object *type, int64_t count, void *filebuf,
                                       int64_t position, void *state);
int call_datarep_extent_function(weft_any_function *function, weft_object *type, int64_t *extent,
                                 void *state);

void call_t_event_cb_function(weft_any_function *function, weft_t_instance *instance,
                              weft_t_registration *registration, int safety, void *state);
void call_t_event_dropped_cb_function(weft_any_function *function, int64_t count,
                                      weft_t_registration *registration, int source, int safety,
                                      void *state);
void call_t_event_free_cb_function(weft_any_function *function, weft_t_registration *registration,
                                   int safety, void *state);

#pragma GCC visibility pop

#endif
