/* Put, get and the accumulates: their checks, and the fast path for memory that we map. */
#include <inttypes.h>

#include "datatype/layout.h"
#include "datatype/types.h"
#include "mpi/rma/calls.h"
#include "mpi/rma/window.h"
#include "progress/call.h"

/* A short update of mapped memory may still be in this processor's store buffer. Only a later load
   of ours could notice, so the costly fence is put off from the flush to the next get. */
static bool fence_is_pending;

static inline void fence_before_get(void)
{
    if (WEFT_UNLIKELY(fence_is_pending)) {
        fence_is_pending = false;
        atomic_thread_fence(memory_order_seq_cst);
    }
}

/* The fast path: finds one run of mapped data, if a few comparisons show that the access is valid.
   Otherwise the slow path decides. The bindings have checked that count * size cannot overflow. */
static inline bool find_mapped(const weft_win *win, int rank, int64_t disp, int64_t count,
                               const weft_datatype *type, char **address)
{
    if (WEFT_UNLIKELY((unsigned)rank >= (unsigned)win->direct_size))
        return false;
    const weft_target *target = &win->direct_targets[(unsigned)rank];
    if (WEFT_UNLIKELY(target->epoch < WEFT_EPOCH_STARTED) && WEFT_UNLIKELY(!win->fenced))
        return false;
    int64_t offset;
    if (WEFT_UNLIKELY(__builtin_mul_overflow(disp, target->part.unit, &offset)))
        return false;
    if (WEFT_UNLIKELY(!type->contiguous || type->true_lb))
        return false;
    if (WEFT_UNLIKELY(offset < 0 || offset > target->part.bytes - count * type->size))
        return false;
    *address = target->part.mapped + offset;
    return true;
}

static int measure(weft_items *items)
{
    if (items->count && __builtin_mul_overflow(items->count, items->type->size, &items->bytes))
        return weft_error(WEFT_ERR_COUNT, "%" PRId64 " items of %s have too many bytes to count",
                          items->count, weft_datatype_label(items->type));
    return WEFT_SUCCESS;
}

static int check_fit(const char *sender, int64_t sent, const char *receiver, int64_t capacity)
{
    if (sent <= capacity)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_TRUNCATE,
                      "the %s data has %" PRId64 " bytes, but the %s count and type hold %" PRId64,
                      sender, sent, receiver, capacity);
}

/* Sets the bytes that each side moves. */
static int check_sizes(weft_access *access)
{
    weft_items target = {.count = access->count, .type = access->type};
    WEFT_TRY(measure(&target));
    WEFT_TRY(measure(&access->origin));
    WEFT_TRY(check_fit("origin's", access->origin.bytes, "target's", target.bytes));
    if (access->result.type) {
        WEFT_TRY(measure(&access->result));
        WEFT_TRY(check_fit("target's", target.bytes, "receiving", access->result.bytes));
        access->result.bytes = target.bytes;
    }
    return WEFT_SUCCESS;
}

static int check_same_element(const weft_items *items, const weft_datatype *element)
{
    if (!items->bytes || items->type->element == element)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_TYPE, "the target's data is made of %s alone, and %s is not",
                      weft_datatype_label(element), weft_datatype_label(items->type));
}

static inline int check_operator(const weft_op *op, const weft_datatype *element)
{
    if (WEFT_UNLIKELY(op->user))
        return weft_error(WEFT_ERR_OP,
                          "%s is the program's own operator, and a window takes only "
                          "predefined ones",
                          weft_object_label(&op->object));
    if (op == WEFT_OP(REPLACE) || op == WEFT_OP(NO_OP))
        return WEFT_SUCCESS;
    return weft_op_check(op, element);
}

static int check_elements(const weft_access *access)
{
    const weft_datatype *element = access->type->element;
    if (!element)
        return weft_error(WEFT_ERR_TYPE, "%s mixes predefined types, so it cannot be accumulated",
                          weft_datatype_label(access->type));
    WEFT_TRY(check_same_element(&access->origin, element));
    WEFT_TRY(check_same_element(&access->result, element));
    return check_operator(access->op, element);
}

static int check_target(const weft_win *win, int rank)
{
    if (!weft_win_has_rank(win, rank))
        return weft_win_bad_rank(win, rank);
    if (win->fenced || weft_win_epoch_at(win, rank) >= WEFT_EPOCH_STARTED)
        return WEFT_SUCCESS;
    return weft_error(WEFT_ERR_RMA_SYNC, "no epoch is open for rank %d of %s: %s", rank,
                      weft_object_label(&win->object),
                      win->started      ? "it is not in the group of MPI_Win_start"
                      : win->lock_count ? "other ranks are locked, but not that one"
                                        : "a fence, a lock or MPI_Win_start must come first");
}

static int complete_empty(const weft_access *access)
{
    if (access->request)
        weft_request_complete(access->request);
    return WEFT_SUCCESS;
}

/* The access comes as the program gave it: its offset is in the target's units, its bytes are not
   known, and its result has no type in a call that fetches nothing. */
static int start(weft_win *win, weft_access *access, bool atomic)
{
    if (access->rank == WEFT_PROC_NULL)
        return complete_empty(access);
    WEFT_TRY(check_target(win, access->rank));
    WEFT_TRY(check_sizes(access));
    if (!access->origin.bytes && !access->result.bytes)
        return complete_empty(access);
    if (atomic)
        WEFT_TRY(check_elements(access));
    int64_t disp = access->offset;
    const weft_win_part *part = weft_win_part_like(win, access->rank);
    if (__builtin_mul_overflow(disp, part->unit, &access->offset))
        return weft_error(WEFT_ERR_RMA_RANGE,
                          "target_disp is %" PRId64 " units of %" PRId64
                          " bytes, but rank %d's part has %" PRId64 " bytes",
                          disp, part->unit, access->rank, part->bytes);
    WEFT_TRY(weft_win_check_range(win, access));
    if (win->locked_all)
        WEFT_TRY(weft_win_lock_on_access(win, access->rank));
    fence_before_get();
    win->accessed = true;
    win->stored |= access->origin.bytes != 0;
    return (atomic ? win->osc->ops->atomic : win->osc->ops->transfer)(win->osc, access);
}

static void describe_request(weft_request *request, weft_report *report)
{
    weft_report_add(report, -1, "the end of an access to %s", weft_object_label(request->owner));
}

/* `request` is NULL in the calls that have none. */
static int issue(weft_win *win, weft_access *access, bool atomic, weft_request **request)
{
    static const weft_request_ops ops = {.describe = describe_request};
    if (!request)
        return start(win, access, atomic);
    weft_win_progress_periodically(win);
    access->request = weft_request_new(&ops, &win->object);
    if (!access->request)
        return WEFT_ERR_NO_MEM;
    int result = start(win, access, atomic);
    if (result == WEFT_SUCCESS) {
        *request = access->request;
    } else {
        weft_request_complete(access->request);
        weft_release(&access->request->object);
    }
    return result;
}

static inline weft_access access_to(int rank, int64_t offset, int64_t count, weft_datatype *type,
                                    const weft_op *op)
{
    /* Field by field, since an initialiser would clear all of it with a slow string instruction. */
    weft_access access;
    access.rank = rank;
    access.offset = offset;
    access.count = count;
    access.type = type;
    access.origin = access.result = (weft_items){0};
    access.op = op;
    access.compare = NULL;
    access.request = NULL;
    return access;
}

int weft_rput(const void *origin, int64_t origin_count, weft_datatype *origin_type, int rank,
              int64_t disp, int64_t count, weft_datatype *type, weft_win *win,
              weft_request **request)
{
    weft_access access = access_to(rank, disp, count, type, WEFT_OP(REPLACE));
    access.origin = (weft_items){(void *)origin, origin_count, origin_type, 0};
    return issue(win, &access, false, request);
}

int weft_rget(void *result, int64_t result_count, weft_datatype *result_type, int rank,
              int64_t disp, int64_t count, weft_datatype *type, weft_win *win,
              weft_request **request)
{
    weft_access access = access_to(rank, disp, count, type, WEFT_OP(NO_OP));
    access.result = (weft_items){result, result_count, result_type, 0};
    return issue(win, &access, false, request);
}

WEFT_OUT_OF_LINE static int put_slow(const void *origin, int64_t origin_count,
                                     weft_datatype *origin_type, int rank, int64_t disp,
                                     int64_t count, weft_datatype *type, weft_win *win)
{
    return weft_rput(origin, origin_count, origin_type, rank, disp, count, type, win, NULL);
}

WEFT_OUT_OF_LINE static int get_slow(void *result, int64_t result_count, weft_datatype *result_type,
                                     int rank, int64_t disp, int64_t count, weft_datatype *type,
                                     weft_win *win)
{
    return weft_rget(result, result_count, result_type, rank, disp, count, type, win, NULL);
}

WEFT_OUT_OF_LINE static int copy_slow(void *to, const void *from, int64_t bytes)
{
    weft_copy_to_window(to, from, bytes);
    return WEFT_SUCCESS;
}

static inline int copy(void *to, const void *from, int64_t bytes)
{
    if (bytes != sizeof(uint64_t))
        return copy_slow(to, from, bytes);
    memcpy(to, from, sizeof(uint64_t));
    return WEFT_SUCCESS;
}

int weft_put(const void *origin, int64_t origin_count, weft_datatype *origin_type, int rank,
             int64_t disp, int64_t count, weft_datatype *type, weft_win *win)
{
    if (WEFT_UNLIKELY(origin_type != type || origin_count != count))
        return put_slow(origin, origin_count, origin_type, rank, disp, count, type, win);
    char *target;
    if (!find_mapped(win, rank, disp, count, type, &target))
        return put_slow(origin, count, type, rank, disp, count, type, win);
    win->accessed = win->stored = true;
    return copy(target, origin, count * type->size);
}

int weft_get(void *result, int64_t result_count, weft_datatype *result_type, int rank, int64_t disp,
             int64_t count, weft_datatype *type, weft_win *win)
{
    if (WEFT_UNLIKELY(result_type != type || result_count != count))
        return get_slow(result, result_count, result_type, rank, disp, count, type, win);
    char *target;
    if (!find_mapped(win, rank, disp, count, type, &target))
        return get_slow(result, count, type, rank, disp, count, type, win);
    fence_before_get();
    win->accessed = true;
    return copy(result, target, count * type->size);
}

int weft_raccumulate(const void *origin, int64_t origin_count, weft_datatype *origin_type, int rank,
                     int64_t disp, int64_t count, weft_datatype *type, weft_op *op, weft_win *win,
                     weft_request **request)
{
    if (op == WEFT_OP(NO_OP))
        return weft_error(WEFT_ERR_OP, "MPI_NO_OP is only for the calls that fetch");
    weft_access access = access_to(rank, disp, count, type, op);
    access.origin = (weft_items){(void *)origin, origin_count, origin_type, 0};
    return issue(win, &access, true, request);
}

/* The accumulates' fast path: an array of one predefined type, in mapped memory. */
static inline bool update_mapped(weft_win *win, weft_access *access, int *result)
{
    weft_datatype *type = access->type;
    char *target;
    if (!access->count || type->element != type ||
        !find_mapped(win, access->rank, access->offset, access->count, type, &target))
        return false;
    access->offset = target - win->parts[access->rank].mapped;
    fence_before_get();
    win->accessed = win->stored = true;
    if ((*result = check_operator(access->op, type)) == WEFT_SUCCESS)
        *result = win->osc->ops->atomic(win->osc, access);
    return true;
}

int weft_accumulate(const void *origin, int64_t origin_count, weft_datatype *origin_type, int rank,
                    int64_t disp, int64_t count, weft_datatype *type, weft_op *op, weft_win *win)
{
    if (WEFT_LIKELY(origin_type == type && origin_count == count && op != WEFT_OP(NO_OP))) {
        weft_access access = access_to(rank, disp, count, type, op);
        access.origin = (weft_items){(void *)origin, count, type, count * type->size};
        int result;
        if (update_mapped(win, &access, &result))
            return result;
    }
    return weft_raccumulate(origin, origin_count, origin_type, rank, disp, count, type, op, win,
                            NULL);
}

int weft_rget_accumulate(const void *origin, int64_t origin_count, weft_datatype *origin_type,
                         void *result, int64_t result_count, weft_datatype *result_type, int rank,
                         int64_t disp, int64_t count, weft_datatype *type, weft_op *op,
                         weft_win *win, weft_request **request)
{
    weft_access access = access_to(rank, disp, count, type, op);
    if (op != WEFT_OP(NO_OP))
        access.origin = (weft_items){(void *)origin, origin_count, origin_type, 0};
    access.result = (weft_items){result, result_count, result_type, 0};
    return issue(win, &access, true, request);
}

int weft_get_accumulate(const void *origin, int64_t origin_count, weft_datatype *origin_type,
                        void *result, int64_t result_count, weft_datatype *result_type, int rank,
                        int64_t disp, int64_t count, weft_datatype *type, weft_op *op,
                        weft_win *win)
{
    return weft_rget_accumulate(origin, origin_count, origin_type, result, result_count,
                                result_type, rank, disp, count, type, op, win, NULL);
}

static int update_one(const void *origin, const void *compare, void *result, weft_datatype *type,
                      int rank, int64_t disp, const weft_op *op, weft_win *win)
{
    if (WEFT_UNLIKELY(!weft_datatype_is_predefined(type)))
        return weft_error(WEFT_ERR_TYPE, "%s is not a predefined type", weft_datatype_label(type));
    weft_access access = access_to(rank, disp, 1, type, op);
    if (op != WEFT_OP(NO_OP))
        access.origin = (weft_items){(void *)origin, 1, type, type->size};
    access.result = (weft_items){result, 1, type, type->size};
    access.compare = compare;
    char *target;
    if (!find_mapped(win, rank, disp, 1, type, &target))
        return start(win, &access, true);
    WEFT_TRY(check_operator(op, type));
    access.offset = target - win->parts[rank].mapped;
    win->accessed = fence_is_pending = true;
    return win->osc->ops->atomic(win->osc, &access);
}

WEFT_OUT_OF_LINE static int fetch_and_op_slow(const void *origin, void *result, weft_datatype *type,
                                              int rank, int64_t disp, weft_op *op, weft_win *win)
{
    return update_one(origin, NULL, result, type, rank, disp, op, win);
}

int weft_fetch_and_op(const void *origin, void *result, weft_datatype *type, int rank, int64_t disp,
                      weft_op *op, weft_win *win)
{
    char *counter;
    if (WEFT_UNLIKELY(op != WEFT_OP(SUM) || type->layout->family != WEFT_FAMILY_C_INTEGER ||
                      type->size < 4 || !win->osc->ops->add ||
                      !find_mapped(win, rank, disp, 1, type, &counter)))
        return fetch_and_op_slow(origin, result, type, rank, disp, op, win);
    win->accessed = fence_is_pending = true;
    return win->osc->ops->add(origin, result, type->size, rank, counter, win->osc);
}

WEFT_OUT_OF_LINE static int check_swapped_character(const weft_datatype *type)
{
    if (type != WEFT_TYPE(CHARACTER) && type != WEFT_TYPE(WCHAR))
        return weft_error(WEFT_ERR_TYPE, "%s is not an integer, logical or byte type",
                          weft_datatype_label(type));
    WEFT_NOTE_NONSTANDARD("%s is not an integer, logical or byte type", weft_datatype_label(type));
    return WEFT_SUCCESS;
}

int weft_compare_and_swap(const void *origin, const void *compare, void *result,
                          weft_datatype *type, int rank, int64_t disp, weft_win *win)
{
    if (!(type->layout->family &
          (WEFT_FAMILY_C_INTEGER | WEFT_FAMILY_INTEGER | WEFT_FAMILY_LOGICAL | WEFT_FAMILY_BYTE)))
        WEFT_TRY(check_swapped_character(type));
    return update_one(origin, compare, result, type, rank, disp, WEFT_OP(REPLACE), win);
}
