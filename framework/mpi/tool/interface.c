/* Starts and ends MPI_T, which is independent of MPI's own start and end, and keeps its handles. */
#include "mpi/tool/interface.h"

#include "mca/loader.h"
#include "mpi/tool/catalog.h"
#include "progress/lock.h"
#include "util/log.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Thread_local weft_t_instance *weft_t_current_instance;

static int users, thread_level;

void weft_t_enter(void)
{
    if (!weft_t_current_instance)
        weft_enter();
}

void weft_t_leave(void)
{
    if (!weft_t_current_instance)
        weft_leave();
}

int weft_t_init_thread(int required, int *provided)
{
    if (required != WEFT_THREAD_SINGLE && required != WEFT_THREAD_FUNNELED &&
        required != WEFT_THREAD_SERIALIZED && required != WEFT_THREAD_MULTIPLE)
        return WEFT_T_ERR_INVALID;
    if (weft_components_open_allowed() != WEFT_SUCCESS) {
        weft_say("MPI_T_init_thread: %s", weft_message()); /* its code cannot name the cause */
        return WEFT_T_ERR_CANNOT_INIT;
    }
    WEFT_TRY(weft_t_catalog_update());
    if (users++ == 0 || required > thread_level)
        thread_level = required;
    *provided = thread_level;
    return WEFT_SUCCESS;
}

int weft_t_finalize(void)
{
    WEFT_TRY(weft_t_check_initialized());
    if (weft_t_current_instance)
        return WEFT_T_ERR_NOT_ACCESSIBLE;
    if (--users == 0) {
        weft_t_control_stop();
        weft_t_performance_stop();
        weft_t_events_stop();
    }
    return WEFT_SUCCESS;
}

int weft_t_check_initialized(void)
{
    return users ? WEFT_SUCCESS : WEFT_T_ERR_NOT_INITIALIZED;
}

bool weft_t_is_multithreaded(void)
{
    return thread_level == WEFT_THREAD_MULTIPLE && weft_lock_is_shared();
}

void *weft_t_handle_new(weft_t_handles *list, size_t bytes)
{
    weft_t_handle *handle = calloc(1, bytes);
    if (handle)
        LIST_INSERT_HEAD(list, handle, link);
    return handle;
}

int weft_t_handle_check(const weft_t_handles *list, const void *handle)
{
    WEFT_TRY(weft_t_check_initialized());
    const weft_t_handle *each;
    LIST_FOREACH (each, list, link)
        if (each == handle)
            return WEFT_SUCCESS;
    return WEFT_T_ERR_INVALID_HANDLE;
}

void weft_t_handle_free(void *handle)
{
    LIST_REMOVE((weft_t_handle *)handle, link);
    free(handle);
}

void weft_t_return_string(const char *text, weft_text buffer, int *length)
{
    *length = 1 + snprintf(buffer.characters, (size_t)buffer.capacity, "%s", text ? text : "");
}

void weft_t_return_type(weft_datatype *type, weft_datatype **result)
{
    if (!result)
        return;
    weft_retain(&type->object);
    *result = type;
}

int weft_t_return_empty_info(weft_info **result)
{
    return result ? weft_info_create(result) : WEFT_SUCCESS;
}
