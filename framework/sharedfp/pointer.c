/* Chooses the sharedfp component of an open file, and makes this rank's calls to it one at a time,
 * in order. */
#include "sharedfp/pointer.h"

#include <stdlib.h>

#include "coll/agree.h"
#include "fs/posix.h"

WEFT_FRAMEWORK(sharedfp, "The shared file pointer")

typedef struct selection {
    weft_sharedfp *open;
    int result; /* of the latest step */
} selection;

static int ask(const weft_candidate *candidate, void *context)
{
    selection *state = context;
    weft_sharedfp *open = state->open;
    const weft_sharedfp_ops *ops = candidate->ops;
    open->state = NULL;
    state->result = weft_agree(ops->query ? ops->query(open) : WEFT_SUCCESS, open->comm);
    if (state->result == WEFT_SUCCESS)
        state->result = ops->attach(open);
    return state->result == WEFT_SUCCESS ? WEFT_SUCCESS : WEFT_DECLINED;
}

int weft_pointer_attach(weft_pointer *pointer)
{
    weft_framework *framework = &weft_sharedfp_framework;
    weft_comm *comm = pointer->open.comm;
    const weft_candidate *chosen;
    STAILQ_INIT(&pointer->updates);
    selection state = {&pointer->open, weft_framework_open_collective(
                                           framework, weft_agree_and_compare, comm, &chosen)};
    if (state.result == WEFT_SUCCESS &&
        weft_framework_select(framework, "a file", ask, &state, &chosen) == WEFT_SUCCESS) {
        pointer->component = chosen->component;
        pointer->ops = chosen->ops;
        return WEFT_SUCCESS;
    }
    char *decline_reason = strdup(weft_message());
    bool lacks_memory = state.result == WEFT_ERR_NO_MEM || !decline_reason;
    int result = weft_agree(lacks_memory ? WEFT_ERR_NO_MEM : WEFT_SUCCESS, comm);
    if (result == WEFT_SUCCESS)
        pointer->decline_reason = decline_reason;
    else
        free(decline_reason);
    return result;
}

int weft_pointer_detach(weft_pointer *pointer)
{
    const weft_sharedfp_ops *ops = pointer->ops;
    free(pointer->decline_reason);
    pointer->decline_reason = NULL;
    pointer->ops = NULL;
    return ops ? ops->detach(&pointer->open) : WEFT_SUCCESS;
}

static int position_of(const weft_pointer *pointer, int64_t counted, int64_t *position)
{
    if (__builtin_add_overflow(pointer->origin, counted, position))
        return weft_error(WEFT_ERR_ARG, "the shared file pointer has passed the largest offset");
    return WEFT_SUCCESS;
}

static void describe_request(weft_request *request, weft_report *report)
{
    (void)request;
    weft_report_add(report, -1, "an update of a shared file pointer");
}

static const weft_request_ops request_ops = {.describe = describe_request};

static void on_fetched(weft_request *fetch);

/* Leaves the component free, or starts one fetch-and-add for as many queued updates as it can. */
static void start_next(weft_pointer *pointer)
{
    pointer->busy = !STAILQ_EMPTY(&pointer->updates);
    if (!pointer->busy)
        return;
    int64_t etypes = 0;
    weft_pointer_update *update;
    pointer->batch = 0;
    STAILQ_FOREACH (update, &pointer->updates, link) {
        if (update->check || update->etypes > INT64_MAX - etypes)
            break;
        etypes += update->etypes;
        pointer->batch++;
    }
    weft_request_init(&pointer->fetch, &request_ops);
    pointer->ops->start_fetch_and_add(&pointer->open, etypes, &pointer->fetched, &pointer->fetch);
    weft_request_then_background(&pointer->fetch, on_fetched);
}

static void finish_first(weft_pointer *pointer, int result)
{
    weft_pointer_update *update = STAILQ_FIRST(&pointer->updates);
    STAILQ_REMOVE_HEAD(&pointer->updates, link);
    weft_request_set_error(&update->request, result);
    weft_request_complete(&update->request);
}

static void check_first(weft_pointer *pointer, int result)
{
    weft_pointer_update *update = STAILQ_FIRST(&pointer->updates);
    int64_t position;
    if (result == WEFT_SUCCESS)
        result = position_of(pointer, pointer->fetched, &position);
    if (result == WEFT_SUCCESS)
        result = update->check(update, position);
    update->check = NULL;
    if (result != WEFT_SUCCESS)
        finish_first(pointer, result);
}

static void on_fetched(weft_request *fetch)
{
    weft_pointer *pointer = WEFT_CONTAINER(fetch, weft_pointer, fetch);
    int result = weft_request_result(fetch);
    if (pointer->batch == 0)
        check_first(pointer, result);
    for (uint64_t counted = (uint64_t)pointer->fetched; pointer->batch > 0; pointer->batch--) {
        weft_pointer_update *update = STAILQ_FIRST(&pointer->updates);
        if (result == WEFT_SUCCESS)
            result = position_of(pointer, (int64_t)counted, &update->before);
        counted += (uint64_t)update->etypes;
        finish_first(pointer, result);
    }
    start_next(pointer);
}

void weft_pointer_start(weft_pointer *pointer, weft_pointer_update *update)
{
    weft_request_init(&update->request, &request_ops);
    STAILQ_INSERT_TAIL(&pointer->updates, update, link);
    pointer->touched = true;
    if (!pointer->busy)
        start_next(pointer);
}

static bool try_enter(void *subject)
{
    weft_pointer *pointer = subject;
    if (pointer->busy)
        return false;
    pointer->busy = true;
    return true;
}

static void describe_busy(void *subject, weft_report *report)
{
    const weft_pointer *pointer = subject;
    weft_report_add(report, -1, "an earlier use of the shared pointer of %s",
                    weft_path_label(pointer->open.path));
}

/* `busy` stays set while updates are queued, so this also waits for them. start_next undoes it. */
static void enter(weft_pointer *pointer)
{
    static const weft_condition entered = {try_enter, describe_busy};
    if (!try_enter(pointer))
        weft_wait(&entered, pointer);
}

void weft_pointer_drain(weft_pointer *pointer)
{
    enter(pointer);
    start_next(pointer);
}

int weft_pointer_advance(weft_pointer *pointer, int64_t etypes, int64_t *before)
{
    if (!pointer->ops)
        return weft_error(WEFT_ERR_UNSUPPORTED_OPERATION, "%s has no shared file pointer: %s",
                          weft_path_label(pointer->open.path), pointer->decline_reason);
    enter(pointer);
    pointer->touched = true;
    int64_t counted = 0;
    int result = pointer->ops->fetch_and_add(&pointer->open, etypes, &counted);
    start_next(pointer);
    return result == WEFT_SUCCESS ? position_of(pointer, counted, before) : result;
}

int weft_pointer_synchronize(weft_pointer *pointer)
{
    return weft_allreduce(WEFT_IN_PLACE, &pointer->touched, 1, WEFT_TYPE(C_BOOL), WEFT_OP(LOR),
                          pointer->open.comm, NULL);
}

int weft_pointer_peek(weft_pointer *pointer, int64_t *position)
{
    *position = pointer->origin;
    return pointer->touched ? weft_pointer_advance(pointer, 0, position) : WEFT_SUCCESS;
}

int weft_pointer_move(weft_pointer *pointer, int64_t position)
{
    weft_sharedfp *open = &pointer->open;
    if (pointer->touched)
        WEFT_TRY(weft_agree(open->comm->rank == 0 ? pointer->ops->set(open, 0) : WEFT_SUCCESS,
                            open->comm));
    pointer->origin = position;
    pointer->touched = false;
    return WEFT_SUCCESS;
}
