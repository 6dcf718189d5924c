/* Which calls and communicators are checked, and what is left over at the end. */
#include "diagnosis/check/check.h"

#include "datatype/types.h"
#include "diagnosis/deadlock/deadlock.h"
#include "object/pool.h"
#include "proc/comm.h"
#include "proc/runtime.h"
#include "util/log.h"
#include "util/source_line.h"
#include "util/text.h"
#include "util/words.h"

#include <inttypes.h>
#include <search.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/collectives.h>

enum { MAX_LISTED = 10, CACHED_LOCATIONS = 251 };

int64_t weft_check_waits;
bool weft_check_forces_sends, weft_check_requires_portability;

static void *checked_comms;

_Noreturn void weft_check_fail(const char *format, ...)
{
    char text[WEFT_MESSAGE_BYTES] = "check: ";
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, sizeof text - used, format, arguments);
    va_end(arguments);
    weft_runtime_abort(1, text);
}

static bool sites_are_equal(weft_call_site first, weft_call_site second)
{
    return weft_caller_of(&first) == weft_caller_of(&second) && first.function == second.function;
}

weft_location weft_location_of(weft_call_site site)
{
    static struct {
        weft_call_site site;
        weft_location location;
    } * kept;
    if (!kept)
        kept = weft_diagnosis_allocate(CACHED_LOCATIONS, sizeof *kept);
    size_t slot = (uintptr_t)weft_caller_of(&site) % CACHED_LOCATIONS;
    if (!sites_are_equal(kept[slot].site, site)) {
        kept[slot].site = site;
        snprintf(kept[slot].location.text, sizeof kept[slot].location.text, "%s at %s",
                 site.function, weft_own_source_line((uintptr_t)weft_caller_of(&site)));
    }
    return kept[slot].location;
}

weft_signature weft_signature_of(weft_block_size block)
{
    if (!block.type)
        return (weft_signature){.bytes = -1};
    int64_t bytes = weft_block_bytes(block);
    const weft_object *type = &block.type->object;
    return (weft_signature){.bytes = bytes,
                            .hash = weft_datatype_prefix_of_bytes(block.type, bytes).hash,
                            .count = block.count,
                            .type_id = weft_object_is_predefined(type) ? type->index : -1,
                            .is_packed = block.type->element == WEFT_TYPE(PACKED)};
}

const char *weft_signature_label(const weft_signature *signature)
{
    const weft_object *type = weft_object_at(WEFT_KIND_DATATYPE, signature->type_id);
    if (type)
        return weft_label("%" PRId64 " %s", signature->count,
                          weft_datatype_label((const weft_datatype *)type));
    return weft_label("%" PRId64 " bytes of a derived type", signature->bytes);
}

static int compare_addresses(const void *left, const void *right)
{
    return ((uintptr_t)left > (uintptr_t)right) - ((uintptr_t)left < (uintptr_t)right);
}

bool weft_comm_is_checked(const weft_comm *comm)
{
    return tfind(comm, &checked_comms, compare_addresses) != NULL;
}

static void forget_comm(weft_comm *comm)
{
    tdelete(comm, &checked_comms, compare_addresses);
}

/* A connected job may run without the check, and would not understand its messages. */
static bool all_are_checked(const weft_group *group)
{
    for (int rank = 0; rank < group->size; rank++) {
        weft_proc process = weft_group_proc(group, rank);
        if (process == weft_our_job->rank)
            continue;
        weft_diagnosis_require(weft_card_fetch(process));
        if (!weft_card_address(process, WEFT_CHECK_CARD_ENTRY, NULL))
            return false;
    }
    return true;
}

static bool start_checking(weft_comm *comm)
{
    if (weft_comm_is_checked(comm))
        return true;
    if (!all_are_checked(comm->group) || !all_are_checked(comm->peers))
        return false;
    if (!tsearch(comm, &checked_comms, compare_addresses))
        weft_diagnosis_require(weft_out_of_memory());
    return true;
}

/* The name under which a call counts in a communicator's order of collectives, or NULL. */
static const char *collective_name(const weft_seen_call *call)
{
    static const char *const constructors[] = {
        "MPI_Cart_create",        "MPI_Cart_sub",           "MPI_Comm_accept",
        "MPI_Comm_connect",       "MPI_Comm_create",        "MPI_Comm_dup",
        "MPI_Comm_dup_with_info", "MPI_Comm_idup",          "MPI_Comm_idup_with_info",
        "MPI_Comm_split",         "MPI_Comm_split_type",    "MPI_Dist_graph_create",
        "MPI_File_open",          "MPI_Graph_create",       "MPI_Dist_graph_create_adjacent",
        "MPI_Intercomm_create",   "MPI_Intercomm_merge",    "MPI_Win_allocate",
        "MPI_Win_create",         "MPI_Win_create_dynamic", "MPI_Win_allocate_shared",
        "MPI_Comm_spawn",         "MPI_Comm_spawn_multiple"};
    if (call->collective || !call->made)
        return call->collective;
    for (size_t index = 0; index < sizeof constructors / sizeof *constructors; index++) {
        const char *name = constructors[index], *function = weft_current_call.function;
        const char *suffix = weft_word_after(function, name);
        if (strcmp(function, name) == 0 || (suffix && strcmp(suffix, "c") == 0))
            return name;
    }
    return NULL;
}

static void before(weft_seen_call *call)
{
    weft_comm *comm = weft_comm_of_call(call);
    const char *name = comm ? collective_name(call) : NULL;
    bool is_message = weft_call_is_message(call);
    if (is_message && call->form == WEFT_BLOCKING)
        weft_check_blocking_receive(call);
    bool communicates = name || is_message || strcasestr(weft_current_call.function, "probe");
    if (comm && communicates && start_checking(comm) && name)
        weft_check_collective(call, comm, name);
}

static void after(weft_seen_call *call, int error, weft_tracked *request)
{
    (void)error;
    if (request)
        weft_check_choose_buffers(call, request);
}

static const char *deadlock_note(void)
{
    return weft_check_waits > 0 ? "check: sends wait for their receives here, and collectives for "
                                  "all ranks; a job that ends without that depends on buffering"
                                : NULL;
}

static void fail_nonstandard(const char *what)
{
    what = strdupa(what); /* finding the location takes labels too */
    weft_check_fail("%s is not standard MPI: %s; check_portability=off allows it",
                    weft_location_of(weft_current_call).text, what);
}

void weft_check_start(void)
{
    static weft_inspector inspector = {
        before, after, weft_check_guard_buffers, weft_check_release_buffers, {0}};
    weft_inspector_add(&inspector);
    weft_comm_on_destroy(forget_comm);
    weft_deadlock_remark = deadlock_note;
    if (weft_check_requires_portability)
        weft_nonstandard_hook = fail_nonstandard;
}

static void report_unfinished(weft_tracked *entry, void *context)
{
    int *count = context;
    bool is_message = entry->object->kind == WEFT_KIND_MESSAGE;
    if ((!is_message && !entry->in_flight) || ++*count > MAX_LISTED)
        return;
    if (is_message)
        weft_say("check: the message that %s matched was never received",
                 weft_location_of(entry->made).text);
    else
        weft_say("check: the request of %s is unfinished: no wait or test has completed it",
                 weft_location_of(entry->started).text);
}

typedef struct leaks {
    size_t count;
    struct {
        weft_call_site site;
        int kind, handles;
    } sites[MAX_LISTED];
    int others;
} leaks;

static void count_leak(weft_tracked *entry, void *context)
{
    leaks *all = context;
    weft_object *object = entry->object;
    if (object->kind == WEFT_KIND_SESSION ||
        (object->kind == WEFT_KIND_DATATYPE &&
         weft_datatype_check_freeable((weft_datatype *)object) != WEFT_SUCCESS))
        return;
    size_t index = 0;
    while (index < all->count && !sites_are_equal(all->sites[index].site, entry->made))
        index++;
    all->others += index == MAX_LISTED;
    if (index < MAX_LISTED) {
        all->count += index == all->count;
        all->sites[index].site = entry->made;
        all->sites[index].kind = object->kind;
        all->sites[index].handles++;
    }
    weft_tracked_forget(entry);
}

/* A rank prints its leaks only if they differ from rank 0's. */
static void note_leaks(weft_comm *world, bool is_last)
{
    leaks all = {0};
    struct {
        char lines[MAX_LISTED + 1][192];
    } ours = {0}, first;
    if (is_last)
        weft_tracked_visit(count_leak, &all);
    for (size_t index = 0; index < all.count; index++) {
        int handles = all.sites[index].handles;
        snprintf(ours.lines[index], sizeof *ours.lines, "%d %s%s from %s %s never freed", handles,
                 weft_kind_name(all.sites[index].kind), handles > 1 ? "s" : "",
                 weft_location_of(all.sites[index].site).text, handles > 1 ? "were" : "was");
    }
    if (all.others > 0)
        sprintf(ours.lines[MAX_LISTED], "%d more handles were never freed", all.others);
    first = ours;
    if (world)
        weft_diagnosis_require(weft_bcast(&first, sizeof first, WEFT_TYPE(BYTE), 0, world, NULL));
    if (world && world->rank > 0 && memcmp(&first, &ours, sizeof ours) == 0)
        return;
    for (int line = 0; line <= MAX_LISTED && *ours.lines[line]; line++)
        weft_say("check: note: %s", ours.lines[line]);
}

/* The program posts no more receives, so any message that arrives is unreceived. */
static bool take_unreceived(void)
{
    bool took = false;
    for (int id = WEFT_ID_COMM_WORLD; id <= WEFT_ID_COMM_SELF; id++)
        if (weft_predefined[id] && start_checking((weft_comm *)weft_predefined[id]))
            took |= weft_check_take_unreceived((weft_comm *)weft_predefined[id]);
    for (weft_comm *comm = weft_comm_after(NULL); comm; comm = weft_comm_after(comm))
        if (comm->object.handles > 0 && start_checking(comm))
            took |= weft_check_take_unreceived(comm);
    return took;
}

static void synchronize(weft_comm *world)
{
    if (world)
        weft_check_collective(&(weft_seen_call){0}, world, "MPI_Finalize");
}

/* After each rank's sends have matched and the ranks have synchronized again, no message is in
   flight. Before the first synchronization a sender may still cancel its message. But a send that
   we made synchronous keeps its rank from getting there, so then messages are taken from the start.
 */
static int count_leftovers(weft_comm *world)
{
    weft_source unreceived = {.poll = take_unreceived};
    int count = 0;
    weft_tracked_visit(report_unfinished, &count);
    if (weft_check_forces_sends)
        weft_source_add(&unreceived);
    synchronize(world);
    if (!weft_check_forces_sends)
        weft_source_add(&unreceived);
    if (count == 0)
        weft_check_await_sends();
    synchronize(world);
    if (count == 0)
        weft_check_await_collectives();
    while (weft_progress())
        continue;
    weft_source_remove(&unreceived);
    return count + weft_check_count_unreceived();
}

void weft_check_finalize(weft_comm *world, bool is_last)
{
    if (world && !start_checking(world))
        world = NULL;
    int64_t ours = is_last ? count_leftovers(world) : 0, all = ours;
    for (int round = 0; !is_last && round < 2; round++) /* as many as count_leftovers has */
        synchronize(world);
    if (world)
        weft_diagnosis_require(
            weft_allreduce(&ours, &all, 1, WEFT_TYPE(INT64_T), WEFT_OP(SUM), world, NULL));
    if (all > 0)
        weft_check_fail("%s finds %" PRId64 " unreceived message%s or unfinished request%s",
                        weft_location_of(weft_current_call).text, all, all > 1 ? "s" : "",
                        all > 1 ? "s" : "");
    note_leaks(world, is_last);
}
