/* Shows what a program does with its windows. It wraps the next osc, and each rank prints a line
   for a window when that is freed. With osc_base_verbose=20 it also prints each operation. */
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <weft/osc.h>

enum { EACH_OPERATION = 20 }; /* a level of verbosity */

typedef struct trace {
    weft_osc *next;
    int number; /* among this process's windows */
    int64_t puts, gets, atomics, bytes, flushes, locks;
    double waited; /* seconds, in flushes and for locks */
} trace;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* osc->direct stays false, so that every access comes here. */
static int open_trace(weft_osc *osc)
{
    static int windows;
    weft_osc *next;
    WEFT_TRY(weft_osc_open_next(osc, &next));
    trace *kept = osc->state = malloc(sizeof *kept);
    if (!kept) {
        weft_osc_close(next);
        return weft_out_of_memory();
    }
    *kept = (trace){.next = next, .number = ++windows};
    return WEFT_SUCCESS;
}

static void close_trace(weft_osc *osc)
{
    trace *kept = osc->state;
    weft_log(&weft_this_component, 0,
             "window %d: %" PRId64 " puts, %" PRId64 " gets, %" PRId64 " atomics, %" PRId64
             " bytes; %" PRId64 " locks and %" PRId64 " flushes took %.6f s",
             kept->number, kept->puts, kept->gets, kept->atomics, kept->bytes, kept->locks,
             kept->flushes, kept->waited);
    weft_osc_close(kept->next);
    free(kept);
}

static void note(trace *kept, const char *what, int64_t *count, const weft_access *access)
{
    int64_t bytes = access->origin.bytes + access->result.bytes;
    ++*count;
    kept->bytes += bytes;
    weft_log(&weft_this_component, EACH_OPERATION,
             "window %d: %s of %" PRId64 " bytes at offset %" PRId64 " of rank %d", kept->number,
             what, bytes, access->offset, access->rank);
}

static int transfer(weft_osc *osc, const weft_access *access)
{
    trace *kept = osc->state;
    bool is_put = access->origin.bytes > 0;
    note(kept, is_put ? "put" : "get", is_put ? &kept->puts : &kept->gets, access);
    return kept->next->ops->transfer(kept->next, access);
}

static int atomic(weft_osc *osc, const weft_access *access)
{
    trace *kept = osc->state;
    note(kept, "atomic", &kept->atomics, access);
    return kept->next->ops->atomic(kept->next, access);
}

static int timed(trace *kept, int (*operation)(weft_osc *, int, bool), int rank, bool flag)
{
    double start = now();
    int result = operation(kept->next, rank, flag);
    kept->waited += now() - start;
    return result;
}

static int flush(weft_osc *osc, int rank, bool remote)
{
    trace *kept = osc->state;
    kept->flushes++;
    return timed(kept, kept->next->ops->flush, rank, remote);
}

static int lock(weft_osc *osc, int rank, bool exclusive)
{
    trace *kept = osc->state;
    kept->locks++;
    weft_log(&weft_this_component, EACH_OPERATION, "window %d: %s lock of rank %d", kept->number,
             exclusive ? "exclusive" : "shared", rank);
    return timed(kept, kept->next->ops->lock, rank, exclusive);
}

static int unlock(weft_osc *osc, int rank, bool exclusive)
{
    trace *kept = osc->state;
    return timed(kept, kept->next->ops->unlock, rank, exclusive);
}

static int attach(weft_osc *osc, void *base, int64_t bytes)
{
    weft_osc *next = ((trace *)osc->state)->next;
    return next->ops->attach ? next->ops->attach(next, base, bytes) : WEFT_SUCCESS;
}

static void detach(weft_osc *osc, void *base, int64_t bytes)
{
    weft_osc *next = ((trace *)osc->state)->next;
    if (next->ops->detach)
        next->ops->detach(next, base, bytes);
}

WEFT_COMPONENT(osc, trace, .summary = "Counts and prints the accesses to windows", .priority = 100,
               .ops = &(const weft_osc_ops){.open = open_trace,
                                            .close = close_trace,
                                            .transfer = transfer,
                                            .atomic = atomic,
                                            .flush = flush,
                                            .lock = lock,
                                            .unlock = unlock,
                                            .attach = attach,
                                            .detach = detach});
