/* The event loop, on poll, which unlike epoll takes any file and costs nothing to set up. */
#include "loop.h"

#include "support.h"

#include <errno.h>
#include <unistd.h>
#include <weft/util.h>

static watch **watches;
static size_t watch_count;

double loop_now(void)
{
    return (double)weft_now() / WEFT_SECOND;
}

void loop_add(watch *added)
{
    watches = resize(watches, watch_count + 1, sizeof(watch *));
    watches[watch_count++] = added;
}

void watch_set_timer(watch *timer, double seconds)
{
    timer->deadline = loop_now() + seconds;
}

void watch_close(watch *closed)
{
    if (closed->descriptor >= 0)
        close(closed->descriptor);
    closed->descriptor = -1;
    closed->deadline = 0;
}

static bool is_paused(const watch *each)
{
    return each->paused && *each->paused;
}

static int milliseconds_to_sleep(void)
{
    double start = loop_now(), end = start + 3600;
    for (size_t i = 0; i < watch_count; i++)
        if (watches[i]->deadline > 0 && watches[i]->deadline < end && !is_paused(watches[i]))
            end = watches[i]->deadline;
    return end > start ? (int)((end - start) * 1000) + 1 : 0;
}

static void serve_descriptors(void)
{
    static struct pollfd *polled;
    static watch **polled_watch;
    polled = resize(polled, watch_count, sizeof *polled);
    polled_watch = resize(polled_watch, watch_count, sizeof(watch *));
    nfds_t count = 0;
    for (size_t i = 0; i < watch_count; i++) {
        watch *each = watches[i];
        if (each->ready && each->descriptor >= 0 && !is_paused(each)) {
            polled_watch[count] = each;
            polled[count++] = (struct pollfd){.fd = each->descriptor, .events = each->events};
        }
    }
    if (poll(polled, count, milliseconds_to_sleep()) < 0 && errno != EINTR)
        die(STATUS_FAILED, "cannot wait for the ranks: %m");
    for (nfds_t i = 0; i < count; i++)
        if (polled[i].revents && polled_watch[i]->descriptor == polled[i].fd)
            polled_watch[i]->ready(polled_watch[i]->owner, polled[i].revents);
}

void loop_turn(void)
{
    serve_descriptors();
    double time = loop_now();
    for (size_t i = 0; i < watch_count; i++) {
        watch *each = watches[i];
        if (each->deadline > 0 && each->deadline <= time && !is_paused(each)) {
            each->deadline = 0;
            each->expired(each->owner);
        }
    }
}
