/* The osc framework: one-sided communication. One component serves each window. The framework
   has the window's memory, checks epochs, types and ranges, and builds fence and post/start on
   `flush`; a component moves data and keeps the locks. */
#ifndef WEFT_OSC_H
#define WEFT_OSC_H

#include <weft/collectives.h>
#include <weft/component.h>

enum { weft_osc_version = 1 };
enum { WEFT_OSC_ALL = -1 }; /* in place of a rank, for `flush` */

/* In the server lane of a window's communicator, lower tags belong to a wrapping component. */
enum { WEFT_OSC_FIRST_TAG = 2 };

typedef struct weft_win weft_win;
typedef struct weft_osc_ops weft_osc_ops;

/* What one rank exposes. In a dynamic window every part is empty and starts at 0. */
typedef struct weft_win_part {
    uintptr_t base; /* in its owner's address space */
    char *mapped;   /* the same memory in ours, or NULL */
    int64_t bytes, unit;
} weft_win_part;

/* One component's instance for one window. Its `open` sets `state` and `direct`; the rest is the
   framework's, and constant. */
typedef struct weft_osc {
    const weft_osc_ops *ops;
    void *state;
    /* Optional. Says that every part is mapped, that a put or get is a plain copy and that a flush
       has nothing to wait for. The framework may then do those without calling the component. */
    bool direct;
    const weft_win_part *parts; /* by rank; see `parts_are_optional` */
    /* Private to the window. Its user lane is the component's, and so are collectives in `open`. */
    weft_comm *comm;
    int flavor;       /* a WEFT_WIN_FLAVOR_ value */
    bool on_one_node; /* all ranks share a weft_node_token */
    weft_win *win;
    const struct weft_candidate *candidate;
    const weft_win_part *own_part;
    int64_t accumulate_granularity; /* the hint of that name when the window was made, or 0 */
} weft_osc;

/* Data in this process. Where `bytes` is 0 the rest means nothing. */
typedef struct weft_items {
    void *buffer;
    int64_t count;
    weft_datatype *type;
    int64_t bytes;
} weft_items;

/* One call of the program's: the first result.bytes of the target's data go to `result`, and then
   the first origin.bytes become `target op origin`. At least one of the two is not 0. A put has
   the operator MPI_REPLACE, and a get MPI_NO_OP. The struct lasts for the call and the buffers
   until a flush; a component that keeps a type retains it. */
typedef struct weft_access {
    int rank; /* the target, which may be ourselves */
    /* Its data: `count` items of `type`, from `offset` bytes past its part's base. They are in
       range, except in another rank's dynamic window: there the component checks them. */
    int64_t offset, count;
    weft_datatype *type;
    weft_items origin, result;
    const weft_op *op;   /* predefined, and defined for type->element */
    const void *compare; /* NULL, or one element that the target must equal to be replaced */
    /* NULL, or for the component to complete once the two buffers are free, with no flush. It is
       left alone where the operation returns an error. */
    weft_request *request;
} weft_access;

/* Any of these may block, in weft_wait, and other threads may call them meanwhile. Only taking a
   lock may wait for more than another rank's progress. A target does its work in polls and tasks.
 */
struct weft_osc_ops {
    /* Collective. Sets osc->state, declines or fails. The framework then agrees on the result, and
       unless all succeeded calls `close` where this did. */
    int (*open)(weft_osc *osc);
    /* Frees osc->state. Every rank has flushed, and none will touch the window again. */
    void (*close)(weft_osc *osc);
    /* Starts a put or a get. */
    int (*transfer)(weft_osc *osc, const weft_access *access);
    /* Starts an access that is atomic for each element with all others of this operation, and that
       takes effect after our earlier ones at that rank. */
    int (*atomic)(weft_osc *osc, const weft_access *access);
    /* Waits until the earlier accesses to a rank, or to WEFT_OSC_ALL, are done with their buffers;
       given `remote`, until they have also taken effect. Gives an error that any ended in. */
    int (*flush)(weft_osc *osc, int rank, bool remote);
    /* Waits until we hold a rank's lock, which is granted in the order of asking. */
    int (*lock)(weft_osc *osc, int rank, bool exclusive);
    /* Releases it once the earlier accesses have taken effect. A remote flush always follows. */
    int (*unlock)(weft_osc *osc, int rank, bool exclusive);
    /* Optional, and local: memory joins or leaves a dynamic window. It is never empty, and stays
       the program's. */
    int (*attach)(weft_osc *osc, void *base, int64_t bytes);
    void (*detach)(weft_osc *osc, void *base, int64_t bytes);
    /* Optional, and only used given `direct`. It is `atomic` for a fetch-and-add on an integer of 4
       or 8 bytes, which lies at `counter` in our memory. It is done when it returns. */
    int (*add)(const void *addend, void *before, int64_t bytes, int rank, void *counter,
               weft_osc *osc);
    /* Optional. MPI_Win_lock_all then calls `lock` for our own rank alone, and this for another
       rank before the epoch's first access to it. It takes a shared lock. Ranks come in any order,
       so it must overtake queued exclusive requests where waiting for them could deadlock. */
    int (*lock_lazily)(weft_osc *osc, int rank);
    /* The component accepts NULL for osc->parts unless osc->on_one_node. A window whose parts are
       all of one size and unit then needs no table and no message that grows with the job. */
    bool parts_are_optional;
};

/* For a component that wraps another, in its `open`: opens the best of those that rank below it,
   or declines. Collective. It calls (*next)->ops with *next, and closes that in its `close`. */
int weft_osc_open_next(weft_osc *osc, weft_osc **next);
void weft_osc_close(weft_osc *next);

/* At a target: WEFT_ERR_RMA_RANGE unless such data lies in our own part, or in attached memory. */
int weft_osc_check_range(const weft_osc *osc, int64_t offset, int64_t count,
                         const weft_datatype *type);

/* Attached memory, for a component that checks ranges at the origin: regions that are not empty
   and do not overlap. They form a search tree without pointers, so it may lie in shared memory. */
typedef struct weft_regions {
    int64_t count;             /* setting this to 0 makes an empty set */
    uint32_t root, first_free; /* a link is an item's index plus one, or 0 */
    struct weft_region {
        uintptr_t base, end;
        uint32_t lower, higher;
    } items[];
} weft_regions;

/* The caller provides memory for `count` + 1 items, and removes only regions that it added. */
void weft_regions_add(weft_regions *regions, const void *base, int64_t bytes);
void weft_regions_remove(weft_regions *regions, const void *base);

/* WEFT_ERR_RMA_RANGE unless all the target's data of an access lies in those regions. */
int weft_regions_check(const weft_regions *regions, const weft_access *access);

/* For a `describe`: adds "WHAT rank 2 of WINDOW". `actor` is the rank that has to act, or -1. */
void weft_osc_report(const weft_osc *osc, weft_report *report, int actor, const char *what,
                     int rank);

/* weft_copy into a window. A copy of 1, 2, 4, 8 or 16 bytes is a single store: the data may be a
   flag, and a second store could set it again after its owner has cleared it. */
static inline void weft_copy_to_window(void *to, const void *from, int64_t bytes)
{
    if (bytes == sizeof(uint64_t))
        memcpy(to, from, sizeof(uint64_t));
    else if (bytes == sizeof(uint32_t))
        memcpy(to, from, sizeof(uint32_t));
    else if (bytes == sizeof(uint16_t))
        memcpy(to, from, sizeof(uint16_t));
    else if (bytes == 1)
        memcpy(to, from, 1);
    else if (bytes == 2 * sizeof(uint64_t))
        memcpy(to, from, 2 * sizeof(uint64_t));
    else
        weft_copy(to, from, bytes);
}

/* For an access that is done in pieces: its request, which may be NULL, completes when all pieces
   have ended. The call that starts them counts as the first. */
static inline void weft_access_begin_pieces(weft_request *request)
{
    if (request)
        request->scratch[0] = 1;
}

static inline void weft_access_add_piece(weft_request *request)
{
    if (request)
        request->scratch[0]++;
}

static inline void weft_access_end_piece(weft_request *request)
{
    if (request && --request->scratch[0] == 0)
        weft_request_complete(request);
}

/* The remaining work of an access. */
typedef struct weft_update {
    weft_cursor origin, result;
    const weft_op *op;
    weft_datatype *element;
    const void *compare;
} weft_update;

static inline weft_cursor weft_cursor_of_items(const weft_items *items)
{
    return items->bytes ? weft_cursor_of(items->buffer, items->count, items->type)
                        : weft_cursor_of_bytes(NULL, 0);
}

static inline weft_update weft_update_of(const weft_access *access)
{
    return (weft_update){.origin = weft_cursor_of_items(&access->origin),
                         .result = weft_cursor_of_items(&access->result),
                         .op = access->op,
                         .element = access->type->element,
                         .compare = access->compare};
}

/* The target's data, as far as it is touched, where its part starts at `base`. */
static inline weft_cursor weft_access_target(const weft_access *access, uintptr_t base)
{
    weft_cursor target =
        weft_cursor_of((void *)(base + (uintptr_t)access->offset), access->count, access->type);
    target.end = access->result.bytes ? access->result.bytes : access->origin.bytes;
    return target;
}

/* Does an update to what is left of `target`, with plain loads and stores, and moves the update's
   cursors on. Gives the number of bytes that it stored there. It never blocks. */
int64_t weft_update_apply(weft_update *update, weft_cursor target);

/* The same for a whole access, where the target's part starts at `base` in our memory. */
void weft_access_apply(const weft_access *access, uintptr_t base);

/* Windows for the components of other frameworks. The first two are collective, and fail on all
   ranks or none. The memory is zeroed, and its unit is one byte. */
int weft_osc_allocate(int64_t bytes, weft_comm *comm, void **base, weft_win **win);
int weft_osc_free(weft_win *win);

/* These are MPI's calls, with its arguments. */
int weft_win_lock_all(int assertions, weft_win *win);
int weft_win_unlock_all(weft_win *win);
int weft_win_flush(int rank, weft_win *win);
int weft_fetch_and_op(const void *origin, void *result, weft_datatype *type, int rank, int64_t disp,
                      weft_op *op, weft_win *win);
int weft_rget_accumulate(const void *origin, int64_t origin_count, weft_datatype *origin_type,
                         void *result, int64_t result_count, weft_datatype *result_type, int rank,
                         int64_t disp, int64_t count, weft_datatype *type, weft_op *op,
                         weft_win *win, weft_request **request);

#endif
