/* Error handlers, and the objects that have one. */
#ifndef WEFT_MPI_ERRORS_ERRHANDLER_H
#define WEFT_MPI_ERRORS_ERRHANDLER_H

#include "object/arguments.h"

typedef struct weft_errhandler {
    weft_object object;
    weft_kind serves; /* WEFT_KIND_NONE in the predefined ones, which serve all */
    weft_errhandler_closure closure;
} weft_errhandler;

/* Set by the library with MPICH's ABI: an error on no object, or on a communicator or window whose
   handler the program has not set, goes on to MPI_COMM_SELF or MPI_COMM_WORLD. */
extern bool weft_errors_follow_mpich;

/* The handler that holds before MPI_Init, and that MPI_COMM_WORLD starts with. */
weft_errhandler *weft_initial_errhandler(void);

/* The handler of a communicator, window, session or file; NULL stands for MPI_FILE_NULL. */
weft_errhandler *weft_errhandler_of(const weft_object *object);

/* An error unless the handler was made for objects of this kind. */
int weft_errhandler_check(const weft_errhandler *errhandler, weft_kind kind);

/* `holder` is one of those four, or NULL. A new file takes weft_errhandler_of(NULL) this way. */
int weft_object_set_errhandler(void *holder, weft_errhandler *errhandler);

/* Gives `to` the handler of `from`, which is of the same kind. */
int weft_errhandler_inherit(weft_object *to, const weft_object *from);

int weft_errhandler_new(weft_kind kind, weft_errhandler_closure closure,
                        weft_errhandler **errhandler);
int weft_errhandler_free(weft_errhandler **errhandler);
int weft_object_get_errhandler(const void *holder, weft_errhandler **errhandler);
int weft_object_call_errhandler(weft_object *object, weft_kind kind, int code);

struct weft_comm;
struct weft_file;
struct weft_session;
struct weft_win;

static inline int weft_comm_create_errhandler(weft_errhandler_closure closure,
                                              weft_errhandler **errhandler)
{
    return weft_errhandler_new(WEFT_KIND_COMM, closure, errhandler);
}

static inline int weft_comm_call_errhandler(struct weft_comm *comm, int code)
{
    return weft_object_call_errhandler((weft_object *)comm, WEFT_KIND_COMM, code);
}

static inline int weft_file_create_errhandler(weft_errhandler_closure closure,
                                              weft_errhandler **errhandler)
{
    return weft_errhandler_new(WEFT_KIND_FILE, closure, errhandler);
}

static inline int weft_file_call_errhandler(struct weft_file *file, int code)
{
    return weft_object_call_errhandler((weft_object *)file, WEFT_KIND_FILE, code);
}

static inline int weft_session_create_errhandler(weft_errhandler_closure closure,
                                                 weft_errhandler **errhandler)
{
    return weft_errhandler_new(WEFT_KIND_SESSION, closure, errhandler);
}

static inline int weft_session_call_errhandler(struct weft_session *session, int code)
{
    return weft_object_call_errhandler((weft_object *)session, WEFT_KIND_SESSION, code);
}

static inline int weft_win_create_errhandler(weft_errhandler_closure closure,
                                             weft_errhandler **errhandler)
{
    return weft_errhandler_new(WEFT_KIND_WIN, closure, errhandler);
}

static inline int weft_win_call_errhandler(struct weft_win *win, int code)
{
    return weft_object_call_errhandler((weft_object *)win, WEFT_KIND_WIN, code);
}

#endif
