/* The peer table, and the one record of which peers have ended. */
#include "proc/comm.h"
#include "proc/private.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

weft_peer_table weft_peers;

static weft_table by_proc = WEFT_TABLE_INIT(by_proc);
static size_t entry_bytes = sizeof(weft_peer) + WEFT_PEER_PML_BYTES;
static SLIST_HEAD(, weft_peer_listener) listeners;

#define NOTIFY_LISTENERS(event, peer)                                                              \
    for (weft_peer_listener *each = SLIST_FIRST(&listeners); each; each = SLIST_NEXT(each, next))  \
        if (each->event)                                                                           \
    each->event(peer, each->context)

void weft_peers_listen(weft_peer_listener *listener)
{
    SLIST_INSERT_HEAD(&listeners, listener, next);
}

size_t weft_peers_reserve(size_t bytes)
{
    size_t offset = (entry_bytes + alignof(max_align_t) - 1) & -alignof(max_align_t);
    entry_bytes = offset + bytes;
    return offset;
}

weft_peer *weft_peer_find_uncached(weft_proc proc)
{
    weft_table_entry *entry = weft_table_find(&by_proc, 0, proc);
    return entry ? WEFT_CONTAINER(entry, weft_peer, entry) : NULL;
}

weft_peer *weft_peer_get(weft_proc proc)
{
    weft_peer *peer = weft_peer_find(proc);
    if (peer)
        return peer;
    if (!(peer = calloc(1, entry_bytes))) {
        (void)weft_out_of_memory();
        return NULL;
    }
    peer->link.peer = proc;
    weft_table_add(&by_proc, &peer->entry, 0, proc);
    /* A lookup matters most for shared memory, so a local peer displaces a remote one. */
    weft_peer **slot = &weft_peers.cache[(uint32_t)proc % WEFT_PEER_CACHE_SLOTS];
    if (!*slot || weft_proc_local_rank(proc) >= 0)
        *slot = peer;
    SLIST_INSERT_HEAD(&weft_peers.in_use, peer, in_use);
    NOTIFY_LISTENERS(added, peer);
    return peer;
}

void weft_peer_watch(weft_peer *peer)
{
    /* Shared memory shows the end of a local process without any traffic. */
    if (peer->state == WEFT_PEER_ALIVE && !weft_local_peer_is_watched(peer)) {
        NOTIFY_LISTENERS(watch, peer);
    }
}

static void notify_listeners(weft_task *task)
{
    weft_peer *peer = WEFT_CONTAINER(task, weft_peer, notification);
    NOTIFY_LISTENERS(ended, peer);
    weft_relative_release(peer);
}

int weft_peers_announce_relative(weft_peer *peer)
{
    weft_peer_listener *each;
    SLIST_FOREACH (each, &listeners, next)
        if (each->relative_met)
            WEFT_TRY(each->relative_met(peer, peer->local_rank, each->context));
    return WEFT_SUCCESS;
}

static void record_end(weft_proc proc, weft_peer_state state)
{
    char *failure = state == WEFT_PEER_LOST ? strdup(weft_message()) : NULL;
    weft_peer *peer = weft_peer_get(proc);
    if (!peer || peer->state != WEFT_PEER_ALIVE) {
        free(failure);
        return;
    }
    if (state == WEFT_PEER_LOST)
        weft_local_peer_probe(peer);
    peer->state = state;
    peer->failure = failure;
    weft_peers.lost_count += state == WEFT_PEER_LOST;
    peer->notification.run = notify_listeners;
    weft_defer_background(&peer->notification);
}

void weft_peer_lose(weft_proc proc)
{
    record_end(proc, WEFT_PEER_LOST);
}

void weft_peer_exit(weft_proc proc)
{
    record_end(proc, WEFT_PEER_EXITED);
}

int weft_peer_check(const weft_peer *peer)
{
    if (peer->state == WEFT_PEER_ALIVE)
        return WEFT_SUCCESS;
    if (peer->failure)
        return weft_error(WEFT_ERR_PROC_ABORTED, "%s", peer->failure);
    return weft_error(WEFT_ERR_PROC_ABORTED, "%s %s", weft_proc_label(peer->link.peer),
                      peer->state == WEFT_PEER_LOST ? "is lost" : "has finalized MPI and exited");
}

int weft_peers_check_source(const weft_transfer *pattern)
{
    bool any = pattern->peer == WEFT_ANY_SOURCE;
    if (weft_peers.lost_count == 0 || (any && pattern->lane == WEFT_LANE_SERVER))
        return WEFT_SUCCESS;
    const weft_group *sources = pattern->comm->peers;
    if (!any) {
        const weft_peer *source = weft_peer_find(weft_group_proc(sources, pattern->peer));
        return source && source->state == WEFT_PEER_LOST ? weft_peer_check(source) : WEFT_SUCCESS;
    }
    WEFT_FOR_EACH_PEER (peer)
        if (peer->state == WEFT_PEER_LOST &&
            weft_group_find(sources, peer->link.peer) != WEFT_UNDEFINED)
            return weft_peer_check(peer);
    return WEFT_SUCCESS;
}
