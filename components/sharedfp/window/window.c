/* The shared file pointer as a counter in rank 0's part of a window, which is locked throughout. */
#include <weft/osc.h>
#include <weft/sharedfp.h>

static int apply(weft_win *window, weft_op *op, int64_t etypes, int64_t *before)
{
    WEFT_TRY(weft_fetch_and_op(&etypes, before, WEFT_TYPE(INT64_T), 0, 0, op, window));
    return weft_win_flush(0, window);
}

static int fetch_and_add(weft_sharedfp *pointer, int64_t etypes, int64_t *before)
{
    return apply(pointer->state, WEFT_OP(SUM), etypes, before);
}

static int set(weft_sharedfp *pointer, int64_t etypes)
{
    return apply(pointer->state, WEFT_OP(REPLACE), etypes, &(int64_t){0});
}

static int detach(weft_sharedfp *pointer)
{
    int unlocked = weft_win_unlock_all(pointer->state);
    WEFT_TRY(weft_osc_free(pointer->state));
    return unlocked;
}

static int attach(weft_sharedfp *pointer)
{
    weft_comm *comm = pointer->comm;
    weft_win *window;
    void *counter;
    WEFT_TRY(weft_osc_allocate(comm->rank == 0 ? sizeof(int64_t) : 0, comm, &counter, &window));
    pointer->state = window;
    /* With nobody to wait for, this cannot fail on a new window. */
    return weft_win_lock_all(WEFT_MODE_NOCHECK, window);
}

WEFT_COMPONENT(sharedfp, window, .summary = "Shared file pointer in a one-sided window",
               .priority = 20,
               .ops = &(const weft_sharedfp_ops){
                   .attach = attach, .detach = detach, .fetch_and_add = fetch_and_add, .set = set});
