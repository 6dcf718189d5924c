/* The progress thread moves pending work while the program computes. It has three states.

   Parked: nothing is pending, or a thread of the program waits in MPI and polls for itself. It
   sleeps until the program leaves MPI with work pending. The first such time starts it.

   Watching: it wakes now and then, to see whether the program has stayed outside MPI. The program
   pays nothing for that. The interval grows while the thread is of no use.

   Serving: it has borrowed the lock. It polls, and sleeps on the sources' descriptors, until the
   program calls MPI again. */
#include "progress/thread.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>
#include <weft/descriptor.h>

#include "mca/param.h"
#include "progress/lock.h"
#include "progress/progress.h"
#include "progress/sleep.h"
#include "shmem/doorbell.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/start_thread.h"

static const int64_t MIN_INTERVAL_NS = 250 * WEFT_MICROSECOND;
static const int64_t MAX_INTERVAL_NS = 4 * WEFT_MILLISECOND;
static const int64_t ABSENCE_NS = 100 * WEFT_MICROSECOND; /* outside MPI, before we take over */
static const int64_t SPIN_NS = 20 * WEFT_MICROSECOND;     /* for the next packet of a transfer */
static const int64_t MAX_POLL_GAP_NS = 250 * WEFT_MILLISECOND; /* where nothing can wake us */
/* A network library may lose a wake-up, and that must not hang the job. */
static const int64_t MAX_SLEEP_NS = WEFT_SECOND;

static bool is_enabled;

WEFT_CORE_PARAMS({"progress_thread", WEFT_PARAM_BOOL, "true", &is_enabled,
                  .help = "Finish transfers while the program computes, on a thread that sleeps "
                          "when there is nothing to do"})

weft_thread_counts weft_thread_counted;

/* The lock guards these. */
static int64_t pending;
static bool is_allowed, is_running, is_parked = true, is_armed;
static pthread_t thread;
static int timer = -1;

static _Atomic int64_t interval;
static atomic_bool has_returned, must_stop;

static void wake_on_leave(void)
{
    if (pending > 0 && is_parked)
        weft_this_thread.on_leave |= WEFT_WAKES_THREAD;
}

void weft_async_begin(void)
{
    if (pending++ == 0)
        wake_on_leave();
}

void weft_async_end(void)
{
    pending--;
}

bool weft_is_progress_thread(void)
{
    return weft_in_background;
}

static void set_timer(int64_t nanoseconds)
{
    timerfd_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds}, NULL);
}

static void await_timer(void)
{
    (void)!read(timer, &(uint64_t){0}, sizeof(uint64_t));
}

static void disarm(void)
{
    is_armed = false;
    weft_doorbell_disarm();
}

/* The timer lets the thread sleep a little longer, so that it does not take the core at once. */
void weft_thread_note_return(void)
{
    wake_on_leave();
    if (!is_armed)
        return;
    disarm();
    atomic_store(&has_returned, true);
    set_timer(atomic_load(&interval));
}

static bool is_needed(void)
{
    return pending > 0 && !weft_has_waiter();
}

static bool may_go_on(void)
{
    return is_needed() && !weft_lock_is_wanted() && !atomic_load(&must_stop);
}

/* Gives the time at which a round last did something, or 0 if none did. */
static int64_t poll_until_quiet(void)
{
    int64_t last_work = 0;
    for (int64_t start = weft_now(); may_go_on();) {
        bool worked = weft_progress();
        int64_t now = weft_now();
        if (worked) {
            weft_thread_counted.busy_ns += now - start;
            last_work = now;
        } else if (now - last_work > SPIN_NS || weft_node_is_crowded()) {
            break;
        }
        start = now;
    }
    return last_work;
}

/* Sleeps without the lock, and tells whether we have it again. */
static bool sleep_armed(weft_sleep_set *set, int64_t nanoseconds)
{
    is_armed = true;
    weft_leave();
    weft_sleep(set, nanoseconds);
    while (!atomic_load(&has_returned) && !atomic_load(&must_stop)) {
        if (!weft_lock_try_borrow()) {
            weft_nap(ABSENCE_NS);
        } else if (is_armed) {
            return true;
        } else {
            weft_leave();
        }
    }
    return false;
}

/* A doorbell may miss us just as we arm it, so the first sleep is short, as in wait.c. */
static bool arm_and_sleep(int64_t idle_ns, bool *worked)
{
    struct pollfd descriptors[weft_sleep_set_size()];
    weft_sleep_set set = weft_arm_all(descriptors, timer);
    is_armed = true;
    *worked = weft_progress();
    if (!*worked && !set.is_busy && is_armed) {
        int64_t gap = weft_min(weft_max(idle_ns / 4, ABSENCE_NS), MAX_POLL_GAP_NS);
        if (!sleep_armed(&set, set.must_poll ? gap : WEFT_STORES_LAND_NS))
            return false;
        if (!set.must_poll && !set.was_woken && !(*worked = weft_progress()) && is_armed &&
            may_go_on() && !sleep_armed(&set, MAX_SLEEP_NS))
            return false;
    }
    if (is_armed)
        disarm();
    return true;
}

/* Takes over the lock, and gives it up. Tells whether there was anything to do. */
static bool serve(void)
{
    bool was_useful = false;
    atomic_store(&has_returned, false);
    for (int64_t last_work = weft_now(); may_go_on() && !atomic_load(&has_returned);) {
        int64_t time = poll_until_quiet();
        bool worked = time != 0;
        if (worked && !was_useful) {
            weft_thread_counted.takeovers++;
            atomic_store(&interval, MIN_INTERVAL_NS);
        }
        was_useful |= worked;
        last_work = worked ? time : last_work;
        if (may_go_on() && !arm_and_sleep(weft_now() - last_work, &worked))
            return was_useful;
        last_work = worked ? weft_now() : last_work;
    }
    is_parked = !is_needed();
    if (!is_parked)
        set_timer(atomic_load(&interval));
    weft_leave();
    return was_useful;
}

static bool program_stays_outside(void)
{
    uint8_t place = weft_lock_look_at_program();
    if (place != WEFT_OUTSIDE)
        return place == WEFT_SEEN_OUTSIDE;
    weft_nap(ABSENCE_NS);
    return weft_lock_look_at_program() == WEFT_SEEN_OUTSIDE;
}

/* Whenever this loop comes to the timer, that is set, or will be when the thread is needed. */
static void *run(void *unused)
{
    prctl(PR_SET_NAME, WEFT_THREAD_NAME);
    weft_in_background = true;
    while (!atomic_load(&must_stop)) {
        await_timer();
        int64_t longer = weft_min(atomic_load(&interval) * 5 / 4, MAX_INTERVAL_NS);
        atomic_store(&interval, longer);
        if (!atomic_load(&must_stop) && program_stays_outside() && weft_lock_try_borrow())
            serve();
        else
            set_timer(longer);
    }
    return unused;
}

static bool start(void)
{
    if (timer < 0 && (timer = weft_descriptor(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC))) < 0)
        return false;
    atomic_store(&must_stop, false);
    atomic_store(&interval, MIN_INTERVAL_NS);
    return weft_start_thread(&thread, run, NULL);
}

void weft_thread_wake_if_needed(void)
{
    if (weft_has_waiter() || weft_in_background)
        return;
    weft_this_thread.on_leave &= ~WEFT_WAKES_THREAD;
    if (pending == 0 || !is_parked || !is_allowed || !is_enabled)
        return;
    if (!is_running && !(is_running = start())) {
        weft_say("transfers will advance only inside MPI calls: cannot start a thread: %m");
        is_enabled = false;
        return;
    }
    is_parked = false;
    set_timer(atomic_load(&interval));
}

void weft_thread_allow(void)
{
    is_allowed = true;
    wake_on_leave();
}

void weft_thread_halt(void)
{
    atomic_store(&must_stop, true);
}

void weft_thread_stop(void)
{
    is_allowed = false;
    if (!is_running)
        return;
    weft_thread_halt();
    timerfd_settime(timer, 0, &(struct itimerspec){{.tv_nsec = ABSENCE_NS}, {.tv_nsec = 1}}, NULL);
    weft_unlock();
    pthread_join(thread, NULL);
    weft_lock();
    set_timer(0);
    is_running = false;
    is_parked = true;
}
