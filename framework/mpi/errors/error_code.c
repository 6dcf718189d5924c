/* Error classes and codes: the standard's, and those that the program adds. */
#include "mpi/errors/error_code.h"

#include "mpi/comm/metadata.h"
#include "util/array.h"
#include "util/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_ADDED = WEFT_ERR_LASTCODE + 1 };

typedef struct standard_class {
    int code;
    char name[32], meaning[48];
} standard_class;

#define CLASS(name, meaning)                                                                       \
    {                                                                                              \
        WEFT_##name, "MPI_" #name, meaning                                                         \
    }

static const standard_class standard[] = {
    CLASS(SUCCESS, "no error"),
    CLASS(ERR_BUFFER, "invalid buffer"),
    CLASS(ERR_COUNT, "invalid count"),
    CLASS(ERR_TYPE, "invalid datatype"),
    CLASS(ERR_TAG, "invalid tag"),
    CLASS(ERR_COMM, "invalid communicator"),
    CLASS(ERR_RANK, "invalid rank"),
    CLASS(ERR_REQUEST, "invalid request"),
    CLASS(ERR_ROOT, "invalid root"),
    CLASS(ERR_GROUP, "invalid group"),
    CLASS(ERR_OP, "invalid operator"),
    CLASS(ERR_TOPOLOGY, "invalid topology"),
    CLASS(ERR_DIMS, "invalid dimensions"),
    CLASS(ERR_ARG, "invalid argument"),
    CLASS(ERR_UNKNOWN, "unknown error"),
    CLASS(ERR_TRUNCATE, "message truncated"),
    CLASS(ERR_OTHER, "error of no other class"),
    CLASS(ERR_INTERN, "internal error"),
    CLASS(ERR_PENDING, "request still pending"),
    CLASS(ERR_IN_STATUS, "the error is in a status"),
    CLASS(ERR_ACCESS, "permission denied"),
    CLASS(ERR_AMODE, "invalid access mode"),
    CLASS(ERR_ASSERT, "invalid assertion"),
    CLASS(ERR_BAD_FILE, "invalid file name"),
    CLASS(ERR_BASE, "invalid base address"),
    CLASS(ERR_CONVERSION, "data conversion failed"),
    CLASS(ERR_DISP, "invalid displacement"),
    CLASS(ERR_DUP_DATAREP, "data representation already defined"),
    CLASS(ERR_FILE_EXISTS, "file exists"),
    CLASS(ERR_FILE_IN_USE, "file in use"),
    CLASS(ERR_FILE, "invalid file"),
    CLASS(ERR_INFO_KEY, "invalid info key"),
    CLASS(ERR_INFO_NOKEY, "no such info key"),
    CLASS(ERR_INFO_VALUE, "invalid info value"),
    CLASS(ERR_INFO, "invalid info object"),
    CLASS(ERR_IO, "input or output failed"),
    CLASS(ERR_KEYVAL, "invalid keyval"),
    CLASS(ERR_LOCKTYPE, "invalid lock type"),
    CLASS(ERR_NAME, "no such service"),
    CLASS(ERR_NO_MEM, "out of memory"),
    CLASS(ERR_NOT_SAME, "arguments differ between processes"),
    CLASS(ERR_NO_SPACE, "no space left"),
    CLASS(ERR_NO_SUCH_FILE, "no such file"),
    CLASS(ERR_PORT, "invalid port"),
    CLASS(ERR_QUOTA, "quota exceeded"),
    CLASS(ERR_READ_ONLY, "read-only file or file system"),
    CLASS(ERR_RMA_ATTACH, "memory cannot be attached"),
    CLASS(ERR_RMA_CONFLICT, "conflicting accesses to a window"),
    CLASS(ERR_RMA_RANGE, "access outside the window"),
    CLASS(ERR_RMA_SHARED, "memory cannot be shared"),
    CLASS(ERR_RMA_SYNC, "wrong synchronization of a window"),
    CLASS(ERR_SERVICE, "invalid service name"),
    CLASS(ERR_SIZE, "invalid size"),
    CLASS(ERR_SPAWN, "processes could not be spawned"),
    CLASS(ERR_UNSUPPORTED_DATAREP, "unsupported data representation"),
    CLASS(ERR_UNSUPPORTED_OPERATION, "unsupported operation"),
    CLASS(ERR_WIN, "invalid window"),
    CLASS(ERR_RMA_FLAVOR, "wrong flavor of window"),
    CLASS(ERR_PROC_ABORTED, "a peer has aborted"),
    CLASS(ERR_VALUE_TOO_LARGE, "value too large to store"),
    CLASS(ERR_SESSION, "invalid session"),
    CLASS(ERR_ERRHANDLER, "invalid error handler"),
    CLASS(ERR_ABI, "ABI already set or mismatched"),
    CLASS(T_ERR_CANNOT_INIT, "the tool interface cannot start"),
    CLASS(T_ERR_NOT_ACCESSIBLE, "not accessible now"),
    CLASS(T_ERR_NOT_INITIALIZED, "the tool interface has not started"),
    CLASS(T_ERR_NOT_SUPPORTED, "not supported"),
    CLASS(T_ERR_MEMORY, "out of memory"),
    CLASS(T_ERR_INVALID, "invalid argument"),
    CLASS(T_ERR_INVALID_INDEX, "invalid index"),
    CLASS(T_ERR_INVALID_ITEM, "invalid item"),
    CLASS(T_ERR_INVALID_SESSION, "invalid session of performance variables"),
    CLASS(T_ERR_INVALID_HANDLE, "invalid handle"),
    CLASS(T_ERR_INVALID_NAME, "no such name"),
    CLASS(T_ERR_OUT_OF_HANDLES, "no handles left"),
    CLASS(T_ERR_OUT_OF_SESSIONS, "no sessions left"),
    CLASS(T_ERR_CVAR_SET_NOT_NOW, "the variable cannot be set now"),
    CLASS(T_ERR_CVAR_SET_NEVER, "the variable can never be set"),
    CLASS(T_ERR_PVAR_NO_WRITE, "the variable cannot be written"),
    CLASS(T_ERR_PVAR_NO_STARTSTOP, "the variable cannot be started or stopped"),
    CLASS(T_ERR_PVAR_NO_ATOMIC, "the variable cannot be read and reset at once"),
    CLASS(ERR_LASTCODE, "the last predefined error code"),
};

typedef struct added_code {
    int class; /* the code itself for a class, and 0 once it is removed */
    char *string;
    int code_count;  /* of a class */
    int lower_class; /* the highest class when this one was added */
} added_code;

static added_code *added;
static int added_count;
int weft_last_used_code = WEFT_ERR_LASTCODE;

static _Thread_local int latest_code;

static const standard_class *find_standard(int code)
{
    for (size_t index = 0; index < sizeof standard / sizeof *standard; index++)
        if (standard[index].code == code)
            return &standard[index];
    return NULL;
}

static added_code *find_added(int code)
{
    bool exists = code >= FIRST_ADDED && code - FIRST_ADDED < added_count;
    return exists && added[code - FIRST_ADDED].class ? &added[code - FIRST_ADDED] : NULL;
}

const char *weft_error_name(int code)
{
    const standard_class *class = find_standard(code);
    return class ? class->name : weft_label("error code %d", code);
}

const char *weft_error_meaning(int code)
{
    const standard_class *class = find_standard(code);
    const added_code *own = find_added(code);
    return class ? class->meaning : own && own->string ? own->string : "it has no string";
}

void weft_error_remember(int code, const char *function)
{
    latest_code = code;
    snprintf(weft_latest_cause(), WEFT_CAUSE_BYTES, "; last in %s: %s", function, weft_message());
}

int weft_error_class(int code, int *class)
{
    const added_code *own = find_added(code);
    if (!own && !find_standard(code))
        return weft_error(WEFT_ERR_ARG, "errorcode is %d, which is no error code", code);
    *class = own ? own->class : code;
    return WEFT_SUCCESS;
}

int weft_error_string(int code, weft_text string, int *length)
{
    WEFT_TRY(weft_error_class(code, &(int){0}));
    const standard_class *class = find_standard(code);
    char text[sizeof *class + WEFT_MAX_ERROR_STRING];
    if (class)
        snprintf(text, sizeof text, "%s: %s%s", class->name, class->meaning,
                 latest_code == code ? weft_latest_cause() : "");
    const char *own = class ? text : find_added(code)->string;
    *length = weft_text_fill(string, own ? own : "");
    return WEFT_SUCCESS;
}

/* A class of 0 adds a class. */
static int add(int class, int *code)
{
    added_code *grown = weft_array_grow(added, added_count, sizeof *grown);
    if (!grown)
        return weft_out_of_memory();
    added = grown;
    *code = FIRST_ADDED + added_count;
    added[added_count++] =
        (added_code){.class = class ? class : *code, .lower_class = weft_last_used_code};
    if (find_added(class))
        find_added(class)->code_count++;
    return WEFT_SUCCESS;
}

int weft_add_error_class(int *class)
{
    WEFT_TRY(add(0, class));
    weft_last_used_code = *class;
    return WEFT_SUCCESS;
}

static bool is_added_class(int code)
{
    return find_added(code) && find_added(code)->class == code;
}

int weft_add_error_code(int class, int *code)
{
    if (class == WEFT_SUCCESS || !(find_standard(class) || is_added_class(class)))
        return weft_error(WEFT_ERR_ARG, "errorclass is %d, which is no error class", class);
    return add(class, code);
}

static int check_added(int code)
{
    if (!find_added(code))
        return weft_error(WEFT_ERR_ARG, "errorcode is %d, which the program has not added", code);
    return WEFT_SUCCESS;
}

int weft_add_error_string(int code, const char *string)
{
    WEFT_TRY(check_added(code));
    char *copy = strdup(string);
    if (!copy)
        return weft_out_of_memory();
    free(find_added(code)->string);
    find_added(code)->string = copy;
    return WEFT_SUCCESS;
}

int weft_remove_error_string(int code)
{
    WEFT_TRY(check_added(code));
    added_code *own = find_added(code);
    if (!own->string)
        return weft_error(WEFT_ERR_ARG, "errorcode is %d, which has no string", code);
    free(own->string);
    own->string = NULL;
    return WEFT_SUCCESS;
}

static int remove_added(int code)
{
    if (find_added(code)->string)
        return weft_error(WEFT_ERR_ARG, "error code %d still has a string", code);
    added_code *class = find_added(find_added(code)->class);
    if (class)
        class->code_count--;
    find_added(code)->class = 0;
    while (added_count > 0 && !added[added_count - 1].class)
        added_count--;
    while (weft_last_used_code >= FIRST_ADDED && !is_added_class(weft_last_used_code))
        weft_last_used_code = added[weft_last_used_code - FIRST_ADDED].lower_class;
    return WEFT_SUCCESS;
}

int weft_remove_error_code(int code)
{
    WEFT_TRY(check_added(code));
    if (is_added_class(code))
        return weft_error(WEFT_ERR_ARG, "errorcode is %d, which is a class", code);
    return remove_added(code);
}

int weft_remove_error_class(int class)
{
    if (!is_added_class(class))
        return weft_error(WEFT_ERR_ARG, "errorclass is %d, which the program has not added", class);
    if (find_added(class)->code_count > 0)
        return weft_error(WEFT_ERR_ARG, "errorclass is %d, which still has %d codes", class,
                          find_added(class)->code_count);
    return remove_added(class);
}
