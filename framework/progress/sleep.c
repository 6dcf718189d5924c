/* Sleeping until a source has work. */
#include "progress/sleep.h"

#include <weft/util.h>

#include "progress/progress.h"
#include "shmem/doorbell.h"

size_t weft_sleep_set_size(void)
{
    size_t count = 2;
    for (const weft_source *source = weft_sources; source; source = source->next)
        count++;
    return count;
}

static void add(weft_sleep_set *set, int armed)
{
    if (armed >= 0)
        set->descriptors[set->count++] = (struct pollfd){.fd = armed, .events = POLLIN};
    set->must_poll |= armed == WEFT_ARM_POLL_ME;
    set->is_busy |= armed == WEFT_ARM_BUSY;
}

weft_sleep_set weft_arm_all(struct pollfd *descriptors, int own)
{
    weft_sleep_set set = {.descriptors = descriptors};
    add(&set, own);
    add(&set, weft_doorbell_arm());
    for (const weft_source *source = weft_sources; source; source = source->next)
        add(&set, source->arm ? source->arm() : WEFT_ARM_DOORBELL);
    return set;
}

void weft_sleep(weft_sleep_set *set, int64_t nanoseconds)
{
    struct timespec limit = {nanoseconds / WEFT_SECOND, nanoseconds % WEFT_SECOND};
    set->was_woken = ppoll(set->descriptors, set->count, nanoseconds < 0 ? NULL : &limit, NULL) > 0;
}
