/* Two-phase collective I/O. Each cycle covers the next range of the file that any rank needs, and
   divides it into one file domain for each aggregator. A rank sends its runs only to the
   aggregators that have them, and one reduction tells each aggregator how many ranks will. A rank
   that fails still finishes the cycle, so that nobody hangs; the next cycle reports the failure. */
#include "mpi/io/twophase/cycle.h"

#include <stdio.h>

#include "coll/collectives.h"

enum { PAGE_BYTES = 4096, MIN_DOMAIN = 64 << 10 };

/* An aggregator in whose domain we have pieces. */
typedef struct target {
    int64_t aggregator;
    weft_domain_summary summary;
    weft_request messages[WEFT_CYCLE_MESSAGES];
} target;

static weft_cycle_step plan, send_pieces;

void weft_cycle_clear(weft_cycle *cycle)
{
    const weft_aggregator *aggregator = &cycle->aggregator;
    const weft_io_buffer buffers[] = {
        cycle->senders,           cycle->targets,        cycle->runs,
        aggregator->contributors, aggregator->domain,    aggregator->covered,
        aggregator->peer_runs,    aggregator->peer_data, aggregator->writes};
    for (size_t each = 0; each < sizeof buffers / sizeof *buffers; each++)
        free(buffers[each].memory);
}

void weft_cycle_run_unlocked(weft_cycle *cycle, int (*work)(weft_cycle *cycle))
{
    if (!weft_cycle_is_ok(cycle))
        return;
    weft_unlock();
    weft_io_record(cycle->io, work(cycle));
    weft_lock();
}

void weft_cycle_post(const weft_cycle *cycle, weft_request *message, bool sending, int peer,
                     int tag, const void *data, int64_t bytes)
{
    message->transfer = (weft_transfer){.buffer = (void *)data,
                                        .count = bytes,
                                        .type = WEFT_TYPE(BYTE),
                                        .comm = cycle->io->file->comm,
                                        .peer = peer,
                                        .tag = tag};
    (sending ? weft_pml_start_send : weft_pml_start_receive)(message);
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

/* Aggregators are spread evenly over the ranks, and so over the nodes. */
static int aggregator_rank(const weft_file *file, int64_t aggregator)
{
    return (int)(aggregator * file->comm->size / file->hints.aggregators);
}

/* Our number among the aggregators, or -1. */
static int64_t own_aggregator(const weft_file *file)
{
    const weft_comm *comm = file->comm;
    int64_t aggregator = (comm->rank * file->hints.aggregators + comm->size - 1) / comm->size;
    return aggregator_rank(file, aggregator) == comm->rank ? aggregator : -1;
}

static int64_t senders_bytes(const weft_file *file)
{
    return file->hints.aggregators * (int64_t)sizeof(int32_t);
}

void weft_cycle_begin(weft_cycle *cycle)
{
    const weft_file *file = cycle->io->file;
    const weft_cursor *region = &cycle->io->region;
    weft_bounds *bounds = &cycle->bounds;
    weft_io_record(cycle->io, weft_io_buffer_reserve(&cycle->senders, senders_bytes(file)));
    *bounds = (weft_bounds){INT64_MAX, INT64_MAX, INT64_MAX, INT64_MAX};
    if (!weft_cycle_is_ok(cycle)) {
        bounds->failed_rank = file->comm->rank;
    } else if (weft_cursor_left(region) > 0) {
        int64_t budget = 2 * weft_max(file->hints.buffer_bytes, file->hints.stripe_bytes);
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
    weft_io_record(cycle->io, weft_error(cycle->failure.result, "on rank %d: %s",
                                         (int)cycle->bounds.failed_rank, cycle->failure.message));
}

static void broadcast_failure(weft_cycle *cycle)
{
    const weft_io *io = cycle->io;
    cycle->failure.result = io->result;
    snprintf(cycle->failure.message, sizeof cycle->failure.message, "%s",
             io->failure ? io->failure : "out of memory");
    after_collective(cycle,
                     weft_bcast(&cycle->failure, sizeof cycle->failure, WEFT_TYPE(BYTE),
                                (int)cycle->bounds.failed_rank, io->file->comm, form_of(cycle)),
                     accept_failure);
}

/* Divides the range evenly, into whole stripes or pages. */
static void choose_domains(weft_cycle *cycle)
{
    const weft_file_hints *hints = &cycle->io->file->hints;
    const weft_bounds *bounds = &cycle->bounds;
    int64_t unit =
        hints->stripe_bytes ? hints->stripe_bytes : weft_min(PAGE_BYTES, hints->buffer_bytes);
    cycle->origin = bounds->first - bounds->first % unit;
    int64_t even = (bounds->limit - cycle->origin - 1) / hints->aggregators / unit + 1;
    cycle->domain_bytes =
        unit * weft_min(weft_max(even, MIN_DOMAIN / unit), weft_max(hints->buffer_bytes / unit, 1));
}

static int64_t domain_of(const weft_cycle *cycle, int64_t offset)
{
    return (offset - cycle->origin) / cycle->domain_bytes;
}

static int add_target(weft_cycle *cycle, int64_t domain, int64_t *listed)
{
    int64_t needed = (cycle->target_count + 1) * (int64_t)sizeof(target);
    WEFT_TRY(weft_io_buffer_grow(&cycle->targets, needed));
    target *added = (target *)cycle->targets.memory + cycle->target_count++;
    int64_t start = cycle->origin + domain * cycle->domain_bytes;
    int64_t end = start + weft_min(cycle->domain_bytes, cycle->bounds.limit - start);
    added->aggregator = domain % cycle->io->file->hints.aggregators;
    WEFT_TRY(
        weft_runs_list(&cycle->io->region, start, end, &cycle->runs, *listed, &added->summary));
    *listed += added->summary.runs;
    cycle->bytes += added->summary.bytes;
    return WEFT_SUCCESS;
}

static int list_pieces(weft_cycle *cycle)
{
    weft_io *io = cycle->io;
    for (int64_t listed = 0; weft_cursor_left(&io->region) > 0;) {
        int64_t offset = weft_view_offset_at(&io->region, io->region.position);
        int64_t domain = domain_of(cycle, offset);
        if (offset >= cycle->bounds.limit ||
            domain - cycle->first_domain >= io->file->hints.aggregators)
            break;
        WEFT_TRY(add_target(cycle, domain, &listed));
    }
    return (io->writing ? weft_packer_pack : weft_packer_reserve)(&io->packer, cycle->bytes,
                                                                  &cycle->data);
}

static void count_senders(weft_cycle *cycle)
{
    const weft_file *file = cycle->io->file;
    int32_t *senders = memset(cycle->senders.memory, 0, (size_t)senders_bytes(file));
    const target *targets = cycle->targets.memory;
    for (int each = 0; each < cycle->target_count; each++)
        senders[targets[each].aggregator] = targets[each].aggregator != own_aggregator(file);
    after_collective(cycle,
                     weft_allreduce(WEFT_IN_PLACE, senders, file->hints.aggregators,
                                    WEFT_TYPE(INT32_T), WEFT_OP(SUM), file->comm, form_of(cycle)),
                     send_pieces);
}

static void plan(weft_cycle *cycle)
{
    weft_bounds *bounds = &cycle->bounds;
    if (bounds->failed_rank != INT64_MAX) {
        broadcast_failure(cycle);
        return;
    }
    if (bounds->first == INT64_MAX)
        return;
    bounds->limit = weft_min(bounds->limit, -bounds->negated_end);
    /* A cycle may end inside a stripe. With fixed domains, the same aggregator gets the rest. */
    if (cycle->domain_bytes == 0 || cycle->io->file->hints.stripe_bytes == 0)
        choose_domains(cycle);
    cycle->first_domain = domain_of(cycle, bounds->first);
    cycle->bytes = cycle->target_count = 0;
    weft_cycle_run_unlocked(cycle, list_pieces);
    if (!weft_cycle_is_ok(cycle))
        cycle->target_count = 0;
    count_senders(cycle);
}

static void post_messages(weft_cycle *cycle, target *to, const weft_strided_run *runs, char *data)
{
    int rank = aggregator_rank(cycle->io->file, to->aggregator);
    const weft_domain_summary *summary = &to->summary;
    weft_request *messages = to->messages;
    weft_cycle_post(cycle, messages++, true, rank, WEFT_CYCLE_SUMMARY, summary, sizeof *summary);
    weft_cycle_post(cycle, messages++, true, rank, WEFT_CYCLE_RUNS, runs, weft_runs_bytes(summary));
    weft_cycle_post(cycle, messages, cycle->io->writing, rank, WEFT_CYCLE_DATA, data,
                    summary->bytes);
}

static void start_aggregating(weft_cycle *cycle, int64_t own)
{
    int64_t count = cycle->io->file->hints.aggregators;
    int64_t domain = cycle->first_domain + (own + count - cycle->first_domain % count) % count;
    /* A domain past the largest offset has no pieces, so its start may wrap around. */
    cycle->aggregator.start =
        (int64_t)((uint64_t)cycle->origin + (uint64_t)domain * (uint64_t)cycle->domain_bytes);
    cycle->aggregator.expected = ((int32_t *)cycle->senders.memory)[own];
    cycle->next = weft_aggregator_begin;
}

static void send_pieces(weft_cycle *cycle)
{
    int64_t own = own_aggregator(cycle->io->file);
    const weft_strided_run *runs = cycle->runs.memory;
    target *targets = cycle->targets.memory;
    char *data = cycle->data;
    cycle->aggregator.own_summary.bytes = 0;
    for (int each = 0; each < cycle->target_count; each++) {
        if (targets[each].aggregator == own) {
            cycle->aggregator.own_summary = targets[each].summary;
            cycle->aggregator.own_runs = runs;
            cycle->aggregator.own_data = data;
        } else {
            post_messages(cycle, &targets[each], runs, data);
        }
        runs += targets[each].summary.runs;
        data += targets[each].summary.bytes;
    }
    cycle->unfinished_messages = cycle->target_count * WEFT_CYCLE_MESSAGES;
    cycle->next = weft_cycle_end;
    if (own >= 0)
        start_aggregating(cycle, own);
}

static int unpack(weft_cycle *cycle)
{
    return weft_packer_unpack(&cycle->io->packer, cycle->bytes);
}

/* Waits for our own messages, one at each step. */
void weft_cycle_end(weft_cycle *cycle)
{
    if (cycle->unfinished_messages > 0) {
        int last = --cycle->unfinished_messages;
        target *to = (target *)cycle->targets.memory + last / WEFT_CYCLE_MESSAGES;
        if (to->aggregator != own_aggregator(cycle->io->file))
            cycle->awaited = &to->messages[last % WEFT_CYCLE_MESSAGES];
        cycle->next = weft_cycle_end;
        return;
    }
    if (!cycle->io->writing)
        weft_cycle_run_unlocked(cycle, unpack);
    cycle->next = weft_cycle_begin;
}
