/* Active-target epochs: fence, and post, start, complete and wait. */
#include <stdlib.h>
#include <weft/pml.h>

#include "mpi/rma/calls.h"
#include "mpi/rma/window.h"
#include "proc/comm.h"

enum { POSTED, COMPLETED }; /* the tags of the two empty messages */

/* The other side of an epoch. We send each partner one of the messages, and receive the other. */
typedef struct weft_partners {
    weft_win *win;
    int count;
    int finished; /* the partners before this index have completed both messages */
    struct partner {
        int rank;
        weft_target *target;
        weft_request send, receive;
    } list[];
} weft_partners;

enum {
    FENCE_ASSERTIONS =
        WEFT_MODE_NOSTORE | WEFT_MODE_NOPUT | WEFT_MODE_NOPRECEDE | WEFT_MODE_NOSUCCEED
};

/* Even where nothing precedes a fence, the next accesses must wait for the targets' own stores. */
static inline int synchronize(int assertions, weft_win *win)
{
    win->accessed = false;
    win->fenced = !(assertions & WEFT_MODE_NOSUCCEED);
    return weft_barrier(win->comm, NULL);
}

WEFT_OUT_OF_LINE static int check_and_fence(int assertions, weft_win *win)
{
    WEFT_TRY(weft_win_check_assertions(assertions, FENCE_ASSERTIONS));
    WEFT_TRY(weft_win_check_idle(win));
    int result = weft_win_complete_accesses(win, WEFT_OSC_ALL, true);
    WEFT_TRY(synchronize(assertions, win));
    return result;
}

/* Only MPI_Win_post can have opened another epoch while `fenced` is still set. */
int weft_win_fence(int assertions, weft_win *win)
{
    if (WEFT_UNLIKELY(assertions & ~FENCE_ASSERTIONS || !win->direct_size || !win->fenced ||
                      win->posted))
        return check_and_fence(assertions, win);
    weft_win_complete_accesses(win, WEFT_OSC_ALL, true);
    return synchronize(assertions, win);
}

static int find_partners(weft_win *win, const weft_group *group, weft_partners **found)
{
    weft_partners *partners = malloc(sizeof *partners + group->size * sizeof *partners->list);
    if (!partners)
        return weft_out_of_memory();
    *partners = (weft_partners){.win = win, .count = group->size};
    for (int member = 0; member < group->size; member++) {
        struct partner *partner = &partners->list[member];
        partner->rank = weft_group_find(win->comm->group, weft_group_proc(group, member));
        int result = partner->rank != WEFT_UNDEFINED
                         ? weft_win_get_target(win, partner->rank, &partner->target)
                         : weft_error(WEFT_ERR_GROUP, "rank %d of the group has no part in %s",
                                      member, weft_object_label(&win->object));
        if (result != WEFT_SUCCESS) {
            free(partners);
            return result;
        }
        weft_request_init(&partner->send, NULL);
        weft_request_init(&partner->receive, NULL);
        partner->send.done = partner->receive.done = true;
    }
    *found = partners;
    return WEFT_SUCCESS;
}

static void signal_all(weft_partners *partners, int tag, bool sending)
{
    partners->finished = 0;
    for (int member = 0; member < partners->count; member++) {
        struct partner *partner = &partners->list[member];
        weft_request *request = sending ? &partner->send : &partner->receive;
        request->transfer = (weft_transfer){.type = WEFT_TYPE(BYTE),
                                            .comm = partners->win->comm,
                                            .peer = partner->rank,
                                            .tag = tag,
                                            .lane = WEFT_LANE_PAIRING};
        (sending ? weft_pml_start_send : weft_pml_start_receive)(request);
    }
}

static bool is_done(const struct partner *partner)
{
    return partner->send.done && partner->receive.done;
}

static bool all_done(void *subject)
{
    weft_partners *partners = subject;
    while (partners->finished < partners->count && is_done(&partners->list[partners->finished]))
        partners->finished++;
    return partners->finished == partners->count;
}

static void describe(void *subject, weft_report *report)
{
    const weft_partners *partners = subject;
    const weft_win *win = partners->win;
    const char *what = partners == win->posted ? "MPI_Win_complete by" : "MPI_Win_post by";
    for (int member = partners->finished; member < partners->count; member++) {
        const struct partner *partner = &partners->list[member];
        if (!is_done(partner))
            weft_osc_report(win->osc, report, partner->rank, what, partner->rank);
    }
}

static void await(weft_partners *partners)
{
    static const weft_condition signalled = {all_done, describe};
    weft_wait(&signalled, partners);
}

/* Ends an epoch whose messages are all done. */
static int end_epoch(weft_partners **place, int result)
{
    weft_partners *partners = *place;
    for (int member = 0; member < partners->count; member++) {
        int sent = weft_request_result(&partners->list[member].send);
        int received = weft_request_result(&partners->list[member].receive);
        if (sent != WEFT_SUCCESS || received != WEFT_SUCCESS)
            result = received != WEFT_SUCCESS ? received : sent;
    }
    free(partners);
    *place = NULL;
    return result;
}

int weft_win_post(weft_group *group, int assertions, weft_win *win)
{
    WEFT_TRY(weft_win_check_assertions(assertions,
                                       WEFT_MODE_NOCHECK | WEFT_MODE_NOSTORE | WEFT_MODE_NOPUT));
    if (win->posted)
        return weft_win_check_idle(win);
    WEFT_TRY(find_partners(win, group, &win->posted));
    signal_all(win->posted, COMPLETED, false);
    if (!(assertions & WEFT_MODE_NOCHECK))
        signal_all(win->posted, POSTED, true);
    return WEFT_SUCCESS;
}

static void set_epochs(weft_win *win, weft_epoch epoch)
{
    for (int member = 0; member < win->started->count; member++)
        win->started->list[member].target->epoch = epoch;
}

int weft_win_start(weft_group *group, int assertions, weft_win *win)
{
    WEFT_TRY(weft_win_check_assertions(assertions, WEFT_MODE_NOCHECK));
    WEFT_TRY(weft_win_check_no_access_epoch(win));
    WEFT_TRY(weft_win_leave_fence(win));
    WEFT_TRY(find_partners(win, group, &win->started));
    if (!(assertions & WEFT_MODE_NOCHECK)) {
        signal_all(win->started, POSTED, false);
        await(win->started);
    }
    set_epochs(win, WEFT_EPOCH_STARTED);
    return WEFT_SUCCESS;
}

int weft_win_complete(weft_win *win)
{
    if (!win->started)
        return weft_error(WEFT_ERR_RMA_SYNC, "%s is in no epoch of MPI_Win_start",
                          weft_object_label(&win->object));
    set_epochs(win, WEFT_EPOCH_NONE);
    int result = weft_win_complete_accesses(win, WEFT_OSC_ALL, true);
    signal_all(win->started, COMPLETED, true);
    await(win->started);
    return end_epoch(&win->started, result);
}

static int check_posted(const weft_win *win)
{
    if (win->posted)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_RMA_SYNC, "%s is in no epoch of MPI_Win_post",
                      weft_object_label(&win->object));
}

int weft_win_wait(weft_win *win)
{
    WEFT_TRY(check_posted(win));
    await(win->posted);
    return end_epoch(&win->posted, WEFT_SUCCESS);
}

int weft_win_test(weft_win *win, bool *flag)
{
    weft_progress_or_yield();
    WEFT_TRY(check_posted(win));
    *flag = all_done(win->posted);
    return *flag ? end_epoch(&win->posted, WEFT_SUCCESS) : WEFT_SUCCESS;
}
