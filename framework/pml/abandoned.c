/* Requests that were freed while they were under way. */
#include "pml/transfer.h"
#include "progress/report.h"
#include "util/log.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <weft/table.h>

/* One of a communicator. Those of windows and files are their owners' to wait for. */
typedef struct abandoned {
    weft_request *request;
    TAILQ_ENTRY(abandoned) link;
    weft_table_entry by_request, by_comm, by_session;
} abandoned;

enum { BY_REQUEST, BY_COMM, RECEIVES_BY_SESSION, OTHERS_BY_SESSION }; /* subkeys */

static TAILQ_HEAD(, abandoned) all = TAILQ_HEAD_INITIALIZER(all);
static weft_table table = WEFT_TABLE_INIT(table);

static weft_table_entry *oldest(const void *key, int subkey)
{
    return weft_table_find(&table, (uintptr_t)key, subkey);
}

static void end_abandoned(weft_request *request)
{
    weft_table_entry *entry = oldest(request, BY_REQUEST);
    if (entry) {
        abandoned *ended = WEFT_CONTAINER(entry, abandoned, by_request);
        TAILQ_REMOVE(&all, ended, link);
        weft_table_remove(&table, &ended->by_request);
        weft_table_remove(&table, &ended->by_comm);
        weft_table_remove(&table, &ended->by_session);
        free(ended);
    }
    if (weft_request_result(request))
        weft_say("an operation whose request was freed has failed: %s", weft_message());
    weft_request_drop(request);
}

int weft_request_abandon(weft_request *request, const struct weft_session *session)
{
    if (request->owner && request->owner->kind == WEFT_KIND_COMM) {
        abandoned *added = malloc(sizeof *added);
        if (!added)
            return weft_out_of_memory();
        added->request = request;
        TAILQ_INSERT_TAIL(&all, added, link);
        weft_table_add(&table, &added->by_request, (uintptr_t)request, BY_REQUEST);
        weft_table_add(&table, &added->by_comm, (uintptr_t)request->owner, BY_COMM);
        weft_table_add(&table, &added->by_session, (uintptr_t)session,
                       weft_request_is_receive(request) ? RECEIVES_BY_SESSION : OTHERS_BY_SESSION);
    }
    weft_request_then(request, end_abandoned);
    return WEFT_SUCCESS;
}

/* A receive that has matched must go on, since its sender waits for it. */
static void finish(weft_request *request, bool cancel_receive)
{
    weft_retain(&request->object);
    if (cancel_receive && weft_request_is_receive(request)) {
        while (!request->done && weft_progress()) {
        }
        weft_pml_cancel(request);
    }
    weft_request_await(request);
    weft_request_drop(request);
}

void weft_finish_abandoned(const struct weft_session *session, bool receives)
{
    int subkey = receives ? RECEIVES_BY_SESSION : OTHERS_BY_SESSION;
    for (weft_table_entry *entry; (entry = oldest(session, subkey));)
        finish(WEFT_CONTAINER(entry, abandoned, by_session)->request, true);
}

void weft_await_abandoned(const weft_comm *comm)
{
    for (weft_table_entry *entry; (entry = oldest(comm, BY_COMM));)
        finish(WEFT_CONTAINER(entry, abandoned, by_comm)->request, false);
}

void weft_describe_unattended(weft_report *report)
{
    for (abandoned *each = TAILQ_FIRST(&all); each; each = TAILQ_NEXT(each, link))
        each->request->ops->describe(each->request, report);
    if (report->count == 0)
        weft_report_add(report, -1, "the receivers of messages that it has sent");
}
