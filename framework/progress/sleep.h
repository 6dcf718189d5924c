/* Sleeping until a source has work. Both a waiting thread and the progress thread do that. */
#ifndef WEFT_PROGRESS_SLEEP_H
#define WEFT_PROGRESS_SLEEP_H

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct weft_sleep_set {
    struct pollfd *descriptors;
    nfds_t count;
    bool must_poll; /* some source has no descriptor */
    bool is_busy;   /* some source has work now */
    bool was_woken; /* the latest sleep ended before its time */
} weft_sleep_set;

/* The number of descriptors that weft_arm_all may need. */
size_t weft_sleep_set_size(void);

/* Arms the doorbell and every source. `own` is a further descriptor, which comes first, or a
   WEFT_ARM_ value. One more round of progress must follow, and weft_doorbell_disarm at the end. */
weft_sleep_set weft_arm_all(struct pollfd *descriptors, int own);

/* Call it without the lock. A negative time has no end. */
void weft_sleep(weft_sleep_set *set, int64_t nanoseconds);

#endif
