/* Accumulates by the network's atomic operations, one element at a time.

   Those are not atomic with a processor's updates. So every rank, the target and its neighbours on
   the node included, must update a given element in the same way. The choice therefore depends only
   on the element's size and address. Each operation is awaited, which keeps accumulates ordered. */
#include "rdma.h"

typedef struct element {
    target *target;
    int64_t offset;
    uint64_t operand, before;
} element;

static int run_atomic(element *self, bool compares, uint64_t operand, uint64_t expected)
{
    target *to = self->target;
    operation *made;
    WEFT_TRY(operation_new(to, ATOMIC, NULL, &made));
    made->rma.offset = self->offset;
    made->rma.buffer = &self->before;
    made->rma.bytes = sizeof self->before;
    made->rma.compares = compares;
    made->rma.operand = operand;
    made->rma.expected = expected;
    WEFT_TRY(operation_start(made));
    operations_await(to->window, to->rank);
    return to->error == WEFT_SUCCESS ? WEFT_SUCCESS : weft_error(to->error, "%s", to->message);
}

static bool is_integer(const weft_datatype *type)
{
    const weft_datatype *const integers[] = {WEFT_TYPE(LONG),      WEFT_TYPE(UNSIGNED_LONG),
                                             WEFT_TYPE(LONG_LONG), WEFT_TYPE(UNSIGNED_LONG_LONG),
                                             WEFT_TYPE(INT64_T),   WEFT_TYPE(UINT64_T),
                                             WEFT_TYPE(AINT),      WEFT_TYPE(OFFSET),
                                             WEFT_TYPE(COUNT),     WEFT_TYPE(INTEGER8)};
    for (size_t i = 0; i < sizeof integers / sizeof(void *); i++)
        if (type == integers[i])
            return true;
    return false;
}

/* Any other operator is a loop of compare-and-swap, whose first guess is 0. */
static int update_by_network(element *self, const weft_access *access, const weft_op *op)
{
    uint64_t expected = 0;
    if (access->compare) {
        memcpy(&expected, access->compare, sizeof expected);
        return run_atomic(self, true, self->operand, expected);
    }
    if (op == WEFT_OP(NO_OP) || (op == WEFT_OP(SUM) && is_integer(access->type->element)))
        return run_atomic(self, false, self->operand, 0);
    for (;; expected = self->before) {
        uint64_t value = expected;
        weft_update update = {.origin = weft_cursor_of_bytes(&self->operand, sizeof value),
                              .op = op,
                              .element = access->type->element};
        weft_update_apply(&update, weft_cursor_of_bytes(&value, sizeof value));
        WEFT_TRY(run_atomic(self, true, value, expected));
        if (self->before == expected)
            return WEFT_SUCCESS;
    }
}

static int update_by_message(element *self, const weft_access *access, const weft_op *op)
{
    weft_osc *next = self->target->window->next;
    weft_datatype *type = access->type->element;
    weft_access single = {
        .rank = access->rank,
        .offset = self->offset,
        .count = 1,
        .type = type,
        .origin = {&self->operand, 1, type, op == WEFT_OP(NO_OP) ? 0 : type->size},
        .result = {&self->before, 1, type, type->size},
        .op = op,
        .compare = access->compare};
    WEFT_TRY(next->ops->atomic(next, &single));
    return next->ops->flush(next, access->rank, true);
}

static int find_reachable(window *win, int rank, target **to)
{
    WEFT_TRY(target_get(win, rank, to));
    if ((*to)->awaits_key)
        operations_await(win, rank);
    WEFT_TRY(weft_peer_check((*to)->peer));
    if (!(*to)->remote)
        return weft_error(WEFT_ERR_OTHER,
                          "btl/%s cannot reach %s, as the hint mpi_accumulate_granularity requires",
                          win->key.btl, weft_proc_label((*to)->peer->link.peer));
    return WEFT_SUCCESS;
}

int atomic_access(window *win, const weft_access *access)
{
    enum { BYTES = sizeof(uint64_t) };
    const weft_datatype *type = access->type->element;
    if (!win->uses_atomics || type->size != BYTES || !type->contiguous)
        return win->next->ops->atomic(win->next, access);
    target *to;
    WEFT_TRY(find_reachable(win, access->rank, &to));
    weft_update rest = weft_update_of(access);
    for (weft_cursor data = weft_access_target(access, 0); weft_cursor_left(&data);) {
        struct iovec run;
        weft_cursor_segments(&data, &run, 1, BYTES);
        element next = {.target = to, .offset = (int64_t)(uintptr_t)run.iov_base};
        const weft_op *op = weft_cursor_left(&rest.origin) ? access->op : WEFT_OP(NO_OP);
        if (op != WEFT_OP(NO_OP))
            weft_cursor_pack(&rest.origin, &next.operand, BYTES);
        bool is_aligned = (to->key.base + (uint64_t)next.offset) % BYTES == 0;
        WEFT_TRY((is_aligned ? update_by_network : update_by_message)(&next, access, op));
        if (access->result.bytes)
            weft_cursor_unpack(&rest.result, &next.before, BYTES);
    }
    if (access->request)
        weft_request_complete(access->request);
    return WEFT_SUCCESS;
}
