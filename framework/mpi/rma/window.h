/* A window: its memory, its component and its epochs. */
#ifndef WEFT_MPI_RMA_WINDOW_H
#define WEFT_MPI_RMA_WINDOW_H

#include "progress/progress.h"

#include <weft/osc.h>

/* Keeps a short way free of the long one's stack frame. */
#define WEFT_OUT_OF_LINE __attribute__((noinline))

/* What we hold at one target. From WEFT_HOLD_STARTED on, it may be accessed. */
typedef enum weft_hold {
    WEFT_HOLD_NONE,
    WEFT_HOLD_CHANGING, /* a thread is inside a lock or an unlock */
    WEFT_HOLD_STARTED,
    WEFT_HOLD_UNCHECKED, /* a lock under MPI_MODE_NOCHECK, of which the component knows nothing */
    WEFT_HOLD_SHARED,
    WEFT_HOLD_EXCLUSIVE,
} weft_hold;

struct weft_win {
    weft_object object;
    weft_osc *osc;
    weft_win_part *parts;
    uint8_t *holds; /* a weft_hold for each rank */
    int size;
    int direct_size; /* the same given osc->direct, and else 0 */
    bool fenced;     /* the last fence may have opened an epoch */
    bool accessed;   /* since the last fence */
    bool stored;     /* a put or an accumulate has been made since the last memory fence */
    bool locked_all; /* by MPI_Win_lock_all */
    uint8_t calls;   /* counts those that may be part of a polling loop */
    int lock_count;  /* of targets that are locked, or changing */
    struct weft_partners *started, *posted; /* NULL outside such an epoch */

    weft_comm *comm;
    int flavor;
    bool on_one_node;
    weft_segment segment; /* holds the allocated parts on one node */
    void *private_memory; /* holds ours otherwise */
    struct weft_attached {
        weft_regions *regions;
        int64_t capacity;
    } attached, attached_empty; /* an empty region may lie anywhere, so those are kept apart */
};

/* What one rank asks of a new window. */
typedef struct weft_win_plan {
    int flavor;
    void *base; /* for WEFT_WIN_FLAVOR_CREATE */
    int64_t bytes, unit;
    int64_t alignment; /* of allocated memory: 0, or a power of two */
    bool spaced;       /* the parts of a shared window need not touch */
} weft_win_plan;

/* Collective; it fails on all ranks or none. weft_osc_free undoes it. */
int weft_win_new(const weft_win_plan *plan, weft_comm *comm, weft_win **win);

/* Collective, for an idle window: all of weft_osc_free but the release of the object. An error
   is that of an earlier access; the other ranks have left by then, so the window still closes. */
int weft_win_close(weft_win *win);

/* WEFT_ERR_RMA_SYNC while an epoch is open that only its own call can end. */
int weft_win_check_idle(const weft_win *win);

const char *weft_win_component_name(const weft_win *win);

/* The last region that starts at or before an address, or NULL. A NULL set is empty. */
const struct weft_region *weft_regions_find(const weft_regions *tree, uintptr_t address);

/* Between the files of this folder. */
int weft_win_lay_out(weft_win *win, const weft_win_plan *plan);
int weft_osc_select(weft_win *win);
int weft_win_bad_rank(const weft_win *win, int rank);
int weft_win_check_range(const weft_win *win, const weft_access *access);
int weft_win_complete_accesses(weft_win *win, int rank, bool remote);
int weft_win_check_no_access_epoch(const weft_win *win);
int weft_win_check_assertions(int assertions, int allowed);
int weft_win_leave_fence(weft_win *win);

static inline bool weft_win_has_rank(const weft_win *win, int rank)
{
    return (unsigned)rank < (unsigned)win->size;
}

/* A program may repeat a get until another rank acts, and that rank may need us. */
static inline void weft_win_progress_now_and_then(weft_win *win)
{
    if (WEFT_UNLIKELY(++win->calls == 0))
        weft_progress_or_yield();
}

#endif
