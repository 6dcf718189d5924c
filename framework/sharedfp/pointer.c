/* Chooses the sharedfp component of an open file, and lets one thread at a time into it. */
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
    weft_report_add(report, weft_our_job->rank, "another thread's use of the shared pointer of %s",
                    weft_path_label(pointer->open.path));
}

int weft_pointer_advance(weft_pointer *pointer, int64_t etypes, int64_t *before)
{
    static const weft_condition turn = {try_enter, describe_busy};
    if (!pointer->ops)
        return weft_error(WEFT_ERR_UNSUPPORTED_OPERATION, "%s has no shared file pointer: %s",
                          weft_path_label(pointer->open.path), pointer->decline_reason);
    if (!try_enter(pointer))
        weft_wait(&turn, pointer);
    pointer->touched = true;
    int64_t counted = 0;
    int result = pointer->ops->fetch_and_add(&pointer->open, etypes, &counted);
    pointer->busy = false;
    if (result == WEFT_SUCCESS && __builtin_add_overflow(pointer->origin, counted, before))
        return weft_error(WEFT_ERR_ARG, "the shared file pointer has passed the largest offset");
    return result;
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
