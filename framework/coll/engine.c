/* Executes plans: blocking, nonblocking or persistent. After an error it continues to the last
   step, so that no other rank is left waiting. Its later messages then have a wrong length, which
   makes their receivers fail instead of accepting an incomplete result. */
#include "coll/cache.h"
#include "coll/message.h"
#include "pml/select.h"
#include "progress/progress.h"
#include "progress/request.h"
#include "util/log.h"
#include <weft/pml.h>
#include <weft/util.h>

static void record_error(weft_plan *plan, int result)
{
    if (WEFT_UNLIKELY(result != WEFT_SUCCESS))
        weft_request_set_error(plan->request, result);
}

static int check_length(const weft_plan *plan, int sender, int64_t sent, int64_t expected)
{
    if (WEFT_LIKELY(sent == expected) || (sent < expected && !plan->short_is_error))
        return WEFT_SUCCESS;
    return weft_coll_length_error(plan->kind, sender, sent, expected);
}

static void check_received(weft_plan *plan, const weft_transfer *transfer, int result,
                           int64_t bytes)
{
    if (WEFT_LIKELY(result == WEFT_SUCCESS))
        result = check_length(plan, transfer->peer, bytes, transfer->count * transfer->type->size);
    else if (result == WEFT_ERR_TRUNCATE && transfer->count * transfer->type->size == 0)
        weft_set_message("rank %d sent data where none was due: the %s has failed there, or its "
                         "counts and datatypes disagree",
                         transfer->peer, weft_coll_name(plan->kind));
    record_error(plan, result);
}

static void copy(weft_plan *plan, const weft_step *step)
{
    weft_cursor to = weft_span_cursor(step->data), from = weft_span_cursor(step->from);
    int64_t capacity = weft_cursor_left(&to), bytes = weft_cursor_left(&from);
    record_error(plan, check_length(plan, plan->rank, bytes, capacity));
    weft_cursor_copy(&to, &from, weft_min(bytes, capacity));
}

static bool has_failed(const weft_plan *plan)
{
    return WEFT_UNLIKELY(plan->starts_failed || plan->request->status.error) &&
           plan->short_is_error;
}

/* The receiver of our empty message may abort the job before our call has returned the cause. */
static __attribute__((cold)) void print_cause(const weft_request *request)
{
    static bool has_printed;
    int class = request->status.error;
    if (has_printed || !request->failure || class == WEFT_ERR_TRUNCATE ||
        class == WEFT_ERR_NOT_SAME)
        return;
    has_printed = true;
    weft_say("a collective has failed: %s", request->failure);
}

/* Gives a message a wrong length: 0, or 1 if it is empty anyway, as in a barrier. */
static __attribute__((cold)) void set_wrong_length(weft_transfer *send)
{
    static char byte;
    send->count = send->count * send->type->size == 0;
    send->type = WEFT_TYPE(BYTE);
    send->buffer = &byte;
}

static void fill_transfer(const weft_plan *plan, const weft_step *step, weft_transfer *transfer)
{
    *transfer = (weft_transfer){.buffer = step->data.buffer,
                                .count = step->data.count,
                                .type = step->data.type,
                                .comm = step->comm,
                                .peer = step->peer,
                                .tag = plan->tag,
                                .lane = WEFT_LANE_COLLECTIVE};
    if (step->kind == WEFT_STEP_SEND && has_failed(plan)) {
        print_cause(plan->request);
        set_wrong_length(transfer);
    }
}

static void start_message(weft_plan *plan, const weft_step *step)
{
    weft_request *message = &plan->messages[plan->started];
    fill_transfer(plan, step, &message->transfer);
    if (step->kind == WEFT_STEP_SEND && weft_pml.try_send(&message->transfer) == WEFT_SUCCESS)
        return;
    plan->started++;
    message->context = (void *)step;
    if (step->kind == WEFT_STEP_SEND)
        weft_coll_start_message(weft_pml_start_send, message);
    else
        weft_coll_start_message(weft_pml_start_receive, message);
}

/* The pml's blocking calls are its cheapest, so the last message before a wait uses them. */
static void transfer_blocking(weft_plan *plan, const weft_step *step)
{
    weft_transfer transfer;
    fill_transfer(plan, step, &transfer);
    weft_status status = {0};
    bool sends = step->kind == WEFT_STEP_SEND;
    int result = sends ? weft_pml.send(&transfer) : weft_pml.receive(&transfer, &status);
    if (WEFT_UNLIKELY(result == WEFT_ERR_NO_MEM))
        start_message(plan, step);
    else if (sends)
        record_error(plan, result);
    else
        check_received(plan, &transfer, result, status.bytes);
}

static void collect_messages(weft_plan *plan)
{
    for (int i = 0; i < plan->started; i++) {
        weft_request *message = &plan->messages[i];
        const weft_step *step = message->context;
        int result =
            message->done && !message->status.error ? WEFT_SUCCESS : weft_request_wait(message);
        if (step->kind == WEFT_STEP_RECEIVE)
            check_received(plan, &message->transfer, result, message->status.bytes);
        else
            record_error(plan, result);
    }
    plan->started = 0;
}

static void advance(weft_plan *plan, bool blocking);
static void on_message_complete(weft_request *message);

/* Tells whether all messages are complete. If not, the first incomplete one gets a callback. */
static bool test_messages(weft_plan *plan)
{
    for (; plan->awaited < plan->started; plan->awaited++) {
        weft_request *message = &plan->messages[plan->awaited];
        if (!message->done) {
            weft_request_then_background(message, on_message_complete);
            return false;
        }
    }
    plan->awaited = 0;
    return true;
}

static void on_message_complete(weft_request *message)
{
    const weft_step *step = message->context;
    advance(step->plan, false);
}

static void resume(weft_task *task)
{
    advance(WEFT_CONTAINER(task, weft_plan, task), false);
}

/* The progress thread must not call a user's operator. */
static bool leave_to_program(weft_plan *plan)
{
    if (WEFT_LIKELY(!plan->op->user) || !weft_in_background)
        return false;
    plan->task.run = resume;
    weft_defer(&plan->task);
    return true;
}

static void advance(weft_plan *plan, bool blocking)
{
    for (; plan->next_step < plan->step_count; plan->next_step++) {
        const weft_step *step = &plan->steps[plan->next_step];
        switch (step->kind) {
        case WEFT_STEP_SEND:
        case WEFT_STEP_RECEIVE:
            if (blocking && step[1].kind == WEFT_STEP_WAIT)
                transfer_blocking(plan, step);
            else
                start_message(plan, step);
            break;
        case WEFT_STEP_WAIT:
            if (!blocking && !test_messages(plan))
                return;
            collect_messages(plan);
            break;
        case WEFT_STEP_COPY:
            copy(plan, step);
            break;
        case WEFT_STEP_REDUCE:
            if (!blocking && leave_to_program(plan))
                return;
            record_error(plan, weft_op_apply(plan->op, step->left, step->right, step->data.buffer,
                                             step->data.count, step->data.type));
            break;
        }
    }
    weft_request_complete(plan->request);
}

static int start(weft_request *request)
{
    weft_plan *plan = request->context;
    plan->next_step = 0;
    advance(plan, false);
    return WEFT_SUCCESS;
}

/* A network library may still hold the end of a message that is complete here. So a call counts as
   pending work until the program collects it. */
static int start_for_program(weft_request *request)
{
    start(request);
    if (!request->done && !request->is_async)
        weft_request_begin_async(request);
    return WEFT_SUCCESS;
}

static int destroy(weft_request *request)
{
    weft_plan_put(request->context);
    return WEFT_SUCCESS;
}

static void describe(weft_request *request, weft_report *report)
{
    const weft_plan *plan = request->context;
    for (int i = 0; i < plan->started; i++) {
        const weft_transfer *transfer = &plan->messages[i].transfer;
        if (!plan->messages[i].done)
            weft_coll_describe(report, transfer->comm, transfer->peer);
    }
}

static const weft_request_ops request_ops = {
    .start = start_for_program, .destroy = destroy, .describe = describe};

static int run_blocking(weft_plan *plan)
{
    weft_request outcome;
    weft_request_init(&outcome, &request_ops);
    plan->request = &outcome;
    plan->next_step = 0;
    advance(plan, true);
    plan->request = NULL;
    weft_plan_put(plan);
    return weft_request_result(&outcome);
}

static void end_detached(weft_request *request)
{
    weft_request_result(request);
    destroy(request);
    weft_release(request->owner);
}

void weft_plan_detach_reserve(weft_plan *reserve, weft_comm *comm)
{
    static weft_request request;
    weft_request_init(&request, &request_ops);
    request.owner = &comm->object;
    request.context = reserve;
    reserve->request = &request;
    weft_retain(&comm->object);
    weft_plan_retain_objects(reserve);
    weft_request_then_background(&request, end_detached);
    start(&request);
}

int weft_plan_execute(weft_plan *plan, weft_comm *comm, weft_call *form)
{
    if (!plan->retains_objects) /* the program, or another thread, may free them meanwhile */
        weft_plan_retain_objects(plan);
    if (!form)
        return run_blocking(plan);
    weft_request *request = weft_request_take(&request_ops, &comm->object);
    if (!request) {
        weft_plan_put(plan);
        return WEFT_ERR_NO_MEM;
    }
    request->context = plan;
    form->request = plan->request = request;
    if (!form->persistent)
        return start_for_program(request);
    request->persistent = request->done = true;
    request->active = false;
    return WEFT_SUCCESS;
}
