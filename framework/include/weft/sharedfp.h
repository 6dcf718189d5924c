/* The sharedfp framework: the shared file pointer. One component serves each open of a file, and
   keeps one counter for it. */
#ifndef WEFT_SHAREDFP_H
#define WEFT_SHAREDFP_H

#include <weft/collectives.h>
#include <weft/component.h>
#include <weft/fs.h>

enum { weft_sharedfp_version = 1 };

/* One open of a file. All but `state` is the core's, and lasts until `detach` has returned. */
typedef struct weft_sharedfp {
    weft_comm *comm;  /* private: for collectives in `attach` and `detach`, and WEFT_LANE_SERVER */
    const char *path; /* perhaps relative, and the program may chdir after `attach` */
    int descriptor;   /* of the file itself, whose contents a component leaves alone */
    uint64_t id;      /* random, and equal on all ranks */
    void *state;      /* the component's; NULL at first */
} weft_sharedfp;

/* No two of a process's calls on one pointer overlap, even where the first releases the lock. None
 * is made inside a poll, and only `start_fetch_and_add` inside a task. */
typedef struct weft_sharedfp_ops {
    /* Optional. Declines unless this rank can be served. Local: it neither waits nor keeps
       anything. */
    int (*query)(const weft_sharedfp *pointer);
    /* Collective, and may block. Makes a counter that holds 0. The result must be the same on all
       ranks (weft_agree); unless it is success, nothing is kept and the next component is asked.
       Most files never use the counter, so put off what costs much or leaves a trace. */
    int (*attach)(weft_sharedfp *pointer);
    /* Collective, and may block. Every rank has finished with the counter. Frees `state` and
       whatever else was made, even after an error. */
    int (*detach)(weft_sharedfp *pointer);
    /* Adds `etypes`, which may be 0, in one step that is atomic among all ranks, and that any
       later call sees. It may wait, or release the lock and block, but the other ranks make no
       matching call. */
    int (*fetch_and_add)(weft_sharedfp *pointer, int64_t etypes, int64_t *before);
    /* Called on one rank while the others leave the counter alone. It may block in the same way,
       and any later call sees the value. */
    int (*set)(weft_sharedfp *pointer, int64_t etypes);
    /* Optional, for a component whose `fetch_and_add` waits for another process. Starts the same
     * step without waiting, perhaps on the progress thread. Once `*before` is set, or
     * weft_request_set_error has been called, it completes `request`; the call counts as running
     * until then. Without this operation, nonblocking accesses call `fetch_and_add`. */
    void (*start_fetch_and_add)(weft_sharedfp *pointer, int64_t etypes, int64_t *before,
                                weft_request *request);
} weft_sharedfp_ops;

#endif
