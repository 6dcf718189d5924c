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

static void on_fetched(weft_request *fetch)
{
    weft_request *request = fetch->context;
    weft_request_set_error(request, weft_request_result(fetch));
    weft_request_complete(request);
    weft_release(&fetch->object);
}

/* The addend must outlive this call, so it is kept in the request. */
static void start_fetch_and_add(weft_sharedfp *pointer, int64_t etypes, int64_t *before,
                                weft_request *request)
{
    weft_datatype *type = WEFT_TYPE(INT64_T);
    weft_request *fetch;
    request->scratch[0] = (uint64_t)etypes;
    int result = weft_rget_accumulate(request->scratch, 1, type, before, 1, type, 0, 0, 1, type,
                                      WEFT_OP(SUM), pointer->state, &fetch);
    if (result == WEFT_SUCCESS) {
        fetch->context = request;
        weft_request_then_background(fetch, on_fetched);
    } else {
        weft_request_set_error(request, result);
        weft_request_complete(request);
    }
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
               .ops = &(const weft_sharedfp_ops){.attach = attach,
                                                 .detach = detach,
                                                 .fetch_and_add = fetch_and_add,
                                                 .set = set,
                                                 .start_fetch_and_add = start_fetch_and_add});
