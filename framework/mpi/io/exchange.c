/* Drives the rounds of a file's collective transfers: in the call, or from completion callbacks.
   One transfer runs at a time, so all ranks start the communicator's collectives in one order. */
#include "mpi/io/exchange.h"

#include <weft/table.h>

#include "mpi/io/round.h"
#include "progress/progress.h"
#include "progress/request.h"

typedef struct weft_exchange {
    weft_rounds rounds;
    weft_file *file;
    weft_file_transfer *queue, **end_of_queue;
    bool escorted;
    weft_table_entry entry; /* in `waiting` */
} weft_exchange;

/* Those that await a callback, by request. A collective's request has no room to say whose it is.
 */
static weft_table waiting = WEFT_TABLE_INIT(waiting);

/* One thread, the escort, makes progress for all files. It outlives its work until some call polls,
   by when the next may have started. */
static struct {
    int files;   /* that need it */
    int threads; /* that have not been collected */
    bool is_active;
} escort;

int weft_exchange_new(weft_file *file)
{
    weft_exchange *exchange = file->exchange = calloc(1, sizeof *exchange);
    if (!exchange)
        return weft_out_of_memory();
    exchange->file = file;
    exchange->end_of_queue = &exchange->queue;
    return weft_rounds_init(&exchange->rounds, file->comm->size);
}

void weft_exchange_free(weft_file *file)
{
    if (file->exchange)
        weft_rounds_clear(&file->exchange->rounds);
    free(file->exchange);
    file->exchange = NULL;
}

static bool is_drained(void *subject)
{
    const weft_exchange *exchange = subject;
    return !exchange->queue;
}

static void describe_queue(void *subject, weft_report *report)
{
    const weft_exchange *exchange = subject;
    weft_report_add(report, -1, "an earlier collective access to %s",
                    weft_path_label(exchange->file->path));
}

void weft_exchange_drain(weft_file *file)
{
    static const weft_condition drained = {is_drained, describe_queue};
    weft_wait(&drained, file->exchange);
}

static void begin(weft_rounds *rounds, weft_file_transfer *transfer, bool blocking)
{
    rounds->transfer = transfer;
    rounds->blocking = blocking;
    rounds->next = weft_rounds_propose;
}

static void take_step(weft_rounds *rounds)
{
    weft_step *step = rounds->next;
    rounds->next = NULL;
    step(rounds);
}

/* After a collective that failed, the ranks have no common ground on which to go on. */
static void accept(weft_rounds *rounds, int result)
{
    weft_transfer_note(rounds->transfer, result);
    if (rounds->call.request) {
        weft_release(&rounds->call.request->object);
        if (result != WEFT_SUCCESS)
            rounds->next = NULL;
    }
    rounds->call.request = rounds->awaited = NULL;
}

void weft_exchange_run(weft_file_transfer *transfer)
{
    weft_rounds *rounds = &transfer->file->exchange->rounds;
    weft_exchange_drain(transfer->file);
    for (begin(rounds, transfer, true); rounds->next;) {
        take_step(rounds);
        if (rounds->awaited)
            accept(rounds, weft_request_wait(rounds->awaited));
    }
    rounds->transfer = NULL;
}

static void go_on(weft_request *awaited);

static void await_callback(weft_exchange *exchange)
{
    weft_request *awaited = exchange->rounds.awaited;
    weft_table_add(&waiting, &exchange->entry, (uintptr_t)awaited, 0);
    if (weft_representation_is_users(exchange->file->view.representation))
        weft_request_then(awaited, go_on);
    else
        weft_request_then_background(awaited, go_on);
}

/* Takes steps until one must wait. Tells whether the transfer has ended. */
static bool advance(weft_exchange *exchange)
{
    weft_rounds *rounds = &exchange->rounds;
    while (rounds->next) {
        take_step(rounds);
        if (rounds->awaited) {
            await_callback(exchange);
            return false;
        }
    }
    weft_file_transfer *transfer = rounds->transfer;
    rounds->transfer = NULL;
    exchange->queue = transfer->next;
    if (!exchange->queue) {
        exchange->end_of_queue = &exchange->queue;
        escort.files -= exchange->escorted;
        exchange->escorted = false;
    }
    weft_transfer_finish(transfer);
    return true;
}

void weft_exchange_resume(weft_file *file)
{
    weft_exchange *exchange = file->exchange;
    file->unfinished++; /* so that no other thread closes it meanwhile */
    while (!exchange->rounds.transfer && exchange->queue && !exchange->queue->with_worker) {
        begin(&exchange->rounds, exchange->queue, false);
        if (!advance(exchange))
            break;
    }
    file->unfinished--;
}

static void go_on(weft_request *awaited)
{
    weft_table_entry *entry = weft_table_find(&waiting, (uintptr_t)awaited, 0);
    weft_table_remove(&waiting, entry);
    weft_exchange *exchange = WEFT_CONTAINER(entry, weft_exchange, entry);
    weft_file *file = exchange->file;
    accept(&exchange->rounds, weft_request_result(awaited));
    if (advance(exchange))
        weft_exchange_resume(file);
}

void weft_exchange_enqueue(weft_file_transfer *transfer)
{
    weft_exchange *exchange = transfer->file->exchange;
    transfer->next = NULL;
    *exchange->end_of_queue = transfer;
    exchange->end_of_queue = &transfer->next;
    weft_exchange_resume(transfer->file);
}

static bool needs_no_escort(void *unused)
{
    (void)unused;
    return escort.files == 0;
}

static void accompany(weft_errand *errand)
{
    (void)errand;
    static const weft_condition unneeded = {.holds = needs_no_escort};
    weft_lock();
    while (escort.files > 0) /* more may be queued before we have the lock again */
        weft_wait_in_background(&unneeded, NULL);
    escort.is_active = false;
    weft_unlock();
}

static void collect_escort(weft_task *task)
{
    escort.threads--;
    free(WEFT_CONTAINER(task, weft_errand, finish));
}

/* Without a thread, the transfers advance in the program's calls. */
static void start_escort(void)
{
    weft_errand *errand = malloc(sizeof *errand);
    if (!errand)
        return;
    *errand = (weft_errand){.run = accompany, .finish.run = collect_escort, .waits = true};
    escort.is_active = weft_errand_start(errand);
    if (escort.is_active)
        escort.threads++;
    else
        free(errand);
}

void weft_exchange_escort(weft_file *file)
{
    weft_exchange *exchange = file->exchange;
    if (exchange->escorted || !exchange->queue)
        return;
    exchange->escorted = true;
    escort.files++;
    if (!escort.is_active)
        start_escort();
}

bool weft_escort_is_ending(void)
{
    return escort.files == 0 && escort.threads > 0;
}
