/* Windows on one node. The origin does the work, and every access is complete when its call
 * returns. */
#include "sm.h"

#include <stdlib.h>
#include <weft/util.h>

static int64_t max_regions;

static size_t whole_lines(size_t bytes)
{
    return (bytes + WEFT_CACHE_LINE - 1) / WEFT_CACHE_LINE * WEFT_CACHE_LINE;
}

static int init_targets(const weft_osc *osc, window *win)
{
    mailbox *mailboxes;
    WEFT_TRY(mailboxes_open(&mailboxes));
    win->targets = calloc((size_t)osc->comm->size, sizeof *win->targets);
    if (!win->targets) {
        mailboxes_close();
        return weft_out_of_memory();
    }
    for (int rank = 0; rank < osc->comm->size; rank++) {
        int local_rank = weft_proc_local_rank(weft_group_proc(osc->comm->group, rank));
        win->targets[rank] = (target_rank){
            .osc = osc, .rank = rank, .local_rank = local_rank, .mailbox = &mailboxes[local_rank]};
    }
    return WEFT_SUCCESS;
}

static bool maps_every_part(const weft_osc *osc)
{
    for (int rank = 0; rank < osc->comm->size; rank++)
        if (!osc->parts[rank].mapped)
            return false;
    return true;
}

static bool spans_jobs(const weft_comm *comm)
{
    for (int rank = 0; rank < comm->size; rank++)
        if (weft_group_proc(comm->group, rank) >= weft_our_job->size)
            return true;
    return false;
}

static void sm_close(weft_osc *osc)
{
    window *win = osc->state;
    if (win->targets)
        mailboxes_close();
    free(win->targets);
    weft_segment_detach(&win->segment);
    free(win);
}

static int sm_open(weft_osc *osc)
{
    if (!osc->on_one_node)
        return weft_decline("the ranks do not all share memory");
    /* Private memory needs the owner's mailbox, and only its own job maps that. */
    if (spans_jobs(osc->comm)) {
        int mapped = maps_every_part(osc) ? WEFT_SUCCESS
                                          : weft_decline("it is private memory of several jobs");
        WEFT_TRY(weft_agree(mapped, osc->comm));
    }
    size_t size = (size_t)osc->comm->size;
    window plan = {.row_bytes = whole_lines(size)};
    if (osc->flavor == WEFT_WIN_FLAVOR_DYNAMIC)
        plan.regions_bytes =
            sizeof(weft_regions) + (size_t)max_regions * sizeof(struct weft_region);
    /* Rank 0's limit holds for all, since they must agree on the layout. */
    WEFT_TRY(weft_bcast(&plan.regions_bytes, sizeof(size_t), WEFT_TYPE(BYTE), 0, osc->comm, NULL));
    WEFT_TRY(weft_segment_share(size * (sizeof(rank_locks) + plan.row_bytes + plan.regions_bytes),
                                osc->comm, &plan.segment));
    plan.rank_locks = plan.segment.memory;
    plan.tickets = (_Atomic uint8_t *)(plan.rank_locks + size);
    plan.regions = (char *)plan.tickets + size * plan.row_bytes;

    window *win = osc->state = malloc(sizeof *win);
    if (!win) {
        weft_segment_detach(&plan.segment);
        return weft_out_of_memory();
    }
    *win = plan;
    osc->direct = maps_every_part(osc);
    int result = osc->direct ? WEFT_SUCCESS : init_targets(osc, win);
    if (result != WEFT_SUCCESS)
        sm_close(osc);
    return result;
}

static inline mutex *lock_updates(const weft_osc *osc, int rank)
{
    mutex *updates = &((window *)osc->state)->rank_locks[rank].updates;
    if (WEFT_UNLIKELY(!mutex_trylock(updates, osc->comm->rank)))
        mutex_wait(updates, osc->comm->rank, osc->comm->group, osc, rank);
    return updates;
}

static weft_regions *regions_of(const weft_osc *osc, int rank)
{
    const window *win = osc->state;
    return (weft_regions *)(win->regions + (size_t)rank * win->regions_bytes);
}

static int sm_attach(weft_osc *osc, void *base, int64_t bytes)
{
    const window *win = osc->state;
    weft_regions *regions = regions_of(osc, osc->comm->rank);
    mutex *held = lock_updates(osc, osc->comm->rank);
    int result = WEFT_SUCCESS;
    if ((char *)&regions->items[regions->count + 1] <= (char *)regions + win->regions_bytes)
        weft_regions_add(regions, base, bytes);
    else
        result = weft_error(WEFT_ERR_RMA_ATTACH,
                            "%lld regions are attached already; raise osc_sm_max_regions for more",
                            (long long)regions->count);
    mutex_unlock(held);
    return result;
}

static void sm_detach(weft_osc *osc, void *base, int64_t bytes)
{
    (void)bytes;
    mutex *held = lock_updates(osc, osc->comm->rank);
    weft_regions_remove(regions_of(osc, osc->comm->rank), base);
    mutex_unlock(held);
}

/* Fetches a piece, updates it here, and stores it back. */
static int update_pieces(target_rank *peer, const weft_access *access, weft_cursor target,
                         char *staging)
{
    weft_update update = weft_update_of(access);
    int64_t max_bytes = MAILBOX_BYTES - MAILBOX_BYTES % update.element->size;
    for (int64_t end = target.end; target.position < end; target.position = target.end) {
        target.end = weft_min(target.position + max_bytes, end);
        weft_cursor piece = weft_cursor_of_bytes(staging, weft_cursor_left(&target));
        WEFT_TRY(copy_remote(peer, false, &piece, target));
        piece.position = 0;
        weft_cursor changed = target;
        changed.end = changed.position + weft_update_apply(&update, piece);
        WEFT_TRY(copy_remote(peer, true, &piece, changed));
    }
    return WEFT_SUCCESS;
}

__attribute__((noinline)) static int update_remote(target_rank *peer, const weft_access *access,
                                                   weft_cursor target)
{
    _Alignas(64) char small[512];
    if (weft_cursor_left(&target) <= (int64_t)sizeof small)
        return update_pieces(peer, access, target, small);
    char *staging = aligned_alloc(64, MAILBOX_BYTES);
    int result = staging ? update_pieces(peer, access, target, staging) : weft_out_of_memory();
    free(staging);
    return result;
}

static inline int execute(const weft_osc *osc, const weft_access *access)
{
    const weft_win_part *part = &osc->parts[access->rank];
    if (WEFT_LIKELY(part->mapped || access->rank == osc->comm->rank)) {
        weft_access_apply(access, (uintptr_t)part->mapped);
        return WEFT_SUCCESS;
    }
    target_rank *peer = &((window *)osc->state)->targets[access->rank];
    weft_cursor target = weft_access_target(access, part->base);
    bool is_write = access->origin.bytes != 0;
    if (is_write && (access->result.bytes || access->op != WEFT_OP(REPLACE)))
        return update_remote(peer, access, target);
    weft_cursor ours = weft_cursor_of_items(is_write ? &access->origin : &access->result);
    return copy_remote(peer, is_write, &ours, target);
}

static int check_attached(const weft_osc *osc, const weft_access *access)
{
    if (WEFT_LIKELY(osc->flavor != WEFT_WIN_FLAVOR_DYNAMIC))
        return WEFT_SUCCESS;
    mutex *held = lock_updates(osc, access->rank);
    int result = weft_regions_check(regions_of(osc, access->rank), access);
    mutex_unlock(held);
    return result;
}

static inline int finish(const weft_access *access, int result)
{
    if (access->request && result == WEFT_SUCCESS)
        weft_request_complete(access->request);
    return result;
}

static int sm_transfer(weft_osc *osc, const weft_access *access)
{
    WEFT_TRY(check_attached(osc, access));
    return finish(access, execute(osc, access));
}

/* A mutex costs one atomic instruction, as the element's own would, and lets long updates run as
   vector code. */
static int sm_atomic(weft_osc *osc, const weft_access *access)
{
    WEFT_TRY(check_attached(osc, access));
    mutex *held = lock_updates(osc, access->rank);
    int result = execute(osc, access);
    mutex_unlock(held);
    return finish(access, result);
}

#define ADD(type)                                                                                  \
    do {                                                                                           \
        typedef type unaligned __attribute__((aligned(1), may_alias));                             \
        type old = *(unaligned *)counter;                                                          \
        *(unaligned *)counter = old + *(const unaligned *)addend;                                  \
        *(unaligned *)before = old;                                                                \
    } while (0)

static int sm_add(const void *addend, void *before, int64_t bytes, int rank, void *counter,
                  weft_osc *osc)
{
    mutex *held = lock_updates(osc, rank);
    if (bytes == sizeof(uint64_t))
        ADD(uint64_t);
    else
        ADD(uint32_t);
    mutex_unlock(held);
    return WEFT_SUCCESS;
}

static int sm_flush(weft_osc *osc, int rank, bool remote)
{
    (void)remote;
    /* Where single copy is refused, another origin may be waiting for us to serve our mailbox. */
    if (rank == osc->comm->rank || rank == WEFT_OSC_ALL)
        weft_progress();
    return WEFT_SUCCESS;
}

WEFT_COMPONENT(osc, sm, .summary = "Windows on one node, by loads, stores and single copy",
               .priority = 50,
               .params = (const weft_param[]){{"max_regions", WEFT_PARAM_INT, "262144",
                                               &max_regions,
                                               "Regions that a rank may attach to one window",
                                               .least = 1, .most = INT32_MAX},
                                              {0}},
               .ops = &(const weft_osc_ops){.open = sm_open,
                                            .close = sm_close,
                                            .transfer = sm_transfer,
                                            .atomic = sm_atomic,
                                            .flush = sm_flush,
                                            .lock = sm_lock,
                                            .unlock = sm_unlock,
                                            .attach = sm_attach,
                                            .detach = sm_detach,
                                            .add = sm_add,
                                            .parts_are_optional = true});
