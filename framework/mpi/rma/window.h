/* What the one-sided calls share: making and closing a window, and its epochs. */
#ifndef WEFT_MPI_RMA_WINDOW_H
#define WEFT_MPI_RMA_WINDOW_H

#include "osc/window.h"
#include "progress/progress.h"

/* Keeps the slow path's stack frame out of the fast path. */
#define WEFT_OUT_OF_LINE __attribute__((noinline))

/* Our access epoch at one target. From WEFT_EPOCH_STARTED on, the target may be accessed. */
typedef enum weft_epoch {
    WEFT_EPOCH_NONE,
    WEFT_EPOCH_CHANGING, /* a thread is inside a lock or an unlock */
    WEFT_EPOCH_STARTED,
    WEFT_EPOCH_NOCHECK, /* a lock under MPI_MODE_NOCHECK, of which the component knows nothing */
    WEFT_EPOCH_SHARED,
    WEFT_EPOCH_EXCLUSIVE,
} weft_epoch;

/* A direct window has one for every rank. Any other makes one on first use. */
typedef struct weft_target {
    uint8_t epoch; /* a weft_epoch */
    int rank;
    weft_win_part part; /* only in a direct window */
    SLIST_ENTRY(weft_target) next;
    weft_table_entry by_rank;
} weft_target;

/* Collective; it fails on all ranks or none. weft_osc_free undoes it. */
int weft_win_new(const weft_win_args *args, weft_comm *comm, weft_win **win);

/* Collective, for an idle window: all of weft_osc_free but the release of the object. An error
   is that of an earlier access; the other ranks have left by then, so the window still closes. */
int weft_win_close(weft_win *win);

/* WEFT_ERR_RMA_SYNC while an epoch is open that only its own call can end. */
int weft_win_check_idle(const weft_win *win);

int weft_win_check_no_access_epoch(const weft_win *win);
int weft_win_check_assertions(int assertions, int allowed);
int weft_win_leave_fence(weft_win *win);
int weft_win_bad_rank(const weft_win *win, int rank);

/* Finds a rank's entry, or makes it. */
int weft_win_get_target(weft_win *win, int rank, weft_target **target);

/* Before an access in an epoch of MPI_Win_lock_all: locks the rank, unless that is done. */
int weft_win_lock_on_access(weft_win *win, int rank);

static inline bool weft_win_has_rank(const weft_win *win, int rank)
{
    return (unsigned)rank < (unsigned)win->size;
}

/* NULL if the rank has no entry. */
static inline weft_target *weft_win_find_target(const weft_win *win, int rank)
{
    if (win->direct_size)
        return &win->direct_targets[rank];
    weft_table_entry *entry = weft_table_find(&win->target_table, 0, rank);
    return entry ? WEFT_CONTAINER(entry, weft_target, by_rank) : NULL;
}

/* MPI_Win_lock_all covers every rank, also those that it has not locked yet. */
static inline weft_epoch weft_win_epoch_at(const weft_win *win, int rank)
{
    if (win->locked_all)
        return win->locked_all;
    const weft_target *target = weft_win_find_target(win, rank);
    return target ? target->epoch : WEFT_EPOCH_NONE;
}

/* Completes the accesses to a rank, or to WEFT_OSC_ALL. */
static inline int weft_win_complete_accesses(weft_win *win, int rank, bool remote)
{
    if (!win->direct_size)
        WEFT_TRY(win->osc->ops->flush(win->osc, rank, remote));
    /* Only a store can be overtaken by a later load, and only that needs the costly fence. */
    if (win->stored && remote) {
        win->stored = false;
        atomic_thread_fence(memory_order_seq_cst);
    } else {
        atomic_thread_fence(memory_order_acq_rel);
    }
    return WEFT_SUCCESS;
}

/* A program may repeat a get until another rank acts, and that rank may need our progress. */
static inline void weft_win_progress_periodically(weft_win *win)
{
    if (WEFT_UNLIKELY(++win->calls == 0))
        weft_progress_or_yield();
}

#endif
