/* The one-sided operations that are in flight, and waiting for them. */
#include <stdio.h>
#include <stdlib.h>

#include "rdma.h"

enum { MAX_PENDING = 256 }; /* in one window */

static void retire(operation *self)
{
    window *win = self->target->window;
    self->target->peer->fetches -= self->kind != KEY_LOOKUP;
    win->pending_count--;
    TAILQ_REMOVE(&win->pending, self, link);
    TAILQ_INSERT_HEAD(&win->spare, self, link);
    if (self->request)
        weft_access_end_piece(self->request);
}

void operation_end(operation *self, int result)
{
    target *to = self->target;
    if (result != WEFT_SUCCESS && self->request)
        weft_request_set_error(self->request, result);
    if (result != WEFT_SUCCESS && to->error == WEFT_SUCCESS) {
        to->error = result;
        to->window->failed_targets++;
        snprintf(to->message, sizeof to->message, "%s", weft_message());
    }
    retire(self);
}

static void on_done(weft_btl_rma *rma, int result)
{
    operation_end(WEFT_CONTAINER(rma, operation, rma), result);
}

static void report_target(const target *to, weft_report *report)
{
    weft_osc_report(to->window->osc, report, to->rank, "an RDMA operation on", to->rank);
}

static bool has_capacity(void *subject)
{
    return ((window *)subject)->pending_count < MAX_PENDING;
}

static void describe_oldest(void *subject, weft_report *report)
{
    const operation *oldest = TAILQ_FIRST(&((window *)subject)->pending);
    if (oldest)
        report_target(oldest->target, report);
}

int operation_new(target *to, operation_kind kind, weft_request *request, operation **made)
{
    static const weft_condition available = {has_capacity, describe_oldest};
    window *win = to->window;
    if (WEFT_UNLIKELY(!has_capacity(win)) && kind <= GET)
        weft_wait(&available, win);
    operation *self = TAILQ_FIRST(&win->spare);
    if (self)
        TAILQ_REMOVE(&win->spare, self, link);
    else if (!(self = malloc(sizeof *self)))
        return weft_out_of_memory();
    self->rma.remote = to->remote;
    self->rma.done = on_done;
    self->kind = kind;
    self->target = to;
    self->request = request;
    self->serial = ++win->last_serial;
    TAILQ_INSERT_TAIL(&win->pending, self, link);
    win->pending_count++;
    to->peer->fetches += kind != KEY_LOOKUP; /* no deadlock is declared while it is in flight */
    weft_access_add_piece(request);
    *made = self;
    return WEFT_SUCCESS;
}

int operation_start(operation *self)
{
    target *to = self->target;
    operation_kind kind = self->kind;
    const weft_btl_ops *btl = to->window->btl;
    int (*const start[])(weft_btl_rma *) = {btl->put, btl->get, btl->atomic, btl->flush};
    int result = weft_peer_check(to->peer);
    if (result == WEFT_SUCCESS)
        result = start[kind](&self->rma);
    if (result != WEFT_SUCCESS) {
        retire(self);
        return result;
    }
    to->window->started[kind]++;
    to->has_unflushed_puts |= kind == PUT && btl->flush;
    return WEFT_SUCCESS;
}

typedef struct flush {
    const window *window;
    int rank;
    uint64_t last_serial; /* operations that other threads start later are not awaited */
} flush;

static const operation *first_awaited(const flush *self)
{
    const operation *each = TAILQ_FIRST(&self->window->pending);
    while (each && self->rank != WEFT_OSC_ALL && each->target->rank != self->rank)
        each = TAILQ_NEXT(each, link);
    return each && each->serial <= self->last_serial ? each : NULL;
}

static bool is_flushed(void *subject)
{
    return !first_awaited(subject);
}

static void describe_flush(void *subject, weft_report *report)
{
    const operation *awaited = first_awaited(subject);
    if (awaited)
        report_target(awaited->target, report);
}

void operations_await(const window *win, int rank)
{
    static const weft_condition flushed = {is_flushed, describe_flush};
    if (win->pending_count)
        weft_wait(&flushed, &(flush){win, rank, win->last_serial});
}

int operations_take_error(window *win, int rank)
{
    int result = WEFT_SUCCESS;
    for (target *to = SLIST_FIRST(&win->targets); to && win->failed_targets;
         to = SLIST_NEXT(to, next)) {
        if (to->error == WEFT_SUCCESS || (rank != WEFT_OSC_ALL && to->rank != rank))
            continue;
        result = weft_error(to->error, "%s", to->message);
        to->error = WEFT_SUCCESS;
        win->failed_targets--;
    }
    return result;
}
