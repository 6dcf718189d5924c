/* The MPI call that a thread is in, for reports of what it waits for. */
#ifndef WEFT_BASE_CALL_H
#define WEFT_BASE_CALL_H

typedef struct weft_call_site {
    const char *function; /* such as "MPI_Recv"; NULL before the thread's first call */
    const void *caller;   /* the return address in the program */
} weft_call_site;

/* The bindings set it on entry. It is right again after a callback that made calls of its own. */
extern _Thread_local weft_call_site weft_current_call __attribute__((tls_model("initial-exec")));

#endif
