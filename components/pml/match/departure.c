/* A peer that has exited cannot answer CANCEL, and nothing wakes us when it goes. */
#include "match.h"

static int64_t watchers;

static bool look(void);

static int arm(void)
{
    return WEFT_ARM_POLL_ME;
}

static bool is_settled(void)
{
    return watchers == 0;
}

static weft_source source = {.poll = look, .arm = arm, .settled = is_settled};
static bool is_polled;

static bool look(void)
{
    int64_t before = watchers;
    for (size_t proc = 0; proc < peer_room && watchers > 0; proc++) {
        peer *other = peers[proc];
        if (other && other->btl && other->btl->has_left && other->btl->has_left(&other->link))
            sends_cancel_alone(other);
    }
    is_polled = watchers > 0;
    if (!is_polled)
        weft_source_remove(&source);
    return watchers < before;
}

void departure_watch(void)
{
    watchers++;
    if (!is_polled)
        weft_source_add(&source);
    is_polled = true;
}

void departure_unwatch(void)
{
    watchers--;
}
