/* Receives, probes, and the messages that a matched probe has claimed. */
#include "mpi/errors/raise.h"
#include "mpi/pt2pt/messages.h"
#include "pml/transfer.h"
#include "progress/progress.h"

int weft_start_receive(const weft_transfer *transfer, void *claim, weft_request **started)
{
    weft_request *request = *started =
        weft_request_take(&weft_held_receive_ops, transfer->comm ? &transfer->comm->object : NULL);
    if (!request)
        return WEFT_ERR_NO_MEM;
    weft_transfer_copy(&request->transfer, transfer);
    weft_retain(&transfer->type->object);
    if (claim)
        weft_pml.start_claimed(request, claim);
    else
        weft_launch_receive(request);
    if (weft_request_needs_progress(request))
        weft_request_begin_async(request);
    return WEFT_SUCCESS;
}

int weft_recv_init(void *buffer, int64_t count, weft_datatype *type, int source, int tag,
                   weft_comm *comm, weft_request **request)
{
    return weft_persistent_new(&weft_held_receive_ops,
                               weft_transfer_of(buffer, count, type, source, tag, comm), request);
}

typedef struct search {
    weft_transfer pattern;
    weft_status *status;
    void **claim;
    int result;
} search;

static bool search_ends(void *subject)
{
    search *probe = subject;
    probe->result = weft_pml_probe(&probe->pattern, probe->status, probe->claim);
    return probe->result != WEFT_AGAIN;
}

static void describe_search(void *subject, weft_report *report)
{
    weft_transfer_describe(&((search *)subject)->pattern, "a message from", report);
}

/* Waits for a message, unless `found` is given. */
static int find(int source, int tag, weft_comm *comm, bool *found, weft_status *status,
                void **claim)
{
    search probe = {weft_transfer_of(NULL, 0, WEFT_TYPE(BYTE), source, tag, comm), status, claim,
                    WEFT_AGAIN};
    if (!found) {
        weft_wait(&(const weft_condition){search_ends, describe_search}, &probe);
        return probe.result;
    }
    if (!search_ends(&probe)) {
        weft_progress_or_yield();
        search_ends(&probe);
    }
    *found = probe.result == WEFT_SUCCESS;
    return probe.result == WEFT_AGAIN ? WEFT_SUCCESS : probe.result;
}

int weft_probe(int source, int tag, weft_comm *comm, weft_status *status)
{
    return find(source, tag, comm, NULL, status, NULL);
}

int weft_iprobe(int source, int tag, weft_comm *comm, bool *found, weft_status *status)
{
    return find(source, tag, comm, found, status, NULL);
}

struct weft_message {
    weft_object object;
    weft_comm *comm; /* NULL in MPI_MESSAGE_NO_PROC */
    int source, tag;
    void *claim;
};

static void destroy_message(weft_object *object)
{
    weft_release(&((struct weft_message *)object)->comm->object);
}

static weft_pool messages = {.kind = WEFT_KIND_MESSAGE,
                             .object_bytes = sizeof(struct weft_message),
                             .destroy = destroy_message};

static struct weft_message no_proc = {.source = WEFT_PROC_NULL};

__attribute__((constructor)) static void predefine(void)
{
    weft_object_predefine(&no_proc.object, WEFT_KIND_MESSAGE, WEFT_ID_MESSAGE_NO_PROC);
}

int weft_improbe(int source, int tag, weft_comm *comm, bool *found, struct weft_message **message,
                 weft_status *status)
{
    if (source == WEFT_PROC_NULL) {
        weft_retain(&no_proc.object);
        *message = &no_proc;
        return find(source, tag, comm, found, status, NULL);
    }
    /* It is made first, since a claimed message cannot be given back. */
    struct weft_message *made = weft_object_new(&messages);
    if (!made)
        return WEFT_ERR_NO_MEM;
    made->comm = comm;
    weft_retain(&comm->object);
    int result = find(source, tag, comm, found, status, &made->claim);
    if (result == WEFT_SUCCESS && (!found || *found)) {
        made->source = status->source;
        made->tag = status->tag;
        *message = made;
    } else {
        weft_release(&made->object);
    }
    return result;
}

int weft_mprobe(int source, int tag, weft_comm *comm, struct weft_message **message,
                weft_status *status)
{
    return weft_improbe(source, tag, comm, NULL, message, status);
}

int weft_imrecv(void *buffer, int64_t count, weft_datatype *type, struct weft_message **message,
                weft_request **request)
{
    struct weft_message *taken = *message;
    weft_transfer transfer =
        weft_transfer_of(buffer, count, type, taken->source, taken->tag, taken->comm);
    WEFT_TRY(weft_start_receive(&transfer, taken->claim, request));
    weft_object_retract(&taken->object);
    weft_release(&taken->object);
    *message = NULL;
    return WEFT_SUCCESS;
}

int weft_mrecv(void *buffer, int64_t count, weft_datatype *type, struct weft_message **message,
               weft_status *status)
{
    weft_request *request;
    WEFT_TRY(weft_imrecv(buffer, count, type, message, &request));
    int result = weft_request_wait(request);
    *status = request->status;
    if (result != WEFT_SUCCESS)
        weft_blame(request->owner);
    weft_request_drop(request);
    return result;
}
