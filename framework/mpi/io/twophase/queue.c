/* Drives the cycles of a file's collective accesses: in the call, or from completion callbacks.
   One access runs at a time, so all ranks start the communicator's collectives in one order. */
#include "mpi/io/twophase/queue.h"

#include <weft/table.h>

#include "mpi/io/twophase/cycle.h"
#include "progress/progress.h"
#include "progress/request.h"

typedef struct weft_twophase {
    weft_cycle cycle;
    weft_file *file;
    STAILQ_HEAD(, weft_io) queue;
    weft_table_entry entry; /* in `waiting` */
} weft_twophase;

/* The queues that await a callback, by request. A collective uses its request's `context` itself.
 */
static weft_table waiting = WEFT_TABLE_INIT(waiting);

int weft_twophase_new(weft_file *file)
{
    weft_twophase *twophase = file->twophase = calloc(1, sizeof *twophase);
    if (!twophase)
        return weft_out_of_memory();
    twophase->file = file;
    STAILQ_INIT(&twophase->queue);
    return WEFT_SUCCESS;
}

void weft_twophase_free(weft_file *file)
{
    if (file->twophase)
        weft_cycle_clear(&file->twophase->cycle);
    free(file->twophase);
    file->twophase = NULL;
}

static bool is_drained(void *subject)
{
    const weft_twophase *twophase = subject;
    return STAILQ_EMPTY(&twophase->queue);
}

static void describe_queue(void *subject, weft_report *report)
{
    const weft_twophase *twophase = subject;
    weft_report_add(report, -1, "an earlier collective access to %s",
                    weft_path_label(twophase->file->fs.path));
}

void weft_twophase_drain(weft_file *file)
{
    static const weft_condition drained = {is_drained, describe_queue};
    weft_wait(&drained, file->twophase);
}

static void begin(weft_cycle *cycle, weft_io *io, bool blocking)
{
    cycle->io = io;
    cycle->blocking = blocking;
    cycle->domain_bytes = 0;
    cycle->next = weft_cycle_begin;
}

static void take_step(weft_cycle *cycle)
{
    weft_cycle_step *step = cycle->next;
    cycle->next = NULL;
    step(cycle);
}

/* After a failed collective the ranks may disagree on the next step, so the access ends. */
static void accept(weft_cycle *cycle, int result)
{
    weft_io_record(cycle->io, result);
    if (cycle->call.request) {
        weft_release(&cycle->call.request->object);
        if (result != WEFT_SUCCESS)
            cycle->next = NULL;
    }
    cycle->call.request = cycle->awaited = NULL;
}

void weft_twophase_run(weft_io *io)
{
    weft_cycle *cycle = &io->file->twophase->cycle;
    weft_twophase_drain(io->file);
    for (begin(cycle, io, true); cycle->next;) {
        take_step(cycle);
        if (cycle->awaited)
            accept(cycle, weft_request_wait(cycle->awaited));
    }
    cycle->io = NULL;
}

static void go_on(weft_request *awaited);

static void await_callback(weft_twophase *twophase)
{
    weft_request *awaited = twophase->cycle.awaited;
    weft_table_add(&waiting, &twophase->entry, (uintptr_t)awaited, 0);
    weft_file_then(twophase->file, awaited, go_on);
}

/* Takes steps until one must wait. Tells whether the access has ended. */
static bool advance(weft_twophase *twophase)
{
    weft_cycle *cycle = &twophase->cycle;
    while (cycle->next) {
        take_step(cycle);
        if (cycle->awaited) {
            await_callback(twophase);
            return false;
        }
    }
    weft_io *io = cycle->io;
    cycle->io = NULL;
    STAILQ_REMOVE_HEAD(&twophase->queue, link);
    weft_io_finish(io);
    return true;
}

void weft_twophase_resume(weft_file *file)
{
    weft_twophase *twophase = file->twophase;
    file->unfinished++; /* so that no other thread closes it meanwhile */
    for (weft_io *io;
         !twophase->cycle.io && (io = STAILQ_FIRST(&twophase->queue)) && !io->with_worker;) {
        begin(&twophase->cycle, io, false);
        if (!advance(twophase))
            break;
    }
    file->unfinished--;
}

static void go_on(weft_request *awaited)
{
    weft_table_entry *entry = weft_table_find(&waiting, (uintptr_t)awaited, 0);
    weft_table_remove(&waiting, entry);
    weft_twophase *twophase = WEFT_CONTAINER(entry, weft_twophase, entry);
    weft_file *file = twophase->file;
    accept(&twophase->cycle, weft_request_result(awaited));
    if (advance(twophase))
        weft_twophase_resume(file);
}

void weft_twophase_enqueue(weft_io *io)
{
    STAILQ_INSERT_TAIL(&io->file->twophase->queue, io, link);
    weft_twophase_resume(io->file);
}
