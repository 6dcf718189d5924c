/* An aggregator's steps in one cycle: it collects the summaries of the ranks that have pieces in
 * its file domain, serves those ranks one at a time, and reads or writes the domain in few system
 * calls. After a failure it may have no buffers. Its messages then still match, and carry nothing.
 */
#include "mpi/io/twophase/cycle.h"

static weft_cycle_step next_step;

static void await_message(weft_cycle *cycle, bool sending, int peer, int tag, void *data,
                          int64_t bytes, weft_cycle_step *next)
{
    cycle->awaited = &cycle->aggregator.message;
    cycle->next = next;
    weft_cycle_post(cycle, cycle->awaited, sending, peer, tag, data, bytes);
}

static int read_domain(const weft_file *file, weft_aggregator *self)
{
    int64_t bytes = self->end - self->first, got;
    if (file->caches_differ)
        weft_posix_refresh(file->fs.descriptor);
    WEFT_TRY(weft_fs_read(&file->fs, (char *)self->domain.memory + self->first, bytes,
                          self->start + self->first, &got));
    if (got < bytes)
        return weft_error(WEFT_ERR_IO, "%s became shorter while it was read",
                          weft_path_label(file->fs.path));
    return WEFT_SUCCESS;
}

static int prepare_domain(weft_cycle *cycle)
{
    weft_aggregator *self = &cycle->aggregator;
    const weft_contributor *all = self->contributors.memory;
    int64_t max_runs = 0, max_data = 0;
    self->first = INT64_MAX;
    self->end = 0;
    for (const weft_contributor *each = all; each < all + self->count; each++) {
        self->first = weft_min(self->first, each->summary.first);
        self->end = weft_max(self->end, each->summary.end);
        max_runs = weft_max(max_runs, weft_runs_bytes(&each->summary));
        max_data = weft_max(max_data, each->summary.bytes);
    }
    WEFT_TRY(weft_io_buffer_reserve(&self->peer_runs, max_runs));
    WEFT_TRY(weft_io_buffer_reserve(&self->peer_data, max_data));
    WEFT_TRY(weft_io_buffer_reserve(&self->domain, self->end));
    if (!cycle->io->writing)
        return read_domain(cycle->io->file, self);
    int64_t bytes = (self->end + 63) / 64 * (int64_t)sizeof(uint64_t);
    WEFT_TRY(weft_io_buffer_reserve(&self->covered, bytes));
    memset(self->covered.memory, 0, (size_t)bytes);
    return weft_io_buffer_reserve(&self->writes, WEFT_FS_RUN_BATCH * sizeof(struct iovec));
}

/* Lists a batch of the covered runs from `*from` on, and packs their data in place, behind the
 * first. */
static size_t pack_covered(weft_aggregator *self, int64_t *from)
{
    const uint64_t *covered = self->covered.memory;
    struct iovec *runs = self->writes.memory;
    char *domain = self->domain.memory, *packed = domain + *from;
    size_t count = 0;
    for (; count < WEFT_FS_RUN_BATCH && *from < self->end; count++) {
        int64_t to = weft_covered_find(covered, *from, self->end, false);
        runs[count] =
            (struct iovec){(void *)(uintptr_t)(self->start + *from), (size_t)(to - *from)};
        if (count > 0)
            memmove(packed, domain + *from, runs[count].iov_len);
        packed += runs[count].iov_len;
        *from = weft_covered_find(covered, to, self->end, true);
    }
    return count;
}

/* Only the bytes that some rank gave are written, since the holes may be another writer's. */
static int write_domain(weft_cycle *cycle)
{
    weft_aggregator *self = &cycle->aggregator;
    for (int64_t from = self->first; from < self->end;) {
        const char *packed = (char *)self->domain.memory + from;
        size_t count = pack_covered(self, &from);
        WEFT_TRY(weft_fs_write_runs(&cycle->io->file->fs, packed, self->writes.memory, count));
    }
    return WEFT_SUCCESS;
}

static bool is_serving_itself(const weft_cycle *cycle)
{
    return cycle->aggregator.current.rank == cycle->io->file->comm->rank;
}

static int copy_pieces(weft_cycle *cycle)
{
    weft_aggregator *self = &cycle->aggregator;
    bool own = is_serving_itself(cycle);
    const weft_strided_run *runs = own ? self->own_runs : self->peer_runs.memory;
    char *data = own ? self->own_data : self->peer_data.memory;
    int count = self->current.summary.runs;
    if (cycle->io->writing)
        weft_runs_scatter(runs, count, data, self->domain.memory, self->covered.memory);
    else
        weft_runs_gather(runs, count, self->domain.memory, data);
    return WEFT_SUCCESS;
}

static void copy_and_go_on(weft_cycle *cycle)
{
    weft_cycle_run_unlocked(cycle, copy_pieces);
    cycle->next = next_step;
}

static void move_data(weft_cycle *cycle)
{
    weft_aggregator *self = &cycle->aggregator;
    bool writing = cycle->io->writing;
    if (!writing)
        weft_cycle_run_unlocked(cycle, copy_pieces);
    await_message(cycle, !writing, self->current.rank, WEFT_CYCLE_DATA, self->peer_data.memory,
                  weft_cycle_is_ok(cycle) ? self->current.summary.bytes : 0,
                  writing ? copy_and_go_on : next_step);
}

static void serve_current(weft_cycle *cycle)
{
    weft_aggregator *self = &cycle->aggregator;
    if (is_serving_itself(cycle))
        cycle->next = copy_and_go_on;
    else
        await_message(cycle, false, self->current.rank, WEFT_CYCLE_RUNS, self->peer_runs.memory,
                      weft_cycle_is_ok(cycle) ? weft_runs_bytes(&self->current.summary) : 0,
                      move_data);
}

/* Without memory for the list the access has failed, so the rank can be served at once. */
static void add_current(weft_cycle *cycle)
{
    weft_aggregator *self = &cycle->aggregator;
    int64_t needed = (self->count + 1) * (int64_t)sizeof self->current;
    if (weft_io_record(cycle->io, weft_io_buffer_grow(&self->contributors, needed))) {
        ((weft_contributor *)self->contributors.memory)[self->count++] = self->current;
        cycle->next = next_step;
    } else {
        serve_current(cycle);
    }
}

static void accept_summary(weft_cycle *cycle)
{
    weft_aggregator *self = &cycle->aggregator;
    self->current.rank = self->message.status.source;
    cycle->next = self->message.status.error ? next_step : add_current;
}

static void next_step(weft_cycle *cycle)
{
    weft_aggregator *self = &cycle->aggregator;
    if (self->expected > 0) {
        self->expected--;
        await_message(cycle, false, WEFT_ANY_SOURCE, WEFT_CYCLE_SUMMARY, &self->current.summary,
                      sizeof self->current.summary, accept_summary);
    } else if (self->served < self->count) {
        if (self->served == 0)
            weft_cycle_run_unlocked(cycle, prepare_domain);
        self->current = ((weft_contributor *)self->contributors.memory)[self->served++];
        serve_current(cycle);
    } else {
        if (self->count > 0 && cycle->io->writing)
            weft_cycle_run_unlocked(cycle, write_domain);
        cycle->next = weft_cycle_end;
    }
}

void weft_aggregator_begin(weft_cycle *cycle)
{
    weft_aggregator *self = &cycle->aggregator;
    self->count = self->served = 0;
    self->current = (weft_contributor){cycle->io->file->comm->rank, self->own_summary};
    cycle->next = self->own_summary.bytes ? add_current : next_step;
}
