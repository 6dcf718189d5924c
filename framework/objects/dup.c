/* New communicators with the members of an old one: only context ids are exchanged. */
#include "objects/attribute.h"
#include "objects/construct.h"
#include "pml/transfer.h"
#include "runtime/comm.h"
#include "runtime/topology.h"

#include <stdlib.h>
#include <sys/queue.h>
#include <weft/collectives.h>

enum { FEW_PEERS = 256 };

static int gather_contexts(weft_comm *comm, const uint32_t *ours, uint32_t *all, weft_call *call)
{
    return weft_allgather(ours, 1, WEFT_TYPE(UINT32_T), all, 1, WEFT_TYPE(UINT32_T), comm, call);
}

static int seat_as_in(weft_comm *comm, weft_comm *draft)
{
    uint32_t few[FEW_PEERS], ours = weft_draft_context(draft);
    uint32_t *all =
        comm->peer_count <= FEW_PEERS ? few : calloc((size_t)comm->peer_count, sizeof *all);
    int result = all ? gather_contexts(comm, &ours, all, NULL) : weft_out_of_memory();
    if (result == WEFT_SUCCESS)
        result = weft_comm_seat(draft, comm->group, comm->peers, all);
    if (all != few)
        free(all);
    return result;
}

int weft_comm_clone(weft_comm *comm, weft_comm **clone)
{
    weft_comm *draft = *clone = weft_comm_draft(comm->local != NULL);
    int local = comm->local ? seat_as_in(comm->local, draft ? draft->local : NULL) : WEFT_SUCCESS;
    int result = seat_as_in(comm, draft);
    return weft_comm_keep_if(result == WEFT_SUCCESS ? local : result, clone);
}

/* Hints are not inherited. */
static int furnish(weft_comm *copy, weft_comm *comm, const weft_info *info)
{
    copy->topology = comm->topology;
    if (copy->topology)
        copy->topology->references++;
    WEFT_TRY(weft_comm_inherit(copy, comm));
    WEFT_TRY(weft_comm_set_info(copy, info));
    return weft_attributes_copy(&comm->object, &copy->object);
}

int weft_comm_dup_with_info(weft_comm *comm, const weft_info *info, weft_comm **made)
{
    WEFT_TRY(weft_comm_clone(comm, made));
    return weft_comm_keep_if(furnish(*made, comm, info), made);
}

int weft_comm_dup(weft_comm *comm, weft_comm **made)
{
    return weft_comm_dup_with_info(comm, NULL, made);
}

/* The ids of one group, on their way for MPI_Comm_idup. An intercommunicator has two. */
typedef struct exchange {
    TAILQ_ENTRY(exchange) link;
    weft_request *whole, *gathering;
    weft_comm *copy; /* NULL if it could not be drafted */
    uint32_t ours, all[];
} exchange;

static TAILQ_HEAD(, exchange) exchanges = TAILQ_HEAD_INITIALIZER(exchanges);

/* The first exchange of a request, or with `gathering` the one that it belongs to. */
static exchange *find_exchange(const weft_request *request)
{
    exchange *each = TAILQ_FIRST(&exchanges);
    while (each && each->whole != request && each->gathering != request)
        each = TAILQ_NEXT(each, link);
    return each;
}

static void describe(weft_request *request, weft_report *report)
{
    weft_request *gathering = find_exchange(request)->gathering;
    gathering->ops->describe(gathering, report);
}

/* A request is complete when its last part has ended. Starting it counts as one. */
static uint64_t *parts_left(weft_request *whole)
{
    return &whole->scratch[0];
}

static void end_part(weft_request *whole, int result)
{
    weft_request_set_error(whole, result);
    if (--*parts_left(whole) == 0)
        weft_request_complete(whole);
}

static int take_contexts(const exchange *ended)
{
    WEFT_TRY(weft_request_result(ended->gathering));
    if (!ended->copy || !ended->copy->group)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_check_contexts(ended->all, ended->copy->peer_count));
    return weft_comm_set_contexts(ended->copy, ended->all);
}

static void end_exchange(weft_request *gathering)
{
    exchange *ended = find_exchange(gathering);
    TAILQ_REMOVE(&exchanges, ended, link);
    end_part(ended->whole, take_contexts(ended));
    if (ended->copy)
        weft_release(&ended->copy->object);
    weft_release(&gathering->object);
    free(ended);
}

static int start_exchange(weft_comm *comm, weft_comm *copy, weft_request *whole)
{
    exchange *started = malloc(sizeof *started + (size_t)comm->peer_count * sizeof(uint32_t));
    if (!started)
        return weft_out_of_memory();
    *started = (exchange){.whole = whole, .copy = copy, .ours = weft_draft_context(copy)};
    weft_call call = {0};
    int result = gather_contexts(comm, &started->ours, started->all, &call);
    if (result != WEFT_SUCCESS) {
        free(started);
        return result;
    }
    started->gathering = call.request;
    TAILQ_INSERT_TAIL(&exchanges, started, link);
    ++*parts_left(whole);
    if (copy)
        weft_retain(&copy->object);
    weft_request_then(call.request, end_exchange);
    return weft_comm_seat(copy, comm->group, comm->peers, NULL);
}

static int start_dup(weft_comm *comm, const weft_info *info, weft_comm *copy, weft_request *whole)
{
    int local =
        comm->local ? start_exchange(comm->local, copy ? copy->local : NULL, whole) : WEFT_SUCCESS;
    WEFT_TRY(start_exchange(comm, copy, whole));
    WEFT_TRY(local);
    return furnish(copy, comm, info);
}

int weft_comm_idup_with_info(weft_comm *comm, const weft_info *info, weft_comm **made,
                             weft_request **request)
{
    static const weft_request_ops ops = {.describe = describe};
    weft_request *whole = weft_request_new(&ops, &comm->object);
    if (!whole)
        return WEFT_ERR_NO_MEM;
    *parts_left(whole) = 1;
    *made = weft_comm_draft(comm->local != NULL);
    int result = start_dup(comm, info, *made, whole);
    end_part(whole, WEFT_SUCCESS);
    if (result == WEFT_SUCCESS)
        *request = whole;
    else
        weft_request_abandon(whole);
    return weft_comm_keep_if(result, made);
}

int weft_comm_idup(weft_comm *comm, weft_comm **made, weft_request **request)
{
    return weft_comm_idup_with_info(comm, NULL, made, request);
}
