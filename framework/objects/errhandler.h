/* Error handlers, and the objects that have one. */
#ifndef WEFT_OBJECTS_ERRHANDLER_H
#define WEFT_OBJECTS_ERRHANDLER_H

#include "base/arguments.h"

typedef struct weft_errhandler {
    weft_object object;
    weft_kind serves; /* WEFT_KIND_NONE in the predefined ones, which serve all */
    weft_errhandler_closure closure;
} weft_errhandler;

/* The handler that holds before MPI_Init, and that MPI_COMM_WORLD starts with. */
weft_errhandler *weft_initial_errhandler(void);

/* The handler of a communicator, window, session or file; NULL stands for MPI_FILE_NULL. */
weft_errhandler *weft_errhandler_of(const weft_object *object);

/* An error unless the handler was made for objects of this kind. */
int weft_errhandler_check(const weft_errhandler *errhandler, weft_kind kind);

/* NULL stands for MPI_FILE_NULL. A new file takes weft_errhandler_of(NULL) this way. */
int weft_object_set_errhandler(weft_object *object, weft_errhandler *errhandler);

#endif
