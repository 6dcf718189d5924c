/* The targets and their keys. An origin asks for a key when it first accesses a target, so a window
   needs neither a table of all keys nor a collective to exchange them. */
#include <stdlib.h>
#include <weft/pml.h>

#include "rdma.h"

enum { TAG_KEY_REQUEST, TAG_KEY };

static weft_transfer transfer_with(const window *win, int rank, int tag, part_key *key,
                                   size_t bytes)
{
    return (weft_transfer){.buffer = key,
                           .count = (int64_t)bytes,
                           .type = WEFT_TYPE(BYTE),
                           .comm = win->osc->comm,
                           .peer = rank,
                           .tag = tag,
                           .lane = WEFT_LANE_SERVER};
}

/* One request serves in turn to receive a query and to send the key. */
static void serve(weft_request *request)
{
    window *win = WEFT_CONTAINER(request, window, key_server);
    bool was_asked = win->server_state == SERVER_LISTENING;
    int result = weft_request_result(request);
    if (win->is_closing || (was_asked && result != WEFT_SUCCESS)) {
        win->server_state = SERVER_STOPPED;
    } else if (was_asked) {
        win->server_state = SERVER_REPLYING;
        request->transfer = transfer_with(win, request->status.source, TAG_KEY, &win->key,
                                          offsetof(part_key, key.words) + win->key.key.bytes);
        weft_pml_start_send(request);
        weft_request_then_background(request, serve);
    } else {
        key_server_start(win);
    }
}

void key_server_start(window *win)
{
    win->server_state = SERVER_LISTENING;
    win->key_server.transfer = transfer_with(win, WEFT_ANY_SOURCE, TAG_KEY_REQUEST, NULL, 0);
    weft_pml_start_receive(&win->key_server);
    weft_request_then_background(&win->key_server, serve);
}

static bool has_stopped(void *subject)
{
    return ((window *)subject)->server_state == SERVER_STOPPED;
}

static void describe_server(void *subject, weft_report *report)
{
    const weft_osc *osc = ((window *)subject)->osc;
    weft_osc_report(osc, report, -1, "the delivery of the key of", osc->comm->rank);
}

void key_server_stop(window *win)
{
    win->is_closing = true;
    if (win->server_state == SERVER_LISTENING)
        weft_pml_cancel(&win->key_server);
    weft_wait(&(weft_condition){has_stopped, describe_server}, win);
}

/* A key that cannot be used leaves the target to be served by messages. */
static void unpack_key(target *to)
{
    const window *win = to->window;
    to->awaits_key = false;
    if (to->key.key.bytes && memcmp(to->key.btl, win->key.btl, sizeof win->key.btl) == 0 &&
        win->btl->unpack_key(to->peer->link.peer, &to->key.key, &to->remote) != WEFT_SUCCESS) {
        to->remote = NULL;
        weft_log(&weft_this_component, 1, "no RDMA to rank %d: %s", to->rank, weft_message());
    }
}

static void on_key(weft_request *reply)
{
    operation *lookup = reply->context;
    target *to = lookup->target;
    int result = weft_request_result(reply);
    if (result != WEFT_SUCCESS || reply->status.cancelled)
        to->key.key.bytes = 0;
    unpack_key(to);
    /* The access that started the lookup has gone by messages, and reports a lost target itself. */
    operation_end(lookup, WEFT_SUCCESS);
}

static void on_key_request_sent(weft_request *request)
{
    target *to = WEFT_CONTAINER(request, target, key_request);
    if (weft_request_result(request) != WEFT_SUCCESS && !to->key_reply.done)
        weft_pml_cancel(&to->key_reply);
    weft_request_then_background(&to->key_reply, on_key);
}

static void request_key(operation *lookup)
{
    target *to = lookup->target;
    to->awaits_key = true;
    to->key_reply.context = lookup;
    to->key_reply.transfer = transfer_with(to->window, to->rank, TAG_KEY, &to->key, sizeof to->key);
    to->key_request.transfer = transfer_with(to->window, to->rank, TAG_KEY_REQUEST, NULL, 0);
    weft_pml_start_receive(&to->key_reply);
    weft_pml_start_send(&to->key_request);
    weft_request_then_background(&to->key_request, on_key_request_sent);
}

target *target_find(const window *win, int rank)
{
    weft_table_entry *entry = weft_table_find(&win->target_table, 0, rank);
    return entry ? WEFT_CONTAINER(entry, target, by_rank) : NULL;
}

int target_get(window *win, int rank, target **found)
{
    if (WEFT_LIKELY(*found = target_find(win, rank)))
        return WEFT_SUCCESS;
    weft_peer *peer = weft_peer_get(weft_group_proc(win->osc->comm->group, rank));
    target *to = peer ? malloc(sizeof *to) : NULL;
    if (!to)
        return weft_out_of_memory();
    *to = (target){.window = win, .rank = rank, .peer = peer};
    operation *lookup;
    if (operation_new(to, KEY_LOOKUP, NULL, &lookup) != WEFT_SUCCESS) {
        free(to);
        return WEFT_ERR_NO_MEM;
    }
    SLIST_INSERT_HEAD(&win->targets, to, next);
    weft_table_add(&win->target_table, &to->by_rank, 0, rank);
    request_key(lookup);
    *found = to;
    return WEFT_SUCCESS;
}

void targets_free(window *win)
{
    for (target *to; (to = SLIST_FIRST(&win->targets)); free(to)) {
        SLIST_REMOVE_HEAD(&win->targets, next);
        if (to->remote)
            win->btl->release_key(to->remote);
    }
    weft_table_reset(&win->target_table);
}
