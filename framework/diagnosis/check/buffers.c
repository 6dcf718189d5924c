/* Guards the buffers of requests in flight: a checksum for what MPI reads, and a tree of the
   pending receives' runs of memory for what it writes. */
#include "diagnosis/check/check.h"

#include <search.h>
#include <stdlib.h>
#include <weft/util.h>

enum { RUNS_AT_ONCE = 64, CHUNK_BYTES = 4096 };

/* Those in the tree never overlap, so that overlapping can count as being equal. */
typedef struct run {
    uintptr_t start, end;
    const weft_tracked *request;
} run;

static void *pending;

static int compare_runs(const void *left, const void *right)
{
    const run *first = left, *second = right;
    return first->end <= second->start ? -1 : second->end <= first->start;
}

static void visit_runs(weft_cursor data, const weft_tracked *request, void (*visit)(run each))
{
    struct iovec runs[RUNS_AT_ONCE];
    while (weft_cursor_left(&data) > 0) {
        size_t count = weft_cursor_segments(&data, runs, RUNS_AT_ONCE, weft_cursor_left(&data));
        for (const struct iovec *each = runs; each < runs + count; each++)
            visit((run){(uintptr_t)each->iov_base, (uintptr_t)each->iov_base + each->iov_len,
                        request});
    }
}

static void expect_free(run sought)
{
    run **found = tfind(&sought, &pending, compare_runs);
    if (!found)
        return;
    weft_location ours = weft_location_of(weft_current_call);
    if ((*found)->request == sought.request)
        weft_check_fail("the datatype of the receive in %s overlaps itself", ours.text);
    weft_check_fail("receive buffers overlap: that of %s, and that of %s, which is still pending",
                    ours.text, weft_location_of((*found)->request->started).text);
}

static void add_run(run added)
{
    expect_free(added);
    run *kept = weft_diagnosis_allocate(1, sizeof *kept);
    *kept = added;
    if (!tsearch(kept, &pending, compare_runs))
        weft_diagnosis_require(weft_out_of_memory());
}

static void remove_run(run removed)
{
    run *kept = *(run **)tfind(&removed, &pending, compare_runs);
    tdelete(kept, &pending, compare_runs);
    free(kept);
}

/* Each step is a bijection, so a change to one word always shows. */
static uint64_t checksum_of(weft_cursor data)
{
    uint64_t sum = 0, words[CHUNK_BYTES / 8];
    for (int64_t bytes; (bytes = weft_cursor_left(&data)) > 0;) {
        bytes = weft_min(bytes, CHUNK_BYTES);
        words[(bytes - 1) / 8] = 0;
        weft_cursor_pack(&data, words, bytes);
        for (int64_t word = 0; 8 * word < bytes; word++) {
            sum = (sum ^ words[word]) * UINT64_C(0x9e3779b97f4a7c15);
            sum ^= sum >> 32;
        }
    }
    return sum;
}

static bool is_used(const weft_seen_buffer *buffer)
{
    return buffer->type && !buffer->counts.values && buffer->peer != WEFT_PROC_NULL;
}

/* The message of MPI_Mrecv may be MPI_MESSAGE_NO_PROC, whose buffer is never written. */
static bool receives(const weft_seen_call *call)
{
    return weft_call_is_message(call) && is_used(&call->out) && call->object;
}

static weft_cursor cursor_of(const weft_seen_buffer *buffer)
{
    return weft_cursor_of(buffer->address, buffer->count, buffer->type);
}

void weft_check_blocking_receive(const weft_seen_call *call)
{
    if (pending && receives(call))
        visit_runs(cursor_of(&call->out), NULL, expect_free);
}

static weft_cursor keep(const weft_seen_buffer *buffer, weft_datatype **type)
{
    *type = buffer->type;
    weft_retain(&buffer->type->object);
    return cursor_of(buffer);
}

/* Partitions are filled and read while their request is active. A rank without neighbours need
   not have a buffer at all. A flush or the end of an epoch hands a window's buffer back before its
   request is completed. */
void weft_check_choose_buffers(const weft_seen_call *call, weft_tracked *request)
{
    const char *function = weft_current_call.function;
    if (strstr(function, "MPI_Psend") || strstr(function, "MPI_Precv") ||
        weft_collective_is(call, "neighbor") ||
        (call->object && call->object->kind == WEFT_KIND_WIN))
        return;
    bool is_also_written = call->out.type && call->out.address == call->in.address;
    bool is_root =
        weft_collective_is(call, "bcast") &&
        call->root == (weft_comm_of_call(call)->local ? WEFT_ROOT : weft_comm_of_call(call)->rank);
    if (is_used(&call->in) && (is_root || !is_also_written))
        request->read = keep(&call->in, &request->types[0]);
    if (receives(call))
        request->written = keep(&call->out, &request->types[1]);
}

void weft_check_guard_buffers(weft_tracked *request)
{
    visit_runs(request->written, request, add_run);
    request->checksum = checksum_of(request->read);
}

void weft_check_release_buffers(weft_tracked *request, bool is_complete)
{
    visit_runs(request->written, request, remove_run);
    if (!is_complete || checksum_of(request->read) == request->checksum)
        return;
    weft_location start = weft_location_of(request->started);
    weft_check_fail("a send buffer was changed while in flight: between %s and %s", start.text,
                    weft_location_of(weft_current_call).text);
}
