/* Windows over a btl's one-sided operations. Each part is registered once, and puts and gets go
   straight to it. This wraps the next osc, which does by messages what the network cannot do alone:
   locks, most accumulates, data in short runs, and dynamic windows. */
#include "rdma.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/util.h>

enum {
    MIN_RUN = 4096, /* shorter runs are cheaper to pack into messages than to move one by one */
    SAMPLED_RUNS = 16,
};

static int check_btl(unsigned features)
{
    if (weft_component_requested(&weft_this_component) || features & WEFT_BTL_RMA_HARDWARE)
        return WEFT_SUCCESS;
    return features ? weft_decline("the network emulates RDMA in software")
                    : weft_decline("no open btl has RDMA");
}

/* A part that cannot be registered, as when locked memory is limited, is served by messages. */
static bool register_part(window *win)
{
    const weft_win_part *part = win->osc->own_part;
    win->key.base = part->base;
    if (!part->bytes || win->btl->register_memory(part->mapped, (size_t)part->bytes, &win->region,
                                                  &win->key.key) == WEFT_SUCCESS)
        return true;
    weft_log(&weft_this_component, 1, "no RDMA to this rank: %s", weft_message());
    win->region = NULL;
    win->key.key.bytes = 0;
    return false;
}

/* The network's atomics make one element faster, and long accumulates far slower. The standard's
   hint says which the program cares about. All ranks must use them, over one btl, or none. */
static int agree_on_atomics(window *win, bool is_possible)
{
    int64_t granularity = win->osc->accumulate_granularity;
    struct {
        unsigned char btl[sizeof win->key.btl], complement[sizeof win->key.btl], refuses;
    } bits = {.refuses = !is_possible || granularity < 1 || granularity > 8};
    for (size_t i = 0; i < sizeof bits.btl; i++)
        bits.complement[i] = (unsigned char)~(bits.btl[i] = (unsigned char)win->key.btl[i]);
    WEFT_TRY(weft_allreduce(WEFT_IN_PLACE, &bits, sizeof bits, WEFT_TYPE(BYTE), WEFT_OP(BOR),
                            win->osc->comm, NULL));
    win->uses_atomics = !bits.refuses;
    for (size_t i = 0; i < sizeof bits.btl; i++)
        win->uses_atomics &= !(bits.btl[i] & bits.complement[i]);
    return WEFT_SUCCESS;
}

static void rdma_close(weft_osc *osc)
{
    window *win = osc->state;
    weft_log(&weft_this_component, 1,
             "a window has used the network for %" PRId64 " puts, %" PRId64 " gets and %" PRId64
             " atomics",
             win->started[PUT], win->started[GET], win->started[ATOMIC]);
    operations_await(win, WEFT_OSC_ALL);
    key_server_stop(win);
    targets_free(win);
    for (operation *each; (each = TAILQ_FIRST(&win->spare)); free(each))
        TAILQ_REMOVE(&win->spare, each, link);
    if (win->region)
        win->btl->deregister_memory(win->region);
    weft_osc_close(win->next);
    free(win);
}

static int open_next(weft_osc *osc, weft_osc **next)
{
    WEFT_TRY(weft_osc_open_next(osc, next));
    if ((*next)->ops->lock_lazily)
        return WEFT_SUCCESS;
    weft_osc_close(*next);
    return weft_decline("the next osc in priority cannot lock lazily");
}

static int rdma_open(weft_osc *osc)
{
    const weft_btl_ops *btl;
    const char *btl_name;
    unsigned features = weft_btl_find_rma(&btl, &btl_name);
    window *win = calloc(1, sizeof *win);
    int result = weft_agree(win ? check_btl(features) : weft_out_of_memory(), osc->comm);
    if (result == WEFT_SUCCESS && win)
        result = open_next(osc, &win->next);
    if (result != WEFT_SUCCESS || !win) {
        free(win);
        return result;
    }
    osc->state = win;
    win->osc = osc;
    weft_table_reset(&win->target_table);
    TAILQ_INIT(&win->pending);
    TAILQ_INIT(&win->spare);
    if (features && osc->flavor != WEFT_WIN_FLAVOR_DYNAMIC) {
        win->btl = btl;
        snprintf(win->key.btl, sizeof win->key.btl, "%s", btl_name);
    }
    bool is_registered = win->btl && register_part(win);
    key_server_start(win);
    result = agree_on_atomics(win, is_registered && features & WEFT_BTL_RMA_ATOMICS);
    if (result != WEFT_SUCCESS)
        rdma_close(osc);
    return result;
}

static bool has_long_runs(weft_cursor data)
{
    if (WEFT_LIKELY(!data.type))
        return true;
    struct iovec runs[SAMPLED_RUNS];
    size_t count = weft_cursor_segments(&data, runs, SAMPLED_RUNS, weft_cursor_left(&data));
    return data.position >= (int64_t)count * MIN_RUN;
}

static struct iovec next_run(weft_cursor data, int64_t max_bytes)
{
    struct iovec run = {weft_cursor_address(&data), (size_t)max_bytes};
    if (data.type)
        weft_cursor_segments(&data, &run, 1, max_bytes);
    return run;
}

/* For a buffer that the btl cannot register. */
static int move_by_message(const target *to, bool is_put, struct iovec ours, int64_t offset)
{
    weft_osc *next = to->window->next;
    int64_t bytes = (int64_t)ours.iov_len;
    weft_access access = {.rank = to->rank,
                          .offset = offset,
                          .count = bytes,
                          .type = WEFT_TYPE(BYTE),
                          .op = is_put ? WEFT_OP(REPLACE) : WEFT_OP(NO_OP)};
    *(is_put ? &access.origin : &access.result) =
        (weft_items){ours.iov_base, bytes, WEFT_TYPE(BYTE), bytes};
    WEFT_TRY(next->ops->transfer(next, &access));
    return next->ops->flush(next, to->rank, false);
}

static int move_runs(target *to, const weft_access *access, weft_cursor ours, weft_cursor theirs)
{
    bool is_put = access->origin.bytes != 0;
    while (weft_cursor_left(&theirs)) {
        struct iovec remote =
            next_run(theirs, weft_min(weft_cursor_left(&theirs), WEFT_BTL_MAX_RMA));
        struct iovec local = next_run(ours, (int64_t)remote.iov_len);
        int64_t offset = (int64_t)(uintptr_t)remote.iov_base;
        operation *made;
        WEFT_TRY(operation_new(to, is_put ? PUT : GET, access->request, &made));
        made->rma.offset = offset;
        made->rma.buffer = local.iov_base;
        made->rma.bytes = local.iov_len;
        int result = operation_start(made);
        WEFT_TRY(result == WEFT_DECLINED ? move_by_message(to, is_put, local, offset) : result);
        ours.position += (int64_t)local.iov_len;
        theirs.position += (int64_t)local.iov_len;
    }
    return WEFT_SUCCESS;
}

/* Until a target's key has arrived, and where a better btl reaches it, accesses go by messages. */
static int rdma_transfer(weft_osc *osc, const weft_access *access)
{
    window *win = osc->state;
    target *to = NULL;
    weft_cursor ours =
        weft_cursor_of_items(access->origin.bytes ? &access->origin : &access->result);
    weft_cursor theirs = weft_access_target(access, 0);
    if (win->btl && access->rank != osc->comm->rank && has_long_runs(ours) && has_long_runs(theirs))
        WEFT_TRY(target_get(win, access->rank, &to));
    if (!to || !to->remote || to->peer->btl != win->btl)
        return win->next->ops->transfer(win->next, access);
    weft_access_begin_pieces(access->request);
    int result = move_runs(to, access, ours, theirs);
    if (result == WEFT_SUCCESS)
        weft_access_end_piece(access->request);
    else /* the pieces that were started still refer to the buffer and the request */
        operations_await(win, access->rank);
    return result;
}

static int rdma_atomic(weft_osc *osc, const weft_access *access)
{
    return atomic_access(osc->state, access);
}

static int start_flush(target *to)
{
    if (!to || !to->has_unflushed_puts)
        return WEFT_SUCCESS;
    operation *made;
    WEFT_TRY(operation_new(to, FLUSH, NULL, &made));
    to->has_unflushed_puts = false;
    return operation_start(made);
}

static int start_flushes(window *win, int rank)
{
    if (rank != WEFT_OSC_ALL)
        return start_flush(target_find(win, rank));
    int result = WEFT_SUCCESS;
    target *to;
    SLIST_FOREACH (to, &win->targets, next) {
        int started = start_flush(to);
        result = started == WEFT_SUCCESS ? result : started;
    }
    return result;
}

static int rdma_flush(weft_osc *osc, int rank, bool remote)
{
    window *win = osc->state;
    int started = remote && win->btl && win->btl->flush ? start_flushes(win, rank) : WEFT_SUCCESS;
    operations_await(win, rank); /* meanwhile the next component's batches leave too */
    int flushed = win->next->ops->flush(win->next, rank, remote);
    WEFT_TRY(operations_take_error(win, rank));
    return flushed == WEFT_SUCCESS ? started : flushed;
}

static int rdma_lock(weft_osc *osc, int rank, bool exclusive)
{
    weft_osc *next = ((window *)osc->state)->next;
    return next->ops->lock(next, rank, exclusive);
}

static int rdma_lock_lazily(weft_osc *osc, int rank)
{
    weft_osc *next = ((window *)osc->state)->next;
    return next->ops->lock_lazily(next, rank);
}

/* The message that unlocks could overtake our puts and gets. */
static int rdma_unlock(weft_osc *osc, int rank, bool exclusive)
{
    window *win = osc->state;
    int started = start_flushes(win, rank);
    operations_await(win, rank);
    WEFT_TRY(win->next->ops->unlock(win->next, rank, exclusive));
    return started;
}

static int rdma_attach(weft_osc *osc, void *base, int64_t bytes)
{
    weft_osc *next = ((window *)osc->state)->next;
    return next->ops->attach ? next->ops->attach(next, base, bytes) : WEFT_SUCCESS;
}

static void rdma_detach(weft_osc *osc, void *base, int64_t bytes)
{
    weft_osc *next = ((window *)osc->state)->next;
    if (next->ops->detach)
        next->ops->detach(next, base, bytes);
}

static const weft_osc_ops ops = {.open = rdma_open,
                                 .close = rdma_close,
                                 .transfer = rdma_transfer,
                                 .atomic = rdma_atomic,
                                 .flush = rdma_flush,
                                 .lock = rdma_lock,
                                 .unlock = rdma_unlock,
                                 .attach = rdma_attach,
                                 .detach = rdma_detach,
                                 .lock_lazily = rdma_lock_lazily,
                                 .parts_are_optional = true};

WEFT_COMPONENT(osc, rdma, .aliases = "ucx", .summary = "Windows between nodes, by RDMA",
               .priority = 30, .ops = &ops);
