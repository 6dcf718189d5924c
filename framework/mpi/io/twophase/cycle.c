/* Two-phase collective I/O. Each cycle covers the next range of the file that any rank needs, and
   divides it into one file domain for each aggregator. The ranks send the aggregators their runs,
   and each aggregator reads or writes its domain in as few system calls as it can. A rank that
   fails still finishes the cycle, so that nobody hangs; the next reduction reports the failure. */
#include "mpi/io/twophase/cycle.h"

#include <stdio.h>
#include <weft/pml.h>

#include "coll/collectives.h"

enum { TAG_RUNS, TAG_DATA };
enum { PAGE_BYTES = 4096, MIN_DOMAIN = 64 << 10 };

static weft_cycle_step plan, send_pieces, serve_next, collect_messages;

int weft_cycle_init(weft_cycle *cycle, int ranks)
{
    cycle->given = calloc(2 * (size_t)ranks, sizeof *cycle->given);
    if (!cycle->given)
        return weft_out_of_memory();
    cycle->taken = cycle->given + ranks;
    return WEFT_SUCCESS;
}

void weft_cycle_clear(weft_cycle *cycle)
{
    free(cycle->given);
    free(cycle->runs.memory);
    free(cycle->messages.memory);
    free(cycle->domain.memory);
    free(cycle->covered.memory);
    free(cycle->peer_runs.memory);
    free(cycle->peer_data.memory);
}

static weft_comm *comm_of(const weft_cycle *cycle)
{
    return cycle->io->file->comm;
}

static bool is_ok(const weft_cycle *cycle)
{
    return cycle->io->result == WEFT_SUCCESS;
}

/* Without the lock, since these copy much or block. */
static void do_unlocked(weft_cycle *cycle, int (*work)(weft_cycle *cycle))
{
    if (!is_ok(cycle))
        return;
    weft_unlock();
    weft_io_record(cycle->io, work(cycle));
    weft_lock();
}

static weft_call *form_of(weft_cycle *cycle)
{
    return cycle->blocking ? NULL : &cycle->call;
}

static void after_collective(weft_cycle *cycle, int result, weft_cycle_step *next)
{
    if (weft_io_record(cycle->io, result)) {
        cycle->awaited = cycle->call.request;
        cycle->next = next;
    }
}

static void after_message(weft_cycle *cycle, weft_request *message, weft_cycle_step *next)
{
    cycle->awaited = message;
    cycle->next = next;
}

static void post(const weft_cycle *cycle, weft_request *message, bool sending, int peer, int tag,
                 const void *data, int64_t bytes)
{
    message->transfer = (weft_transfer){.buffer = (void *)data,
                                        .count = bytes,
                                        .type = WEFT_TYPE(BYTE),
                                        .comm = comm_of(cycle),
                                        .peer = peer,
                                        .tag = tag};
    (sending ? weft_pml_start_send : weft_pml_start_receive)(message);
}

/* Spread evenly, and so over the nodes. */
static int aggregator_rank(const weft_file *file, int64_t aggregator)
{
    return (int)(aggregator * file->comm->size / file->hints.aggregators);
}

static int64_t runs_bytes(const weft_domain_summary *summary)
{
    return summary->runs * (int64_t)sizeof(weft_strided_run);
}

/* ---- Between cycles ---- */

void weft_cycle_begin(weft_cycle *cycle)
{
    const weft_file *file = cycle->io->file;
    const weft_cursor *region = &cycle->io->region;
    weft_bounds *bounds = &cycle->bounds;
    *bounds = (weft_bounds){INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
    if (!is_ok(cycle)) {
        bounds->failed_rank = file->comm->rank;
    } else if (weft_cursor_left(region) > 0) {
        int64_t budget = 2 * file->hints.buffer_bytes;
        bounds->first = weft_view_offset_at(region, region->position);
        bounds->negated_end = -weft_view_offset_at(region, region->end - 1) - 1;
        if (weft_cursor_left(region) > budget)
            bounds->limit = weft_view_offset_at(region, region->position + budget);
    }
    after_collective(cycle,
                     weft_allreduce(WEFT_IN_PLACE, bounds, sizeof *bounds / sizeof(int64_t),
                                    WEFT_TYPE(INT64_T), WEFT_OP(MIN), file->comm, form_of(cycle)),
                     plan);
}

static void accept_failure(weft_cycle *cycle)
{
    weft_io_record(cycle->io, weft_error(cycle->verdict.result, "on rank %d: %s",
                                         (int)cycle->bounds.failed_rank, cycle->verdict.message));
}

static void spread_failure(weft_cycle *cycle)
{
    const weft_io *io = cycle->io;
    cycle->verdict.result = io->result;
    snprintf(cycle->verdict.message, sizeof cycle->verdict.message, "%s",
             io->failure ? io->failure : "out of memory");
    after_collective(cycle,
                     weft_bcast(&cycle->verdict, sizeof cycle->verdict, WEFT_TYPE(BYTE),
                                (int)cycle->bounds.failed_rank, comm_of(cycle), form_of(cycle)),
                     accept_failure);
}

/* ---- As the owner of pieces ---- */

static void choose_domains(weft_cycle *cycle)
{
    const weft_file_hints *hints = &cycle->io->file->hints;
    weft_bounds *bounds = &cycle->bounds;
    bounds->limit = weft_min(bounds->limit, -bounds->negated_end);
    cycle->start = bounds->first - bounds->first % weft_min(PAGE_BYTES, hints->buffer_bytes);
    int64_t pages = (bounds->limit - cycle->start - 1) / hints->aggregators / PAGE_BYTES + 1;
    int64_t even = weft_min(pages, hints->buffer_bytes) * PAGE_BYTES;
    cycle->domain_bytes = weft_min(weft_max(even, MIN_DOMAIN), hints->buffer_bytes);
}

static int list_pieces(weft_cycle *cycle)
{
    weft_io *io = cycle->io;
    const weft_file *file = io->file;
    int64_t start = cycle->start, listed = 0, messages = 0;
    for (int64_t each = 0; each < file->hints.aggregators; each++) {
        int64_t end = start + weft_min(cycle->domain_bytes, cycle->bounds.limit - start);
        int rank = aggregator_rank(file, each);
        weft_domain_summary *summary = &cycle->given[rank];
        WEFT_TRY(weft_runs_list(&io->region, start, end, &cycle->runs, listed, summary));
        listed += summary->runs;
        cycle->bytes += summary->bytes;
        messages += summary->bytes ? 2 : 0;
        start = end;
    }
    WEFT_TRY(weft_io_buffer_reserve(&cycle->messages, messages * (int64_t)sizeof(weft_request)));
    return (io->writing ? weft_packer_pack : weft_packer_reserve)(&io->packer, cycle->bytes,
                                                                  &cycle->own_data);
}

static void plan(weft_cycle *cycle)
{
    if (cycle->bounds.failed_rank != INT64_MAX) {
        spread_failure(cycle);
        return;
    }
    if (cycle->bounds.first == INT64_MAX)
        return;
    weft_comm *comm = comm_of(cycle);
    size_t all_shares = (size_t)comm->size * sizeof(weft_domain_summary);
    choose_domains(cycle);
    cycle->bytes = 0;
    memset(cycle->given, 0, all_shares);
    do_unlocked(cycle, list_pieces);
    if (!is_ok(cycle))
        memset(cycle->given, 0, all_shares);
    after_collective(cycle,
                     weft_alltoall(cycle->given, sizeof(weft_domain_summary), WEFT_TYPE(BYTE),
                                   cycle->taken, sizeof(weft_domain_summary), WEFT_TYPE(BYTE), comm,
                                   form_of(cycle)),
                     send_pieces);
}

static int deliver(weft_cycle *cycle)
{
    return weft_packer_unpack(&cycle->io->packer, cycle->bytes);
}

static void collect_messages(weft_cycle *cycle)
{
    if (cycle->message_count > 0) {
        weft_request *messages = cycle->messages.memory;
        after_message(cycle, &messages[--cycle->message_count], collect_messages);
        return;
    }
    if (!cycle->io->writing)
        do_unlocked(cycle, deliver);
    cycle->next = weft_cycle_begin;
}

/* ---- As an aggregator ---- */

static int open_domain(weft_cycle *cycle)
{
    const weft_file *file = cycle->io->file;
    int64_t max_runs = 0, max_data = 0;
    for (const weft_domain_summary *summary = cycle->taken;
         summary < cycle->taken + file->comm->size; summary++) {
        max_runs = weft_max(max_runs, runs_bytes(summary));
        max_data = weft_max(max_data, summary->bytes);
    }
    WEFT_TRY(weft_io_buffer_reserve(&cycle->peer_runs, max_runs));
    WEFT_TRY(weft_io_buffer_reserve(&cycle->peer_data, max_data));
    WEFT_TRY(weft_io_buffer_reserve(&cycle->domain, cycle->end));
    if (cycle->io->writing) {
        int64_t bytes = (cycle->end + 63) / 64 * (int64_t)sizeof(uint64_t);
        WEFT_TRY(weft_io_buffer_reserve(&cycle->covered, bytes));
        memset(cycle->covered.memory, 0, (size_t)bytes);
        return WEFT_SUCCESS;
    }
    int64_t bytes = cycle->end - cycle->first, got;
    if (file->caches_differ)
        weft_posix_refresh(file->descriptor);
    WEFT_TRY(weft_read_fully(file, (char *)cycle->domain.memory + cycle->first, bytes,
                             cycle->domain_start + cycle->first, &got));
    if (got < bytes)
        return weft_error(WEFT_ERR_IO, "%s became shorter while it was read",
                          weft_path_label(file->path));
    return WEFT_SUCCESS;
}

/* Only the bytes that some rank gave: what lies between them may be another writer's. */
static int write_domain(weft_cycle *cycle)
{
    const uint64_t *covered = cycle->covered.memory;
    for (int64_t from = cycle->first; from < cycle->end;) {
        int64_t to = weft_covered_find(covered, from, cycle->end, false);
        WEFT_TRY(weft_write_fully(cycle->io->file, (char *)cycle->domain.memory + from, to - from,
                                  cycle->domain_start + from));
        from = weft_covered_find(covered, to, cycle->end, true);
    }
    return WEFT_SUCCESS;
}

/* Each aggregator starts with the rank after its own, so they do not all queue for one. */
static int peer_of(const weft_cycle *cycle)
{
    const weft_comm *comm = comm_of(cycle);
    return (comm->rank + cycle->served) % comm->size;
}

static int copy_pieces(weft_cycle *cycle)
{
    int peer = peer_of(cycle), count = cycle->taken[peer].runs;
    bool own = peer == comm_of(cycle)->rank;
    const weft_strided_run *runs = own ? cycle->own_runs : cycle->peer_runs.memory;
    char *data = own ? cycle->own_data : cycle->peer_data.memory;
    if (cycle->io->writing)
        weft_runs_scatter(runs, count, data, cycle->domain.memory, cycle->covered.memory);
    else
        weft_runs_gather(runs, count, cycle->domain.memory, data);
    return WEFT_SUCCESS;
}

static void copy_and_go_on(weft_cycle *cycle)
{
    do_unlocked(cycle, copy_pieces);
    cycle->next = serve_next;
}

/* After a failure there may be no buffers. The messages then still match, and carry nothing. */
static void move_data(weft_cycle *cycle)
{
    bool writing = cycle->io->writing;
    int peer = peer_of(cycle);
    if (!writing)
        do_unlocked(cycle, copy_pieces);
    post(cycle, &cycle->data_message, !writing, peer, TAG_DATA, cycle->peer_data.memory,
         is_ok(cycle) ? cycle->taken[peer].bytes : 0);
    after_message(cycle, &cycle->data_message, writing ? copy_and_go_on : serve_next);
}

static void serve_next(weft_cycle *cycle)
{
    const weft_comm *comm = comm_of(cycle);
    while (++cycle->served <= comm->size && cycle->taken[peer_of(cycle)].bytes == 0) {
    }
    int peer = peer_of(cycle);
    if (cycle->served > comm->size) {
        if (cycle->io->writing)
            do_unlocked(cycle, write_domain);
        cycle->next = collect_messages;
    } else if (peer == comm->rank) {
        cycle->next = copy_and_go_on;
    } else {
        post(cycle, &cycle->runs_message, false, peer, TAG_RUNS, cycle->peer_runs.memory,
             is_ok(cycle) ? runs_bytes(&cycle->taken[peer]) : 0);
        after_message(cycle, &cycle->runs_message, move_data);
    }
}

static void start_serving(weft_cycle *cycle)
{
    const weft_file *file = cycle->io->file;
    cycle->first = INT64_MAX;
    cycle->end = 0;
    for (const weft_domain_summary *summary = cycle->taken;
         summary < cycle->taken + file->comm->size; summary++)
        if (summary->bytes) {
            cycle->first = weft_min(cycle->first, summary->first);
            cycle->end = weft_max(cycle->end, summary->end);
        }
    cycle->next = collect_messages;
    if (cycle->end == 0)
        return;
    /* The inverse of aggregator_rank. */
    int64_t aggregator =
        (file->comm->rank * file->hints.aggregators + file->comm->size - 1) / file->comm->size;
    cycle->domain_start = cycle->start + aggregator * cycle->domain_bytes;
    cycle->served = 0;
    do_unlocked(cycle, open_domain);
    cycle->next = serve_next;
}

static void send_pieces(weft_cycle *cycle)
{
    const weft_comm *comm = comm_of(cycle);
    const weft_strided_run *runs = cycle->runs.memory;
    weft_request *messages = cycle->messages.memory;
    char *data = cycle->own_data;
    for (int rank = 0; rank < comm->size; rank++) {
        const weft_domain_summary *summary = &cycle->given[rank];
        if (summary->bytes == 0)
            continue;
        if (rank == comm->rank) {
            cycle->own_runs = runs;
            cycle->own_data = data;
        } else {
            post(cycle, &messages[cycle->message_count++], true, rank, TAG_RUNS, runs,
                 runs_bytes(summary));
            post(cycle, &messages[cycle->message_count++], cycle->io->writing, rank, TAG_DATA, data,
                 summary->bytes);
        }
        runs += summary->runs;
        data += summary->bytes;
    }
    cycle->next = start_serving;
}
