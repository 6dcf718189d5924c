/* Passive-target epochs: locks and flushes. */
#include "mpi/rma/calls.h"
#include "mpi/rma/window.h"

int weft_win_check_assertions(int assertions, int allowed)
{
    if (!(assertions & ~allowed))
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_ASSERT, "assert is %d, of which %d means nothing to this call",
                      assertions, assertions & ~allowed);
}

static int out_of_turn(const weft_win *win, const char *state)
{
    return weft_error(WEFT_ERR_RMA_SYNC, "%s %s", weft_object_label(&win->object), state);
}

static int check_no_active_epoch(const weft_win *win)
{
    if (win->started)
        return out_of_turn(win, "is in an epoch of MPI_Win_start, which MPI_Win_complete must end");
    return WEFT_SUCCESS;
}

int weft_win_check_no_access_epoch(const weft_win *win)
{
    if (win->locked_all)
        return out_of_turn(win, "is locked by MPI_Win_lock_all, which MPI_Win_unlock_all must end");
    if (win->lock_count)
        return out_of_turn(win, "is locked by MPI_Win_lock, which MPI_Win_unlock must end");
    return check_no_active_epoch(win);
}

/* A fence opens an epoch only if accesses follow it. */
int weft_win_leave_fence(weft_win *win)
{
    if (win->fenced && win->accessed)
        return out_of_turn(win, "has accesses that another MPI_Win_fence must complete first");
    win->fenced = false;
    return WEFT_SUCCESS;
}

static inline int complete(weft_win *win, int rank, bool remote)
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

int weft_win_complete_accesses(weft_win *win, int rank, bool remote)
{
    return complete(win, rank, remote);
}

static int acquire(weft_win *win, int rank, weft_hold hold)
{
    win->lock_count++;
    win->holds[rank] = WEFT_HOLD_CHANGING;
    int result = hold == WEFT_HOLD_UNCHECKED
                     ? WEFT_SUCCESS
                     : win->osc->ops->lock(win->osc, rank, hold == WEFT_HOLD_EXCLUSIVE);
    win->holds[rank] = result == WEFT_SUCCESS ? hold : WEFT_HOLD_NONE;
    win->lock_count -= result != WEFT_SUCCESS;
    if (hold == WEFT_HOLD_UNCHECKED && rank == win->comm->rank)
        atomic_thread_fence(memory_order_seq_cst); /* as a real lock has, before our own loads */
    return result;
}

/* Ends the epochs at the ranks from `first` to before `end`, even after an error. */
static int release(weft_win *win, int first, int end)
{
    int result = WEFT_SUCCESS;
    for (int rank = first; rank < end; rank++) {
        weft_hold hold = win->holds[rank];
        win->holds[rank] = WEFT_HOLD_CHANGING;
        if (hold == WEFT_HOLD_UNCHECKED)
            continue;
        int unlocked = win->osc->ops->unlock(win->osc, rank, hold == WEFT_HOLD_EXCLUSIVE);
        result = unlocked == WEFT_SUCCESS ? result : unlocked;
    }
    int flushed = complete(win, end - first == 1 ? first : WEFT_OSC_ALL, true);
    memset(&win->holds[first], WEFT_HOLD_NONE, (size_t)(end - first));
    win->lock_count -= end - first;
    return flushed == WEFT_SUCCESS ? result : flushed;
}

int weft_win_lock(int lock_type, int rank, int assertions, weft_win *win)
{
    if (lock_type != WEFT_LOCK_SHARED && lock_type != WEFT_LOCK_EXCLUSIVE)
        return weft_error(WEFT_ERR_LOCKTYPE,
                          "lock_type is %d, and neither MPI_LOCK_SHARED nor MPI_LOCK_EXCLUSIVE",
                          lock_type);
    WEFT_TRY(weft_win_check_assertions(assertions, WEFT_MODE_NOCHECK));
    if (rank == WEFT_PROC_NULL)
        return WEFT_SUCCESS;
    if (!weft_win_has_rank(win, rank))
        return weft_win_bad_rank(win, rank);
    WEFT_TRY(win->locked_all ? weft_win_check_no_access_epoch(win) : check_no_active_epoch(win));
    if (win->holds[rank] != WEFT_HOLD_NONE)
        return weft_error(WEFT_ERR_RMA_SYNC, "this process has already locked rank %d of %s", rank,
                          weft_object_label(&win->object));
    WEFT_TRY(weft_win_leave_fence(win));
    weft_win_progress_now_and_then(win);
    return acquire(win, rank,
                   assertions                      ? WEFT_HOLD_UNCHECKED
                   : lock_type == WEFT_LOCK_SHARED ? WEFT_HOLD_SHARED
                                                   : WEFT_HOLD_EXCLUSIVE);
}

static inline bool is_locked(const weft_win *win, int rank)
{
    return weft_win_has_rank(win, rank) && win->holds[rank] >= WEFT_HOLD_UNCHECKED;
}

/* What a call gives for a rank that we have not locked. */
static int without_lock(const weft_win *win, int rank)
{
    if (rank == WEFT_PROC_NULL)
        return WEFT_SUCCESS;
    if (!weft_win_has_rank(win, rank))
        return weft_win_bad_rank(win, rank);
    return weft_error(WEFT_ERR_RMA_SYNC, "this process has not locked rank %d of %s", rank,
                      weft_object_label(&win->object));
}

int weft_win_unlock(int rank, weft_win *win)
{
    if (!is_locked(win, rank))
        return without_lock(win, rank);
    if (win->locked_all)
        return weft_win_check_no_access_epoch(win);
    return release(win, rank, rank + 1);
}

/* In the order of rank: with fair locks, two callers in different orders could block each other. */
int weft_win_lock_all(int assertions, weft_win *win)
{
    WEFT_TRY(weft_win_check_assertions(assertions, WEFT_MODE_NOCHECK));
    WEFT_TRY(weft_win_check_no_access_epoch(win));
    WEFT_TRY(weft_win_leave_fence(win));
    win->locked_all = true;
    weft_win_progress_now_and_then(win);
    for (int rank = 0; rank < win->size; rank++) {
        int result = acquire(win, rank, assertions ? WEFT_HOLD_UNCHECKED : WEFT_HOLD_SHARED);
        if (result != WEFT_SUCCESS) {
            release(win, 0, rank);
            win->locked_all = false;
            return result;
        }
    }
    return WEFT_SUCCESS;
}

int weft_win_unlock_all(weft_win *win)
{
    if (!win->locked_all || !is_locked(win, win->size - 1))
        return out_of_turn(win, "is not locked by MPI_Win_lock_all");
    int result = release(win, 0, win->size);
    win->locked_all = false;
    return result;
}

WEFT_OUT_OF_LINE static int check_and_flush(weft_win *win, int rank, bool remote)
{
    if (!is_locked(win, rank))
        return without_lock(win, rank);
    weft_win_progress_now_and_then(win);
    return complete(win, rank, remote);
}

static inline int flush_one(weft_win *win, int rank, bool remote)
{
    if (WEFT_UNLIKELY((unsigned)rank >= (unsigned)win->direct_size ||
                      win->holds[rank] < WEFT_HOLD_UNCHECKED || win->stored ||
                      win->calls == UINT8_MAX))
        return check_and_flush(win, rank, remote);
    win->calls++;
    atomic_thread_fence(memory_order_acq_rel);
    return WEFT_SUCCESS;
}

static int flush_all(weft_win *win, bool remote)
{
    if (!win->lock_count)
        return out_of_turn(win, "has no rank that this process has locked");
    weft_win_progress_now_and_then(win);
    return complete(win, WEFT_OSC_ALL, remote);
}

int weft_win_flush(int rank, weft_win *win)
{
    return flush_one(win, rank, true);
}

int weft_win_flush_local(int rank, weft_win *win)
{
    return flush_one(win, rank, false);
}

int weft_win_flush_all(weft_win *win)
{
    return flush_all(win, true);
}

int weft_win_flush_local_all(weft_win *win)
{
    return flush_all(win, false);
}

int weft_win_sync(weft_win *win)
{
    (void)win;
    weft_progress_or_yield();
    atomic_thread_fence(memory_order_seq_cst);
    return WEFT_SUCCESS;
}
