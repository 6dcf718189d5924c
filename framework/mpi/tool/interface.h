/* What the parts of MPI_T share: its state, its handles, and its ways to return results. */
#ifndef WEFT_MPI_TOOL_INTERFACE_H
#define WEFT_MPI_TOOL_INTERFACE_H

#include "mpi/tool/tool.h"
#include <sys/queue.h>

/* The event whose callback this thread is in, or NULL. */
extern _Thread_local weft_t_instance *weft_t_current_instance;

int weft_t_check_initialized(void);

/* Whether the tool has said that it uses threads, and a second one has called the library. */
bool weft_t_is_multithreaded(void);

/* The start of whatever a tool holds a handle to. Each is in the list of the live ones of its kind,
   so an invalid handle is never dereferenced. */
typedef struct weft_t_handle {
    LIST_ENTRY(weft_t_handle) link;
} weft_t_handle;

typedef LIST_HEAD(, weft_t_handle) weft_t_handles;

/* Zeroed, or NULL. */
void *weft_t_handle_new(weft_t_handles *list, size_t bytes);
int weft_t_handle_check(const weft_t_handles *list, const void *handle);
void weft_t_handle_free(void *handle);

/* Each frees all of its part's handles. */
void weft_t_control_stop(void);
void weft_t_performance_stop(void);
void weft_t_events_stop(void);

/* Copies as much of the text as fits, and sets *length to the buffer size that all of it needs. */
void weft_t_return_string(const char *text, weft_text buffer, int *length);

/* These two do nothing where the tool has passed NULL for the result. */
void weft_t_return_type(weft_datatype *type, weft_datatype **result);
int weft_t_return_empty_info(weft_info **result);

#endif
