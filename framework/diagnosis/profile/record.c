/* One rank's counts. Bytes are those that a call hands to MPI or, where it hands none, receives. */
#include "diagnosis/profile/profile.h"

#include "mca/plugin.h"
#include "object/pool.h"
#include "proc/topology.h"
#include "progress/thread.h"
#include "util/clock.h"
#include "util/source_line.h"
#include "util/text.h"

#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/util.h>

enum { TALLY = 1 }; /* in a call's scratch */

/* What one call, or one start of a request, moves. */
typedef struct usage {
    weft_row *site, *object; /* the latter may be NULL */
    int64_t started;
    int64_t bytes;
    bool receives; /* so that its status tells the bytes */
    weft_flow_kind kind;
    int flow_count;
    struct {
        weft_proc to;
        int64_t bytes;
    } flows[];
} usage;

/* Finding a source line is slow, so a call site gets its name only at the end. */
typedef struct site {
    const char *function;
    uintptr_t caller;
    weft_row counts;
} site;

static weft_rank_profile ours;
static int64_t first_moment, mpi_since;
static int calls_under_way; /* nested ones and those of other threads */
static void *rows, *sites;
static int64_t *traffic; /* by kind and destination */

int weft_compare_row_names(const void *left, const void *right)
{
    const weft_row *first = left, *second = right;
    if (first->kind != second->kind)
        return (int)first->kind - (int)second->kind;
    return strcmp(first->name, second->name);
}

static weft_row *row_for(const char *name, weft_row_kind kind)
{
    weft_row sought = {.kind = kind};
    memcpy(sought.name, name, strnlen(name, sizeof sought.name - 1));
    weft_row **known = tfind(&sought, &rows, weft_compare_row_names);
    if (known)
        return *known;
    weft_row *row = weft_diagnosis_allocate(1, sizeof *row);
    *row = sought;
    if (!tsearch(row, &rows, weft_compare_row_names))
        weft_diagnosis_require(weft_out_of_memory());
    ours.row_count++;
    return row;
}

static int compare_sites(const void *left, const void *right)
{
    const site *first = left, *second = right;
    if (first->caller != second->caller)
        return first->caller < second->caller ? -1 : 1;
    return strcmp(first->function, second->function);
}

static weft_row *site_for(const weft_call_site *call)
{
    site sought = {.function = call->function, .caller = (uintptr_t)weft_caller_of(call)};
    site **known = tfind(&sought, &sites, compare_sites);
    if (known)
        return &(*known)->counts;
    site *added = weft_diagnosis_allocate(1, sizeof *added);
    *added = sought;
    if (!tsearch(added, &sites, compare_sites))
        weft_diagnosis_require(weft_out_of_memory());
    return &added->counts;
}

static weft_row *row_of_object(const weft_object *object)
{
    if (!object || (object->kind != WEFT_KIND_COMM && object->kind != WEFT_KIND_WIN))
        return NULL;
    const char *name = object->metadata ? object->metadata->name : NULL;
    if (name && *name)
        return row_for(name, WEFT_ROW_OBJECT);
    return row_for(object->kind == WEFT_KIND_COMM ? "(unnamed communicators)" : "(unnamed windows)",
                   WEFT_ROW_OBJECT);
}

static void add_flow(usage *used, const weft_group *group, int peer, int64_t bytes)
{
    if (peer < 0 || peer >= group->size)
        return;
    used->flows[used->flow_count].to = weft_group_proc(group, peer);
    used->flows[used->flow_count++].bytes = bytes;
}

static bool is_root(const weft_seen_call *call, const weft_comm *comm)
{
    return call->root == (comm->local ? WEFT_ROOT : comm->rank);
}

/* Whether our data goes into that peer's result, by whatever route. */
static bool reaches(const weft_seen_call *call, const weft_comm *comm, int peer)
{
    if (weft_collective_is(call, "scan"))
        return peer > comm->rank;
    if (!weft_collective_is_rooted(call))
        return true;
    bool spreads = weft_collective_is(call, "bcast") || weft_collective_is(call, "scatter");
    return spreads ? is_root(call, comm) : peer == call->root;
}

static int count_destinations(const weft_seen_call *call, const weft_comm *comm)
{
    if (!call->collective)
        return 1;
    return weft_collective_is(call, "neighbor") ? comm->topology->destination_count
                                                : comm->peer_count;
}

static void measure_collective(usage *used, const weft_seen_call *call, const weft_comm *comm)
{
    bool has_neighbours = weft_collective_is(call, "neighbor");
    bool has_blocks = weft_collective_is(call, "alltoall") || weft_collective_is(call, "scatter");
    used->kind = WEFT_FLOW_COLLECTIVES;
    used->bytes = has_blocks ? 0 : weft_block_bytes(weft_block_sent(call, 0));
    for (int index = 0, count = count_destinations(call, comm); index < count; index++) {
        int peer = has_neighbours ? comm->topology->destinations[index] : index;
        int64_t bytes = peer < 0 ? 0 : weft_block_bytes(weft_block_sent(call, index));
        used->bytes += has_blocks ? bytes : 0;
        if (bytes > 0 && (comm->local || peer != comm->rank) && reaches(call, comm, peer))
            add_flow(used, comm->peers, peer, bytes);
    }
    if (!call->in.address && !call->in.type && !call->in.types)
        used->bytes = weft_block_bytes(weft_block_in(&call->out, 0));
}

static void measure_single(usage *used, const weft_seen_call *call, const weft_comm *comm)
{
    const weft_seen_buffer *buffer = call->in.type ? &call->in : &call->out;
    const weft_tracked *window =
        call->object && call->object->kind == WEFT_KIND_WIN ? weft_tracked_of(call->object) : NULL;
    if (!buffer->type || buffer->peer == WEFT_PROC_NULL)
        return;
    used->bytes = weft_block_bytes(weft_block_in(buffer, 0));
    used->receives = !call->in.type && !window && (call->status || call->form != WEFT_BLOCKING);
    used->kind = window ? WEFT_FLOW_WINDOWS : WEFT_FLOW_MESSAGES;
    if (window)
        add_flow(used, window->group, buffer->peer, used->bytes);
    else if (comm && call->in.type && weft_call_is_message(call))
        add_flow(used, comm->peers, buffer->peer, used->bytes);
}

static void count_bytes(const usage *used, int64_t bytes)
{
    used->site->bytes += bytes;
    if (used->object)
        used->object->bytes += bytes;
}

static void count_flows(const usage *used)
{
    if (!used->receives)
        count_bytes(used, used->bytes);
    for (int flow = 0; flow < used->flow_count; flow++) {
        int64_t bytes = used->flows[flow].bytes;
        if (used->flows[flow].to < weft_our_job->size)
            traffic[used->flows[flow].to * WEFT_FLOW_KINDS + (int)used->kind] += bytes;
        if (used->kind == WEFT_FLOW_MESSAGES)
            ours.sizes[bytes ? 64 - __builtin_clzll((uint64_t)bytes) : 0]++;
    }
}

static void before(weft_seen_call *call)
{
    const weft_comm *comm = weft_comm_of_call(call);
    usage *used = weft_diagnosis_allocate(1, sizeof *used + (size_t)count_destinations(call, comm) *
                                                                sizeof *used->flows);
    used->site = site_for(&weft_current_call);
    used->object = row_of_object(call->object);
    if (call->collective)
        measure_collective(used, call, comm);
    else
        measure_single(used, call, comm);
    call->scratch[TALLY] = (uintptr_t)used;
    used->started = weft_now();
    if (calls_under_way++ == 0)
        mpi_since = used->started;
}

static void count_call(weft_row *row, int64_t nanoseconds)
{
    if (row) {
        row->calls++;
        row->nanoseconds += nanoseconds;
    }
}

static void after(weft_seen_call *call, int error, weft_tracked *request)
{
    usage *used = (usage *)(uintptr_t)call->scratch[TALLY];
    int64_t now = weft_now();
    if (--calls_under_way == 0)
        ours.in_mpi += now - mpi_since;
    count_call(used->site, now - used->started);
    count_call(used->object, now - used->started);
    if (request) {
        request->usage = used;
        return;
    }
    if (!error)
        count_flows(used);
    if (!error && used->receives)
        count_bytes(used, call->status->bytes);
    free(used);
}

static void started(weft_tracked *request)
{
    usage *used = request->usage;
    if (used) {
        used->site = site_for(&request->started);
        count_flows(used);
    }
}

/* A freed request lies in its pool, where its status can still be read. */
static void ended(weft_tracked *request, bool is_complete)
{
    const usage *used = request->usage;
    if (used && used->receives && is_complete)
        count_bytes(used, ((const weft_request *)request->object)->status.bytes);
}

void weft_profile_start(void)
{
    static weft_inspector inspector = {before, after, started, ended, {0}};
    traffic =
        weft_diagnosis_allocate((size_t)weft_our_job->size * WEFT_FLOW_KINDS, sizeof *traffic);
    weft_inspector_add(&inspector);
    first_moment = weft_now();
}

/* The wait for other ranks that follows is the profiler's, and not the program's. */
void weft_profile_note_end(void)
{
    ours.nanoseconds = (calls_under_way ? mpi_since : weft_now()) - first_moment;
}

static void list_transports(char *list, size_t capacity)
{
    size_t used = 0;
    WEFT_FOR_EACH_FRAMEWORK (each)
        WEFT_FOR_EACH_PLUGIN (plugin, each)
            if (plugin->has_carried && used < capacity)
                used += (size_t)snprintf(list + used, capacity - used, "%s/%s ", each->name,
                                         plugin->name);
}

static void add_counts(weft_row *row, const weft_row *counts)
{
    row->calls += counts->calls;
    row->bytes += counts->bytes;
    row->nanoseconds += counts->nanoseconds;
}

static void count_site(const void *node, VISIT visit, void *unused)
{
    (void)unused;
    const site *each = *(site *const *)node;
    if (visit != postorder && visit != leaf)
        return;
    const char *line = weft_own_source_line(each->caller);
    add_counts(row_for(weft_label("%s at %s", each->function, line), WEFT_ROW_SITE), &each->counts);
    add_counts(row_for(each->function, WEFT_ROW_FUNCTION), &each->counts);
}

static void copy_row(const void *node, VISIT visit, void *context)
{
    weft_row **next = context;
    const weft_row *row = *(weft_row *const *)node;
    if ((visit == postorder || visit == leaf) && row->calls > 0)
        *(*next)++ = *row;
}

void weft_profile_take(weft_rank_profile *taken, weft_row **row_list, weft_flow **flows)
{
    twalk_r(sites, count_site, NULL);
    *taken = ours;
    taken->in_mpi = weft_min(ours.in_mpi, ours.nanoseconds);
    taken->takeovers = weft_thread_counted.takeovers;
    taken->in_background = weft_thread_counted.busy_ns;
    snprintf(taken->host, sizeof taken->host, "%s", weft_our_job->host);
    snprintf(taken->program, sizeof taken->program, "%s", program_invocation_short_name);
    list_transports(taken->transports, sizeof taken->transports);
    weft_row *next = *row_list = weft_diagnosis_allocate((size_t)ours.row_count, sizeof *next);
    twalk_r(rows, copy_row, &next);
    taken->row_count = next - *row_list;
    int cells = weft_our_job->size * WEFT_FLOW_KINDS;
    *flows = weft_diagnosis_allocate((size_t)cells, sizeof **flows);
    for (int cell = 0; cell < cells; cell++)
        if (traffic[cell] > 0)
            (*flows)[taken->flow_count++] = (weft_flow){cell % WEFT_FLOW_KINDS, weft_our_job->rank,
                                                        cell / WEFT_FLOW_KINDS, traffic[cell]};
}
