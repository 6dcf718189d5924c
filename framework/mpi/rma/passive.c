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

static int sync_error(const weft_win *win, const char *state)
{
    return weft_error(WEFT_ERR_RMA_SYNC, "%s %s", weft_object_label(&win->object), state);
}

static int check_no_active_epoch(const weft_win *win)
{
    if (win->started)
        return sync_error(win, "is in an epoch of MPI_Win_start, which MPI_Win_complete must end");
    return WEFT_SUCCESS;
}

int weft_win_check_no_access_epoch(const weft_win *win)
{
    if (win->locked_all)
        return sync_error(win, "is locked by MPI_Win_lock_all, which MPI_Win_unlock_all must end");
    if (win->lock_count)
        return sync_error(win, "is locked by MPI_Win_lock, which MPI_Win_unlock must end");
    return check_no_active_epoch(win);
}

/* A fence opens an epoch only if accesses follow it. */
int weft_win_leave_fence(weft_win *win)
{
    if (win->fenced && win->accessed)
        return sync_error(win, "has accesses that another MPI_Win_fence must complete first");
    win->fenced = false;
    return WEFT_SUCCESS;
}

static int acquire(weft_win *win, int rank, weft_epoch epoch, bool lazily)
{
    weft_target *target;
    WEFT_TRY(weft_win_get_target(win, rank, &target));
    win->lock_count++;
    target->epoch = WEFT_EPOCH_CHANGING;
    weft_osc *osc = win->osc;
    int result = WEFT_SUCCESS;
    if (epoch != WEFT_EPOCH_NOCHECK)
        result = lazily ? osc->ops->lock_lazily(osc, rank)
                        : osc->ops->lock(osc, rank, epoch == WEFT_EPOCH_EXCLUSIVE);
    else if (rank == win->comm->rank)
        atomic_thread_fence(memory_order_seq_cst); /* as a real lock has, before our own loads */
    target->epoch = result == WEFT_SUCCESS ? epoch : WEFT_EPOCH_NONE;
    win->lock_count -= result != WEFT_SUCCESS;
    return result;
}

/* The epoch ends even after an error, once the caller has flushed. */
static int start_unlock(weft_win *win, weft_target *target)
{
    weft_epoch epoch = target->epoch;
    target->epoch = WEFT_EPOCH_CHANGING;
    if (epoch < WEFT_EPOCH_SHARED)
        return WEFT_SUCCESS;
    return win->osc->ops->unlock(win->osc, target->rank, epoch == WEFT_EPOCH_EXCLUSIVE);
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
    if (weft_win_epoch_at(win, rank) != WEFT_EPOCH_NONE)
        return weft_error(WEFT_ERR_RMA_SYNC, "this process has already locked rank %d of %s", rank,
                          weft_object_label(&win->object));
    WEFT_TRY(weft_win_leave_fence(win));
    weft_win_progress_periodically(win);
    weft_epoch epoch = lock_type == WEFT_LOCK_SHARED ? WEFT_EPOCH_SHARED : WEFT_EPOCH_EXCLUSIVE;
    return acquire(win, rank, assertions ? WEFT_EPOCH_NOCHECK : epoch, false);
}

static inline bool is_locked(const weft_win *win, int rank)
{
    return weft_win_has_rank(win, rank) && weft_win_epoch_at(win, rank) >= WEFT_EPOCH_NOCHECK;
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
    weft_target *target = weft_win_find_target(win, rank);
    int unlocked = start_unlock(win, target);
    int flushed = weft_win_complete_accesses(win, rank, true);
    target->epoch = WEFT_EPOCH_NONE;
    win->lock_count--;
    return flushed == WEFT_SUCCESS ? unlocked : flushed;
}

static int release_all(weft_win *win)
{
    int result = WEFT_SUCCESS;
    weft_target *target;
    win->locked_all = WEFT_EPOCH_CHANGING;
    SLIST_FOREACH (target, &win->targets, next) {
        int unlocked = start_unlock(win, target);
        result = unlocked == WEFT_SUCCESS ? result : unlocked;
    }
    int flushed = weft_win_complete_accesses(win, WEFT_OSC_ALL, true);
    SLIST_FOREACH (target, &win->targets, next)
        target->epoch = WEFT_EPOCH_NONE;
    win->lock_count = 0;
    win->locked_all = WEFT_EPOCH_NONE;
    return flushed == WEFT_SUCCESS ? result : flushed;
}

/* We see no load or store of the program's, so memory that it can reach must be locked at once. */
static bool can_lock_lazily(const weft_win *win, weft_epoch epoch)
{
    return !win->direct_size && !win->shares_memory &&
           (epoch == WEFT_EPOCH_NOCHECK || win->osc->ops->lock_lazily);
}

/* The locks are fair, so two callers that took them in different orders could deadlock. */
static int acquire_all(weft_win *win, weft_epoch epoch)
{
    if (can_lock_lazily(win, epoch))
        return acquire(win, win->comm->rank, epoch, false);
    for (int rank = 0; rank < win->size; rank++)
        WEFT_TRY(acquire(win, rank, epoch, false));
    return WEFT_SUCCESS;
}

int weft_win_lock_all(int assertions, weft_win *win)
{
    WEFT_TRY(weft_win_check_assertions(assertions, WEFT_MODE_NOCHECK));
    WEFT_TRY(weft_win_check_no_access_epoch(win));
    WEFT_TRY(weft_win_leave_fence(win));
    win->locked_all = WEFT_EPOCH_CHANGING;
    weft_win_progress_periodically(win);
    weft_epoch epoch = assertions ? WEFT_EPOCH_NOCHECK : WEFT_EPOCH_SHARED;
    int result = acquire_all(win, epoch);
    if (result == WEFT_SUCCESS)
        win->locked_all = epoch;
    else
        release_all(win);
    return result;
}

typedef struct lock_wait {
    const weft_win *win;
    const weft_target *target;
} lock_wait;

static bool has_settled(void *subject)
{
    return ((lock_wait *)subject)->target->epoch != WEFT_EPOCH_CHANGING;
}

static void describe_lock_wait(void *subject, weft_report *report)
{
    const lock_wait *wait = subject;
    weft_osc_report(wait->win->osc, report, -1, "a shared lock on", wait->target->rank);
}

int weft_win_lock_on_access(weft_win *win, int rank)
{
    static const weft_condition settled = {has_settled, describe_lock_wait};
    const weft_target *target = weft_win_find_target(win, rank);
    while (target && target->epoch == WEFT_EPOCH_CHANGING) /* another thread is locking it */
        weft_wait(&settled, &(lock_wait){win, target});
    if (target && target->epoch != WEFT_EPOCH_NONE)
        return WEFT_SUCCESS;
    return acquire(win, rank, win->locked_all, true);
}

int weft_win_unlock_all(weft_win *win)
{
    if (win->locked_all < WEFT_EPOCH_NOCHECK)
        return sync_error(win, "is not locked by MPI_Win_lock_all");
    return release_all(win);
}

WEFT_OUT_OF_LINE static int check_and_flush(int rank, weft_win *win, bool remote)
{
    if (!is_locked(win, rank))
        return without_lock(win, rank);
    weft_win_progress_periodically(win);
    return weft_win_complete_accesses(win, rank, remote);
}

static inline int flush_one(int rank, weft_win *win, bool remote)
{
    if (WEFT_UNLIKELY((unsigned)rank >= (unsigned)win->direct_size ||
                      win->direct_targets[(unsigned)rank].epoch < WEFT_EPOCH_NOCHECK ||
                      (remote && win->stored)))
        return check_and_flush(rank, win, remote);
    weft_win_progress_periodically(win);
    atomic_thread_fence(memory_order_acq_rel);
    return WEFT_SUCCESS;
}

static int flush_all(weft_win *win, bool remote)
{
    if (!win->lock_count)
        return sync_error(win, "has no rank that this process has locked");
    weft_win_progress_periodically(win);
    return weft_win_complete_accesses(win, WEFT_OSC_ALL, remote);
}

int weft_win_flush(int rank, weft_win *win)
{
    return flush_one(rank, win, true);
}

int weft_win_flush_local(int rank, weft_win *win)
{
    return flush_one(rank, win, false);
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
