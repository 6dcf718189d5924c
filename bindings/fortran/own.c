/* Calls Fortran's callbacks, which take everything by address and give their result in `ierror`. */
#include "own.h"

#include <stdlib.h>

#include "mpi/pt2pt/requests.h"
#include "thunk.h"
#include "visit.h"
#include <weft/util.h>

/* Calls a subroutine with addresses. */
typedef void subroutine_2(void *, void *);
typedef void subroutine_3(void *, void *, void *);
typedef void subroutine_4(void *, void *, void *, void *);
typedef void subroutine_5(void *, void *, void *, void *, void *);
typedef void subroutine_7(void *, void *, void *, void *, void *, void *, void *);
#define CALL(count, ...) ((subroutine_##count *)function)(__VA_ARGS__)

#define HANDLE(object) (&(int){index_of((object)->kind, object)})

static void reduce(weft_any_function *function, uintptr_t in, uintptr_t inout, void *count,
                   weft_object *type)
{
    visit visit = start_visit(type);
    CALL(4, (void *)in, (void *)inout, count, HANDLE(type));
    end_visit(&visit, MPI_SUCCESS);
}

void fortran_user_function(weft_any_function *function, const void *in, void *inout, int64_t count,
                           weft_object *type)
{
    for (int64_t done = 0; done < count; done += INT_MAX) {
        int part = (int)weft_min(count - done, INT_MAX);
        uintptr_t offset = (uintptr_t)(done * ((weft_datatype *)type)->extent);
        reduce(function, (uintptr_t)in + offset, (uintptr_t)inout + offset, &part, type);
    }
}

void fortran_user_function_c(weft_any_function *function, const void *in, void *inout,
                             int64_t count, weft_object *type)
{
    reduce(function, (uintptr_t)in, (uintptr_t)inout, &count, type);
}

static int handle_error(weft_any_function *function, weft_object *object, weft_kind kind, int code)
{
    code = FROM_CORE(error, code);
    visit visit = start_visit(object);
    CALL(2, &(int){index_of(object ? object->kind : kind, object)}, &code);
    end_visit(&visit, MPI_SUCCESS);
    return TO_CORE(error, code);
}

int fortran_comm_errhandler_function(weft_any_function *function, weft_object *object, int code)
{
    return handle_error(function, object, WEFT_KIND_COMM, code);
}

int fortran_file_errhandler_function(weft_any_function *function, weft_object *object, int code)
{
    return handle_error(function, object, WEFT_KIND_FILE, code);
}

int fortran_session_errhandler_function(weft_any_function *function, weft_object *object, int code)
{
    return handle_error(function, object, WEFT_KIND_SESSION, code);
}

#define KEYVAL(keyval) (&(int){FROM_CORE(keyval, keyval)})
#define AS(type, pointer) (&(type){(type)(intptr_t)(pointer)})
#define ATTRIBUTE_TRAMPOLINES(copy_name, delete_name, type)                                        \
    int copy_name(weft_any_function *function, weft_object *object, int keyval, void *state,       \
                  void *value, void **copy, bool *keep)                                            \
    {                                                                                              \
        int flag = false, code = MPI_SUCCESS;                                                      \
        type result = 0;                                                                           \
        visit visit = start_visit(object);                                                         \
        CALL(7, HANDLE(object), KEYVAL(keyval), AS(type, state), AS(type, value), &result, &flag,  \
             &code);                                                                               \
        *copy = (void *)(intptr_t)result;                                                          \
        *keep = flag != 0;                                                                         \
        return end_visit(&visit, code);                                                            \
    }                                                                                              \
    int delete_name(weft_any_function *function, weft_object *object, int keyval, void *value,     \
                    void *state)                                                                   \
    {                                                                                              \
        int code = MPI_SUCCESS;                                                                    \
        visit visit = start_visit(object);                                                         \
        CALL(5, HANDLE(object), KEYVAL(keyval), AS(type, value), AS(type, state), &code);          \
        return end_visit(&visit, code);                                                            \
    }

ATTRIBUTE_TRAMPOLINES(fortran_copy_function, fortran_delete_function, int)
ATTRIBUTE_TRAMPOLINES(fortran_comm_copy_attr_function, fortran_comm_delete_attr_function, MPI_Aint)

/* The callbacks get the value that the request started with. Other MPIs pass them the program's
   variable, and programs count on that to write to it, so a change is passed on. */
typedef struct request_state {
    MPI_Aint value, *variable;
} request_state;

int weft_fortran_grequest_start(weft_grequest_query_closure query,
                                weft_grequest_free_closure release,
                                weft_grequest_cancel_closure cancel, MPI_Aint *state,
                                weft_request **request)
{
    request_state *kept = malloc(sizeof *kept);
    if (!kept)
        return weft_out_of_memory();
    *kept = (request_state){*state, state};
    int error = weft_grequest_start(query, release, cancel, kept, request);
    if (error)
        free(kept);
    return error;
}

/* `argument` is NULL for the callback that has none. */
static int call_for_request(weft_any_function *function, request_state *state, void *argument)
{
    int code = MPI_SUCCESS;
    MPI_Aint value = state->value;
    visit visit = start_visit(NULL);
    if (argument)
        CALL(3, &value, argument, &code);
    else
        CALL(2, &value, &code);
    if (value != state->value)
        *state->variable = state->value = value;
    return end_visit(&visit, code);
}

int fortran_grequest_query_function(weft_any_function *function, void *state, weft_status *status)
{
    MPI_Status theirs = {.MPI_ERROR = MPI_SUCCESS};
    abi_store_status(&theirs, status);
    int code = call_for_request(function, state, &theirs);
    *status = abi_load_status(&theirs);
    return code;
}

int fortran_grequest_cancel_function(weft_any_function *function, void *state, bool complete)
{
    return call_for_request(function, state, &(int){complete});
}

int fortran_grequest_free_function(weft_any_function *function, void *state)
{
    int code = call_for_request(function, state, NULL);
    free(state);
    return code;
}

#define DECLARE(symbol, unused) weft_any_function symbol;
FOR_EACH_NAME(DECLARE, mpi_conversion_fn_null, )
FOR_EACH_NAME(DECLARE, mpi_conversion_fn_null_c, )

/* A program that is not position-independent gives each name an address of its own. */
static weft_conversion_closure without_sentinel(weft_conversion_closure closure)
{
#define CLEAR_IF(symbol, function) (function) = (function) == (symbol) ? NULL : (function);
    FOR_EACH_NAME(CLEAR_IF, mpi_conversion_fn_null, closure.function)
    FOR_EACH_NAME(CLEAR_IF, mpi_conversion_fn_null_c, closure.function)
    return closure;
}

int weft_fortran_register_datarep(const char *name, weft_conversion_closure read,
                                  weft_conversion_closure write, weft_extent_closure extent,
                                  MPI_Aint *state)
{
    return weft_register_datarep(name, without_sentinel(read), without_sentinel(write), extent,
                                 (void *)*state);
}

static int convert(weft_any_function *function, void *userbuf, weft_object *type, void *count,
                   void *filebuf, int64_t position, void *state)
{
    int code = MPI_SUCCESS;
    visit visit = start_visit(type);
    CALL(7, userbuf, HANDLE(type), count, filebuf, &position, AS(MPI_Aint, state), &code);
    return end_visit(&visit, code);
}

int fortran_datarep_conversion_function(weft_any_function *function, void *userbuf,
                                        weft_object *type, int64_t count, void *filebuf,
                                        int64_t position, void *state)
{
    int items;
    WEFT_TRY(narrow("the conversion's count", count, &items));
    return convert(function, userbuf, type, &items, filebuf, position, state);
}

int fortran_datarep_conversion_function_c(weft_any_function *function, void *userbuf,
                                          weft_object *type, int64_t count, void *filebuf,
                                          int64_t position, void *state)
{
    return convert(function, userbuf, type, &count, filebuf, position, state);
}

int fortran_datarep_extent_function(weft_any_function *function, weft_object *type, int64_t *extent,
                                    void *state)
{
    int code = MPI_SUCCESS;
    visit visit = start_visit(type);
    CALL(4, HANDLE(type), extent, AS(MPI_Aint, state), &code);
    return end_visit(&visit, code);
}
