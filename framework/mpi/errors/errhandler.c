/* Error handlers, and the raising of errors. */
#include "mpi/errors/errhandler.h"

#include "mca/param.h"
#include "mpi/comm/metadata.h"
#include "mpi/errors/error_code.h"
#include "mpi/errors/raise.h"
#include "mpi/init/session.h"
#include "proc/runtime.h"
#include "util/text.h"

#include <stdio.h>
#include <weft/request.h>

enum { FATAL, ABORT, RETURN }; /* in the order of their ids and of the parameter's choices */

static weft_errhandler predefined[RETURN + 1];
static weft_object file_null = {.kind = WEFT_KIND_FILE};
static int initial_choice;
static bool defers_to_world;
bool weft_errors_follow_mpich;
static _Thread_local weft_object *blamed;

WEFT_CORE_PARAMS({"mpi_initial_errhandler", WEFT_PARAM_CHOICE, "mpi_errors_are_fatal",
                  &initial_choice,
                  .help = "The error handler before MPI_Init, and the first of MPI_COMM_WORLD",
                  .choices = "mpi_errors_are_fatal,mpi_errors_abort,mpi_errors_return"},
                 {"mpi_errors_defer_to_world", WEFT_PARAM_BOOL, "false", &defers_to_world,
                  .help = "Give MPI_COMM_WORLD's handler the errors that would be fatal on another "
                          "communicator, or on no object"})

__attribute__((constructor)) static void predefine(void)
{
    for (int each = FATAL; each <= RETURN; each++)
        weft_object_predefine(&predefined[each].object, WEFT_KIND_ERRHANDLER,
                              WEFT_ID_ERRORS_ARE_FATAL + each);
}

static weft_pool pool = {.kind = WEFT_KIND_ERRHANDLER, .object_bytes = sizeof(weft_errhandler)};

weft_errhandler *weft_initial_errhandler(void)
{
    (void)weft_params_load(); /* a bad setting is reported when MPI starts */
    return &predefined[initial_choice];
}

static weft_errhandler *default_for(weft_kind kind)
{
    return &predefined[kind == WEFT_KIND_FILE ? RETURN : FATAL];
}

/* NULL where the object has its kind's default, and the program has set no handler. */
static weft_errhandler *own_errhandler(const weft_object *object)
{
    const weft_full_metadata *metadata = weft_metadata_if_any(object);
    return metadata ? metadata->errhandler : NULL;
}

weft_errhandler *weft_errhandler_of(const weft_object *object)
{
    object = object ? object : &file_null;
    weft_errhandler *own = own_errhandler(object);
    return own ? own : default_for(object->kind);
}

int weft_errhandler_check(const weft_errhandler *errhandler, weft_kind kind)
{
    if (errhandler->serves == WEFT_KIND_NONE || errhandler->serves == kind)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_ERRHANDLER, "errhandler was made for a %s, not for a %s",
                      weft_kind_name(errhandler->serves), weft_kind_name(kind));
}

int weft_object_set_errhandler(void *holder, weft_errhandler *errhandler)
{
    weft_object *object = holder ? holder : &file_null;
    if (errhandler ==
        (weft_errors_follow_mpich ? own_errhandler(object) : weft_errhandler_of(object)))
        return WEFT_SUCCESS;
    WEFT_TRY(weft_errhandler_check(errhandler, object->kind));
    weft_full_metadata *metadata = weft_metadata_of(object);
    if (!metadata)
        return WEFT_ERR_NO_MEM;
    weft_retain(&errhandler->object);
    if (metadata->errhandler)
        weft_release(&metadata->errhandler->object);
    metadata->errhandler = errhandler;
    return WEFT_SUCCESS;
}

int weft_errhandler_inherit(weft_object *to, const weft_object *from)
{
    weft_errhandler *own = own_errhandler(from);
    return own ? weft_object_set_errhandler(to, own) : WEFT_SUCCESS;
}

int weft_object_get_errhandler(const void *holder, weft_errhandler **errhandler)
{
    *errhandler = weft_errhandler_of(holder);
    weft_retain(&(*errhandler)->object);
    return WEFT_SUCCESS;
}

int weft_errhandler_new(weft_kind kind, weft_errhandler_closure closure,
                        weft_errhandler **errhandler)
{
    *errhandler = weft_object_new(&pool);
    if (!*errhandler)
        return WEFT_ERR_NO_MEM;
    (*errhandler)->serves = kind;
    (*errhandler)->closure = closure;
    return WEFT_SUCCESS;
}

int weft_errhandler_free(weft_errhandler **errhandler)
{
    if (!weft_object_is_predefined(&(*errhandler)->object))
        weft_object_free(&(*errhandler)->object);
    *errhandler = NULL;
    return WEFT_SUCCESS;
}

/* Calls the handler with this thread's message. `object` may be NULL. */
static int invoke(weft_errhandler *errhandler, weft_object *object, int code, const char *function)
{
    if (errhandler->closure.call)
        return errhandler->closure.call(errhandler->closure.function, object, code);
    if (errhandler != &predefined[RETURN]) {
        char text[WEFT_MESSAGE_BYTES + 256];
        snprintf(text, sizeof text, "%s: %s (%s)", function, weft_message(), weft_error_name(code));
        weft_runtime_abort(code ? code : 1, text);
    }
    return code;
}

static bool has_errhandler(const weft_object *object)
{
    return object->kind == WEFT_KIND_COMM || object->kind == WEFT_KIND_WIN ||
           object->kind == WEFT_KIND_FILE || object->kind == WEFT_KIND_SESSION;
}

/* NULL where the initial error handler applies. */
static weft_object *comm_for(weft_object *object)
{
    bool is_comm = object && object->kind == WEFT_KIND_COMM;
    if (!weft_world_is_active())
        return is_comm ? object : NULL;
    weft_object *comm = is_comm ? object : weft_predefined[WEFT_ID_COMM_SELF];
    bool defers = defers_to_world && weft_errhandler_of(comm) == &predefined[FATAL];
    return defers ? weft_predefined[WEFT_ID_COMM_WORLD] : comm;
}

/* MPICH takes the first of the object, MPI_COMM_SELF and MPI_COMM_WORLD whose handler was set. */
static weft_object *holder_in_mpich(weft_object *object)
{
    weft_object *self = weft_predefined[WEFT_ID_COMM_SELF];
    weft_object *world = weft_predefined[WEFT_ID_COMM_WORLD];
    bool keeps_error = object && has_errhandler(object) &&
                       (object == world || own_errhandler(object) ||
                        object->kind == WEFT_KIND_FILE || object->kind == WEFT_KIND_SESSION);
    if (keeps_error || !weft_world_is_active())
        return object;
    return own_errhandler(self) ? self : world;
}

static int invoke_for(weft_object *object, weft_kind kind, int code, const char *function)
{
    if (object && object->kind == WEFT_KIND_REQUEST)
        object = ((weft_request *)object)->owner;
    if (object && object->kind == WEFT_KIND_ERRHANDLER)
        return invoke((weft_errhandler *)object, NULL, code, function);
    if (weft_errors_follow_mpich && (object || kind != WEFT_KIND_FILE))
        object = holder_in_mpich(object);
    if (object ? has_errhandler(object) && object->kind != WEFT_KIND_COMM : kind == WEFT_KIND_FILE)
        return invoke(weft_errhandler_of(object), object, code, function);
    weft_object *comm = comm_for(object);
    return invoke(comm ? weft_errhandler_of(comm) : weft_initial_errhandler(), comm, code,
                  function);
}

int weft_object_call_errhandler(weft_object *object, weft_kind kind, int code)
{
    static const char *const functions[] = {[WEFT_KIND_COMM] = "MPI_Comm_call_errhandler",
                                            [WEFT_KIND_FILE] = "MPI_File_call_errhandler",
                                            [WEFT_KIND_SESSION] = "MPI_Session_call_errhandler",
                                            [WEFT_KIND_WIN] = "MPI_Win_call_errhandler"};
    weft_set_message("the program raised error %d: %s", code, weft_error_meaning(code));
    invoke_for(object, kind, code, functions[kind]);
    return WEFT_SUCCESS;
}

void weft_blame(weft_object *object)
{
    if (object)
        weft_retain(object);
    if (blamed)
        weft_release(blamed);
    blamed = object;
}

int weft_raise(int error, const char *function, weft_object *object, weft_kind kind)
{
    weft_object *held = blamed;
    blamed = NULL;
    if (error == WEFT_DECLINED)
        error = WEFT_ERR_OTHER;
    weft_error_remember(error, function);
    error = invoke_for(held ? held : object, kind, error, function);
    if (held)
        weft_release(held);
    return error;
}
