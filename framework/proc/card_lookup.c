/* Gets a peer's card from shared memory or from the launcher, while progress goes on. */
#include "proc/private.h"
#include "progress/progress.h"
#include "util/clock.h"

#include <stdlib.h>

/* A local peer's card nearly always comes through shared memory, so the launcher is asked late. */
static const int64_t LOCAL_DELAY_NS = 50 * WEFT_MILLISECOND;
static const int64_t MAX_RETRY_NS = 100 * WEFT_MILLISECOND;

typedef struct weft_card_lookup {
    weft_peer *peer;
    int64_t start, next_try;
    bool is_asking; /* its task is deferred, or is running */
    weft_task task;
    LIST_ENTRY(weft_card_lookup) link;
} weft_card_lookup;

static LIST_HEAD(, weft_card_lookup) lookups;

static int find_in_shared_memory(weft_peer *peer)
{
    const void *card;
    size_t bytes;
    WEFT_TRY(weft_local_card_find(peer, &card, &bytes));
    return weft_card_adopt(peer->link.peer, card, bytes);
}

/* Other threads run meanwhile, unless this is inside a poll. */
static int ask_launcher(weft_peer *peer)
{
    bool may_unlock = !weft_is_polling();
    void *card = NULL;
    size_t bytes;
    if (may_unlock)
        weft_unlock();
    int result = weft_store_try_get(peer->link.peer, "card", &card, &bytes);
    if (may_unlock)
        weft_lock();
    if (result == WEFT_SUCCESS)
        result = weft_card_adopt(peer->link.peer, card, bytes);
    free(card);
    return result;
}

/* Running out of memory may be temporary. After any other error we can never reach the peer. */
static int lose_on_error(weft_peer *peer, int result)
{
    if (result > 0 && result != WEFT_ERR_NO_MEM)
        weft_peer_lose(peer->link.peer);
    return result;
}

/* For a lookup's retries, which have no call to return an error from. */
static void note_result(weft_peer *peer, int result)
{
    if (lose_on_error(peer, result) == WEFT_ERR_NO_MEM)
        weft_note_lack_of_memory("a peer's addresses");
}

static void run_lookup(weft_task *task)
{
    weft_card_lookup *lookup = WEFT_CONTAINER(task, weft_card_lookup, task);
    note_result(lookup->peer, ask_launcher(lookup->peer));
    weft_launcher_report_dead(); /* a process is not idle while it retries */
    int64_t now = weft_now(), pause = (now - lookup->start) / 4;
    lookup->next_try = now + (weft_min(pause, MAX_RETRY_NS));
    lookup->is_asking = false;
}

/* Tells whether the lookup is over. */
static bool advance(weft_card_lookup *lookup, int64_t now)
{
    weft_peer *peer = lookup->peer;
    if (!peer->card && peer->state == WEFT_PEER_ALIVE)
        note_result(peer, find_in_shared_memory(peer));
    if (peer->card || peer->state != WEFT_PEER_ALIVE)
        return true;
    if (now >= lookup->next_try) {
        lookup->is_asking = true;
        weft_defer_background(&lookup->task);
    }
    return false;
}

static bool poll_lookups(void);

static int arm(void)
{
    return WEFT_ARM_POLL_ME;
}

/* It is polled only while there are lookups. */
static weft_source source = {.poll = poll_lookups, .arm = arm};

static bool poll_lookups(void)
{
    bool worked = false;
    int64_t now = weft_now();
    for (weft_card_lookup *lookup = LIST_FIRST(&lookups), *next; lookup; lookup = next) {
        next = LIST_NEXT(lookup, link);
        if (lookup->is_asking || !advance(lookup, now))
            continue;
        lookup->peer->lookup = NULL;
        LIST_REMOVE(lookup, link);
        free(lookup);
        worked = true;
    }
    if (LIST_EMPTY(&lookups))
        weft_source_remove(&source);
    return worked;
}

static int start_lookup(weft_peer *peer, int64_t delay)
{
    weft_card_lookup *lookup = peer->lookup = malloc(sizeof *lookup);
    if (!lookup)
        return weft_out_of_memory();
    int64_t now = weft_now();
    *lookup = (weft_card_lookup){peer, now, now + delay, .task.run = run_lookup};
    weft_source_add(&source);
    LIST_INSERT_HEAD(&lookups, lookup, link);
    return WEFT_AGAIN;
}

int weft_card_request(weft_peer *peer)
{
    weft_proc proc = peer->link.peer;
    if (peer->card || proc == weft_our_job->rank)
        return WEFT_SUCCESS;
    WEFT_TRY(weft_peer_check(peer));
    if (proc >= weft_our_job->size)
        return weft_error(WEFT_ERR_OTHER, "%s is not connected to this job", weft_proc_label(proc));
    if (peer->lookup)
        return WEFT_AGAIN;
    int result = lose_on_error(peer, find_in_shared_memory(peer));
    return result < 0 ? start_lookup(peer, result == WEFT_AGAIN ? LOCAL_DELAY_NS : 0) : result;
}

int weft_card_fetch(weft_proc proc)
{
    weft_peer *peer = weft_peer_get(proc);
    if (!peer)
        return WEFT_ERR_NO_MEM;
    int result = weft_card_request(peer);
    while (result == WEFT_AGAIN && (result = ask_launcher(peer)) == WEFT_AGAIN) {
        if (!weft_is_polling())
            weft_unlock();
        weft_nap(WEFT_MILLISECOND);
        if (!weft_is_polling())
            weft_lock();
    }
    return result;
}
