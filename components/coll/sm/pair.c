/* Waiting for the other member of a pair. */
#include "pair.h"

/* Reading the other's slot would delay its next store there, so the first polls leave it alone. */
enum { POLLS_WITHOUT_SLOT = 200 };

typedef struct waiter {
    const segment *shared;
    const weft_collective *call;
    const pair_cell *theirs;
    uint64_t signature;
    int polls_without_slot;
} waiter;

static bool matches(const waiter *wait)
{
    return atomic_load_explicit(&wait->theirs->signature, memory_order_acquire) == wait->signature;
}

/* A plain load would get a shared copy of the line, and our next store would need a second
 * transfer. */
static bool has_arrived(void *subject)
{
    waiter *wait = subject;
    weft_prefetch_for_store(wait->theirs);
    if (matches(wait))
        return true;
    if (wait->polls_without_slot > 0) {
        wait->polls_without_slot--;
        return false;
    }
    return has_posted(wait->shared, 1 - wait->shared->rank) ||
           (WEFT_UNLIKELY(weft_peers.lost_count) && check_writers_live(wait->shared, EVERYONE));
}

static void describe(void *subject, weft_report *report)
{
    const waiter *wait = subject;
    describe_writers(wait->shared, wait->call, EVERYONE, report);
}

const char *pair_wait(segment *shared, const weft_collective *call, uint64_t signature)
{
    static const weft_condition condition = {has_arrived, describe};
    /* On a crowded node, a waiter may sleep after very few polls. */
    waiter wait = {shared, call, pair_cell_of(shared, 1 - shared->rank), signature,
                   weft_node_is_crowded() ? 0 : POLLS_WITHOUT_SLOT};
    weft_wait(&condition, &wait);
    shared->finished_by_all = shared->step - 1;
    return matches(&wait) ? wait.theirs->data : NULL;
}
