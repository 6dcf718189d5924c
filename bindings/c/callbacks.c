/* Calls the program's callbacks, with the arguments encoded and the lock released. */
#include "visit.h"

#define HANDLE(c_type, kind, object) ((c_type)abi_handle_of(WEFT_KIND_##kind, object))

void call_user_function(weft_any_function *function, const void *in, void *inout, int64_t count,
                        weft_object *type)
{
    int64_t extent = ((weft_datatype *)type)->extent;
    for (int64_t done = 0; done < count; done += INT_MAX) {
        int part = count - done < INT_MAX ? (int)(count - done) : INT_MAX;
        MPI_Datatype handle = HANDLE(MPI_Datatype, DATATYPE, type);
        uintptr_t offset = (uintptr_t)(done * extent);
        visit visit = start_visit(type);
        ((MPI_User_function *)function)((void *)((uintptr_t)in + offset),
                                        (void *)((uintptr_t)inout + offset), &part, &handle);
        end_visit(&visit, MPI_SUCCESS);
    }
}

void call_user_function_c(weft_any_function *function, const void *in, void *inout, int64_t count,
                          weft_object *type)
{
    MPI_Count length = count;
    MPI_Datatype handle = HANDLE(MPI_Datatype, DATATYPE, type);
    visit visit = start_visit(type);
    ((MPI_User_function_c *)function)((void *)in, inout, &length, &handle);
    end_visit(&visit, MPI_SUCCESS);
}

#define ERRHANDLER_TRAMPOLINE(name, c_type, kind)                                                  \
    int name(weft_any_function *function, weft_object *object, int code)                           \
    {                                                                                              \
        c_type handle = HANDLE(c_type, kind, object);                                              \
        code = FROM_CORE(error, code);                                                             \
        visit visit = start_visit(object);                                                         \
        ((c_type##_errhandler_function *)function)(&handle, &code);                                \
        end_visit(&visit, MPI_SUCCESS);                                                            \
        return TO_CORE(error, code);                                                               \
    }

ERRHANDLER_TRAMPOLINE(call_comm_errhandler_function, MPI_Comm, COMM)
ERRHANDLER_TRAMPOLINE(call_file_errhandler_function, MPI_File, FILE)
ERRHANDLER_TRAMPOLINE(call_session_errhandler_function, MPI_Session, SESSION)
ERRHANDLER_TRAMPOLINE(call_win_errhandler_function, MPI_Win, WIN)

/* Calls the `role` callback for the object's kind, whose first argument is the handle. */
#define CALL_FOR_KIND(role, ...)                                                                   \
    (kind == WEFT_KIND_COMM                                                                        \
         ? ((MPI_Comm_##role##_attr_function *)function)((MPI_Comm)handle, __VA_ARGS__)            \
     : kind == WEFT_KIND_WIN                                                                       \
         ? ((MPI_Win_##role##_attr_function *)function)((MPI_Win)handle, __VA_ARGS__)              \
         : ((MPI_Type_##role##_attr_function *)function)((MPI_Datatype)handle, __VA_ARGS__))

int call_copy_function(weft_any_function *function, weft_object *object, int keyval, void *state,
                       void *value, void **copy, bool *keep)
{
    if (abi_is_null_function(function) || abi_is_dup_function(function)) {
        *copy = value;
        *keep = abi_is_dup_function(function);
        return WEFT_SUCCESS;
    }
    weft_kind kind = object->kind;
    abi_handle handle = abi_handle_of(kind, object);
    int flag = 0;
    visit visit = start_visit(object);
    int code = CALL_FOR_KIND(copy, FROM_CORE(keyval, keyval), state, value, copy, &flag);
    *keep = flag != 0;
    return end_visit(&visit, code);
}

int call_delete_function(weft_any_function *function, weft_object *object, int keyval, void *value,
                         void *state)
{
    if (abi_is_null_function(function))
        return WEFT_SUCCESS;
    weft_kind kind = object->kind;
    abi_handle handle = abi_handle_of(kind, object);
    visit visit = start_visit(object);
    return end_visit(&visit, CALL_FOR_KIND(delete, FROM_CORE(keyval, keyval), value, state));
}

int call_grequest_query_function(weft_any_function *function, void *state, weft_status *status)
{
    if (!function)
        return WEFT_SUCCESS;
    MPI_Status theirs = {.MPI_ERROR = MPI_SUCCESS};
    abi_store_status(&theirs, status);
    visit visit = start_visit(NULL);
    int code = end_visit(&visit, ((MPI_Grequest_query_function *)function)(state, &theirs));
    *status = abi_load_status(&theirs);
    return code;
}

int call_grequest_free_function(weft_any_function *function, void *state)
{
    if (!function)
        return WEFT_SUCCESS;
    visit visit = start_visit(NULL);
    return end_visit(&visit, ((MPI_Grequest_free_function *)function)(state));
}

int call_grequest_cancel_function(weft_any_function *function, void *state, bool complete)
{
    if (!function)
        return WEFT_SUCCESS;
    visit visit = start_visit(NULL);
    return end_visit(&visit, ((MPI_Grequest_cancel_function *)function)(state, complete));
}

int call_datarep_conversion_function(weft_any_function *function, void *userbuf, weft_object *type,
                                     int64_t count, void *filebuf, int64_t position, void *state)
{
    int items;
    WEFT_TRY(narrow("the conversion's count", count, &items));
    MPI_Datatype handle = HANDLE(MPI_Datatype, DATATYPE, type);
    visit visit = start_visit(type);
    return end_visit(&visit, ((MPI_Datarep_conversion_function *)function)(
                                 userbuf, handle, items, filebuf, position, state));
}

int call_datarep_conversion_function_c(weft_any_function *function, void *userbuf,
                                       weft_object *type, int64_t count, void *filebuf,
                                       int64_t position, void *state)
{
    MPI_Datatype handle = HANDLE(MPI_Datatype, DATATYPE, type);
    visit visit = start_visit(type);
    return end_visit(&visit, ((MPI_Datarep_conversion_function_c *)function)(
                                 userbuf, handle, count, filebuf, position, state));
}

int call_datarep_extent_function(weft_any_function *function, weft_object *type, int64_t *extent,
                                 void *state)
{
    MPI_Aint result = 0;
    MPI_Datatype handle = HANDLE(MPI_Datatype, DATATYPE, type);
    visit visit = start_visit(type);
    int code = ((MPI_Datarep_extent_function *)function)(handle, &result, state);
    *extent = result;
    return end_visit(&visit, code);
}

void call_t_event_cb_function(weft_any_function *function, weft_t_instance *instance,
                              weft_t_registration *registration, int safety, void *state)
{
    ((MPI_T_event_cb_function *)function)((MPI_T_event_instance)instance,
                                          (MPI_T_event_registration)registration,
                                          FROM_CORE(safety, safety), state);
}

void call_t_event_dropped_cb_function(weft_any_function *function, int64_t count,
                                      weft_t_registration *registration, int source, int safety,
                                      void *state)
{
    ((MPI_T_event_dropped_cb_function *)function)(count, (MPI_T_event_registration)registration,
                                                  source, FROM_CORE(safety, safety), state);
}

void call_t_event_free_cb_function(weft_any_function *function, weft_t_registration *registration,
                                   int safety, void *state)
{
    visit visit = start_visit(NULL);
    ((MPI_T_event_free_cb_function *)function)((MPI_T_event_registration)registration,
                                               FROM_CORE(safety, safety), state);
    end_visit(&visit, MPI_SUCCESS);
}
